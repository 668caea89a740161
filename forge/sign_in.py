"""GitHub's web flow, used only to learn who a visitor is. Their token is not kept."""

import base64
import hashlib
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import httpx

TIMEOUT_SECONDS = 15


class SignInError(Exception):
    """GitHub did not vouch for the visitor. The message is for them to read."""


@dataclass(frozen=True)
class OAuthClient:
    client_id: str
    client_secret: str = field(repr=False)
    web_url: str
    api_url: str
    callback_url: str

    def authorize_url(self, state: str, verifier: str) -> str:
        digest = hashlib.sha256(verifier.encode()).digest()
        query = {
            "client_id": self.client_id,
            "redirect_uri": self.callback_url,
            "state": state,
            "code_challenge": base64.urlsafe_b64encode(digest).rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        }
        return f"{self.web_url}/login/oauth/authorize?{urlencode(query)}"

    def login(self, code: str, verifier: str) -> str:
        """The login of the person to whom GitHub gave `code`."""
        form = {
            "client_id": self.client_id,
            "client_secret": self.client_secret,
            "redirect_uri": self.callback_url,
            "code": code,
            "code_verifier": verifier,
        }
        with httpx.Client(timeout=TIMEOUT_SECONDS, headers={"Accept": "application/json"}) as http:
            grant = _ask(http, "POST", f"{self.web_url}/login/oauth/access_token", data=form)
            # A refusal comes with status 200.
            if "access_token" not in grant:
                reason = grant.get("error_description") or grant.get("error")
                raise SignInError(f"GitHub refused the sign-in: {reason}")
            bearer = {"Authorization": f"Bearer {grant['access_token']}"}
            return str(_ask(http, "GET", f"{self.api_url}/user", headers=bearer)["login"])


def _ask(http: httpx.Client, method: str, url: str, **options: Any) -> Any:
    try:
        return http.request(method, url, **options).raise_for_status().json()
    except httpx.HTTPStatusError as error:
        raise SignInError(f"GitHub answered {error.response.status_code}.") from None
    except (httpx.HTTPError, ValueError):
        raise SignInError("GitHub gave no usable answer.") from None
