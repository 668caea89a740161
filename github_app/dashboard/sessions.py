"""Signed cookies. Every web machine derives the same key, so none of them keeps a session."""

import hmac
import time
from dataclasses import dataclass
from typing import Any

import jwt
from starlette.requests import Request
from starlette.responses import Response

SESSION_SECONDS = 8 * 3600
SIGN_IN_SECONDS = 600


@dataclass(frozen=True)
class SignedCookie:
    name: str
    key: bytes
    seconds: int
    secure: bool

    @classmethod
    def of(cls, purpose: str, seconds: int, secret: str, own_url: str) -> "SignedCookie":
        secure = own_url.startswith("https:")
        # With this prefix, a browser lets no sibling subdomain set the cookie.
        name = f"{'__Host-' if secure else ''}foureyes-{purpose}"
        key = hmac.digest(secret.encode(), f"dashboard {purpose} {own_url}".encode(), "sha256")
        return cls(name, key, seconds, secure)

    def read(self, request: Request) -> dict[str, Any] | None:
        token = request.cookies.get(self.name, "")
        try:
            return jwt.decode(token, self.key, ["HS256"], options={"require": ["exp"]})
        except jwt.InvalidTokenError:
            return None

    def write(self, response: Response, **claims: str) -> None:
        token = jwt.encode({**claims, "exp": int(time.time()) + self.seconds}, self.key, "HS256")
        response.set_cookie(self.name, token, self.seconds, secure=self.secure, httponly=True)

    def clear(self, response: Response) -> None:
        response.delete_cookie(self.name, secure=self.secure, httponly=True)
