"""First start: a page, behind a one-time link, that registers the App by GitHub's manifest flow."""

import hmac
import json
import re
import secrets
from collections.abc import Callable
from typing import Any

import httpx
from jinja2 import Environment, PackageLoader
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from github_app.data_dir import write_private
from github_app.manifest import SIGN_IN_CALLBACK, load_manifest
from github_app.model_settings import PREFIX
from github_app.settings import CREDENTIALS_FILE, Settings
from github_app.web.operations import healthz

GITHUB_SECONDS = 30
MAX_NAME_CHARACTERS = 34
_LOGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")
_CODE = re.compile(r"[A-Za-z0-9_-]{1,200}")
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "strict-origin",  # the link's token must not travel to GitHub
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline';"
    " frame-ancestors 'none'",
}


class Registration(BaseModel):
    id: int
    html_url: str
    pem: str
    client_id: str
    client_secret: str
    webhook_secret: str | None = None


class Setup:
    def __init__(self, settings: Settings, on_registered: Callable[[], None]) -> None:
        self._settings = settings
        self._on_registered = on_registered
        self._token = secrets.token_urlsafe(24)
        self._state = secrets.token_urlsafe(24)
        self._templates = Environment(loader=PackageLoader("github_app.web"), autoescape=True)
        self.link = f"{settings.own_url}/setup?token={self._token}"
        self.is_done = False
        self.app = Starlette(
            routes=[
                Route("/setup", self._ask),
                Route("/setup/done", self._finish),
                Route("/healthz", healthz),
                Route("/{rest:path}", _not_yet, methods=["GET", "POST"]),
            ]
        )

    def _ask(self, request: Request) -> Response:
        if not self._admits(request, "token", self._token):
            return _wrong_link()
        if "organization" not in request.query_params:
            return self._page()
        typed = request.query_params["organization"].strip()
        organization = typed.removeprefix(self._settings.web_url).strip("@/")
        if organization and not _LOGIN.fullmatch(organization):
            problem = "Give the organisation's name as it stands in its address on GitHub."
            return self._page(400, problem=problem, typed=typed)
        owner = f"/organizations/{organization}" if organization else ""
        manifest = self._manifest(organization)
        return self._page(
            organization=organization,
            action=f"{self._settings.web_url}{owner}/settings/apps/new?state={self._state}",
            manifest=json.dumps(manifest),
            permissions=manifest["default_permissions"],
        )

    def _finish(self, request: Request) -> Response:
        code = request.query_params.get("code", "")
        if not self._admits(request, "state", self._state) or not _CODE.fullmatch(code):
            return _wrong_link()
        address = f"{self._settings.api_url}/app-manifests/{code}/conversions"
        try:
            reply = httpx.post(address, timeout=GITHUB_SECONDS).raise_for_status()
            registration = Registration.model_validate_json(reply.content)
        except (httpx.HTTPError, ValueError) as error:
            why = type(error).__name__
            if isinstance(error, httpx.HTTPStatusError):
                why = error.response.reason_phrase
            problem = (
                f"{self._settings.api_url} did not hand over the App's keys ({why}). Reload this"
                " page to ask again. After an hour, delete the App on GitHub and begin anew."
            )
            return self._page(502, problem=problem)
        self._store(registration)
        self.is_done = True
        self._on_registered()
        return RedirectResponse(f"{registration.html_url}/installations/new", 303, _HEADERS)

    def _manifest(self, organization: str) -> dict[str, Any]:
        settings = self._settings
        manifest = load_manifest()
        # Names are unique across GitHub. It can be changed on GitHub's own page.
        name = f"{manifest['name']} {organization or secrets.token_hex(3)}"
        manifest |= {
            "name": name[:MAX_NAME_CHARACTERS],
            "url": settings.public_url or settings.web_url,
            "redirect_url": f"{settings.own_url}/setup/done",
            "callback_urls": [settings.own_url + SIGN_IN_CALLBACK],
            # Other accounts can install only a public App.
            "public": bool(settings.accounts),
        }
        if settings.public_url:
            manifest["hook_attributes"] = {"url": f"{settings.public_url}/webhook", "active": True}
        else:
            # GitHub refuses a webhook that it cannot reach, and events without a webhook.
            del manifest["default_events"]
        return manifest

    def _store(self, registration: Registration) -> None:
        values = {
            "APP_ID": str(registration.id),
            "PRIVATE_KEY": registration.pem,
            "WEBHOOK_SECRET": registration.webhook_secret,
            "CLIENT_ID": registration.client_id,
            "CLIENT_SECRET": registration.client_secret,
            # The keys belong to this GitHub, and must not be shown to another by default.
            "GITHUB_URL": self._settings.web_url,
            "GITHUB_API_URL": self._settings.api_url,
            "PUBLIC_URL": self._settings.public_url,
        }
        lines = [f"{PREFIX}{name}={json.dumps(value)}\n" for name, value in values.items() if value]
        write_private(self._settings.data_dir / CREDENTIALS_FILE, "".join(lines))

    def _admits(self, request: Request, name: str, secret: str) -> bool:
        given = request.query_params.get(name, "")
        return hmac.compare_digest(given.encode(), secret.encode()) and not self.is_done

    def _page(self, status: int = 200, **values: object) -> Response:
        page = self._templates.get_template("setup.html").render(
            token=self._token,
            github=self._settings.web_url,
            public_url=self._settings.public_url,
            own_url=self._settings.own_url,
            **values,
        )
        return HTMLResponse(page, status, _HEADERS)


def _wrong_link() -> Response:
    return PlainTextResponse("Use the link that `foureyes serve` printed when it started.", 404)


async def _not_yet(_request: Request) -> Response:
    return PlainTextResponse("Not set up yet. Open the link that `foureyes serve` printed.", 503)
