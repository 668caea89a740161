"""The GitHub App itself, and the way into each of its installations."""

import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import islice, takewhile

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from forge.connection import Connection, Observer
from forge.errors import Forbidden, NotFound, Uninstalled
from forge.parsers import parse_delivery, parse_identity, parse_installation, parse_repo
from forge.repo import GitHubRepo
from forge.session import Session
from forge.usage import Usage
from policies.model.github import AppIdentity, HookDelivery, Installation, RepoInfo

CLOCK_SKEW_SECONDS = 60
JWT_SECONDS = 540
# A token handed to git must outlast the start of a slow transfer.
TOKEN_MARGIN_SECONDS = 300


class GitHubApp:
    """Safe across threads. Make one for the process: it holds the connections and the pacing."""

    def __init__(
        self,
        app_id: int,
        private_key: str,
        api_url: str = "https://api.github.com",
        web_url: str = "https://github.com",
        write_interval: float = 1.0,
        on_request: Observer | None = None,
        new_usage: Callable[[], Usage] = lambda: Usage(0),
    ) -> None:
        self.app_id = app_id
        self.web_url = web_url.rstrip("/")
        self._key = _load_key(private_key)
        self._write_interval = write_interval
        self._connection = Connection(api_url, on_request)
        self._session = Session(self._connection, self._sign_jwt, write_interval, Usage(0))
        self._new_usage = new_usage
        self._installations: dict[int, Session] = {}
        self._lock = threading.Lock()
        self._identity: AppIdentity | None = None

    def close(self) -> None:
        self._connection.close()

    def identity(self) -> AppIdentity:
        if self._identity is None:
            self._identity = parse_identity(self._session.get("/app"))
        return self._identity

    def installations(self) -> list[Installation]:
        return [parse_installation(item) for item in self._session.items("/app/installations")]

    def repositories(self, installation_id: int) -> list[RepoInfo]:
        session = self._installation(installation_id)
        return list(map(parse_repo, session.items("/installation/repositories", "repositories")))

    def deliveries(
        self, since: datetime | None = None, failed_only: bool = False, limit: int | None = None
    ) -> list[HookDelivery]:
        """Attempts to deliver a webhook, newest first."""
        status = "failure" if failed_only else None
        found = map(parse_delivery, self._session.items("/app/hook/deliveries", status=status))
        recent = takewhile(lambda delivery: not since or delivery.delivered_at >= since, found)
        return list(islice((d for d in recent if not (failed_only and d.ok)), limit))

    def redeliver(self, delivery_id: int) -> None:
        self._session.write("POST", f"/app/hook/deliveries/{delivery_id:d}/attempts")

    def repo(self, installation_id: int, full_name: str) -> GitHubRepo:
        """Makes no request."""
        return GitHubRepo(self._installation(installation_id), full_name, self.web_url)

    def derive_secret(self, salt: bytes, purpose: str) -> bytes:
        """32 bytes that every machine with the App's key can make, and that do not reveal it."""
        material = str(self._key.private_numbers().d).encode()
        return HKDF(SHA256(), 32, salt, purpose.encode()).derive(material)

    def remaining_requests(self) -> dict[int, int]:
        """What was left of each installation's hourly limit at its last call."""
        with self._lock:
            sessions = self._installations.items()
            return {key: s.remaining for key, s in sessions if s.remaining is not None}

    def _installation(self, installation_id: int) -> Session:
        with self._lock:
            if installation_id not in self._installations:
                mint = partial(self._mint_token, installation_id)
                session = Session(self._connection, mint, self._write_interval, self._new_usage())
                self._installations[installation_id] = session
            return self._installations[installation_id]

    def _sign_jwt(self) -> tuple[str, float]:
        now = int(time.time())
        claims = {
            "iss": str(self.app_id),
            "iat": now - CLOCK_SKEW_SECONDS,
            "exp": now + JWT_SECONDS,
        }
        return jwt.encode(claims, self._key, "RS256"), JWT_SECONDS - 2 * CLOCK_SKEW_SECONDS

    def _mint_token(self, installation_id: int) -> tuple[str, float]:
        try:
            minted = self._session.ask(f"/app/installations/{installation_id:d}/access_tokens")
        except (NotFound, Forbidden) as error:
            raise Uninstalled(error.status, error.message, error.request) from None
        seconds = datetime.fromisoformat(minted["expires_at"]).timestamp() - time.time()
        return minted["token"], max(seconds - TOKEN_MARGIN_SECONDS, seconds / 2)


def _load_key(pem: str) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ValueError(
            "The App's private key is not an RSA key in PEM form. "
            "Use the whole .pem file from the App's settings page on GitHub."
        )
    return key
