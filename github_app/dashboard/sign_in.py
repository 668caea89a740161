"""Signing in through GitHub, and out again."""

import hmac
import re
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from forge.sign_in import OAuthClient, SignInError
from github_app.dashboard.rendering import HEADERS, Renderer
from github_app.dashboard.sessions import SESSION_SECONDS, SIGN_IN_SECONDS, SignedCookie
from github_app.manifest import SIGN_IN_CALLBACK
from github_app.setting_types import reveal
from github_app.settings import Settings

# One of our pages. It goes after our own address, so it cannot name another host.
_PAGE = re.compile(r"/(r/[\w./-]{1,400}|[a-z]{1,20})(\?[\w=&%.+-]{1,1000})?", re.ASCII)


class SignIn:
    def __init__(self, settings: Settings, renderer: Renderer) -> None:
        self._renderer = renderer
        self._own_url = own_url = settings.own_url
        client_secret = reveal(settings.client_secret)
        # Changing either of the App's secrets ends every session.
        secret = f"{settings.credentials()[1].strip()}{client_secret}"
        self._session = SignedCookie.of("session", SESSION_SECONDS, secret, own_url)
        self._pending = SignedCookie.of("sign-in", SIGN_IN_SECONDS, secret, own_url)
        self._client = None
        if settings.client_id and client_secret:
            self._client = OAuthClient(
                settings.client_id,
                client_secret,
                settings.web_url,
                settings.api_url,
                own_url + SIGN_IN_CALLBACK,
            )

    def login(self, request: Request) -> str | None:
        claims = self._session.read(request)
        return claims["login"] if claims else None

    def invitation(self, then: str = "/", problem: str = "", status: int = 401) -> Response:
        return self._renderer.page(
            "sign_in.html",
            status=status if self._client else 503,
            is_set_up=self._client is not None,
            own_url=self._own_url,
            callback=SIGN_IN_CALLBACK,
            then=_own_page(then),
            problem=problem,
        )

    def start(self, request: Request) -> Response:
        if self._client is None:
            return self.invitation()
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        response = RedirectResponse(self._client.authorize_url(state, verifier), 303, HEADERS)
        then = _own_page(request.query_params.get("then", ""))
        self._pending.write(response, state=state, verifier=verifier, then=then)
        return response

    def finish(self, request: Request) -> Response:
        query, pending = request.query_params, self._pending.read(request)
        state = query.get("state", "").encode()
        if not (self._client and pending and hmac.compare_digest(state, pending["state"].encode())):
            problem = "That sign-in took too long, or did not begin in this browser."
            return self.invitation(problem=problem, status=400)
        if "code" not in query:
            return self.invitation(pending["then"], "The sign-in was not approved on GitHub.")
        try:
            login = self._client.login(query["code"], pending["verifier"])
        except SignInError as error:
            return self.invitation(pending["then"], str(error))
        response = RedirectResponse(self._own_url + pending["then"], 303, HEADERS)
        self._pending.clear(response)
        self._session.write(response, login=login)
        return response

    def end(self, request: Request) -> Response:
        response = RedirectResponse(f"{self._own_url}/", 303, HEADERS)
        # Another site's form arrives without the cookie, and must not sign anybody out.
        if self.login(request):
            self._session.clear(response)
        return response


def _own_page(path: str) -> str:
    return path if _PAGE.fullmatch(path) else "/"
