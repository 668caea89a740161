"""The operator's settings: FOUREYES_* variables, then `.env`, then what set-up stored."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import Field, SecretStr, ValidationError, model_validator

from github_app.model_settings import PREFIX, ModelSettings
from github_app.setting_types import (
    Address,
    Ceiling,
    DatabaseUrl,
    Grants,
    Names,
    Prices,
    RepositoryName,
    Seconds,
    reveal,
)
from policies.config.budget import Cores, Count, Space, WholeBudget
from policies.config.operator import Operator

CREDENTIALS_FILE = "credentials.env"
POLL_SECONDS = 30.0
_DEFAULT = Operator()


class SettingsError(Exception):
    """Says which setting is wrong and how to mend it. It never holds a secret's value."""


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "foureyes"


class Settings(ModelSettings):
    app_id: Annotated[int, Field(gt=0)] | None = None
    private_key: SecretStr | None = None
    private_key_path: Path | None = None
    webhook_secret: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    github_url: Address | None = None
    github_api_url: Address | None = None
    write_interval: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.0
    writes_per_hour: Annotated[int, Field(ge=0, le=1_000_000)] = _DEFAULT.writes_per_hour

    public_url: Address | None = None
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 3000
    role: Literal["all", "web", "worker"] = "all"
    data_dir: Path = Field(default_factory=_default_data_dir)
    database_url: DatabaseUrl | None = Field(None, repr=False)
    worker_timeout: Seconds = 30.0
    drain_seconds: Annotated[int, Field(ge=0)] = 30
    sweep_seconds: Seconds | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_token: SecretStr | None = None
    runtime: str | None = None
    registry_network: str | None = None

    accounts: Names = ()
    base_policy: RepositoryName | None = None
    budget: Ceiling = WholeBudget()
    daily_tokens: Count = _DEFAULT.daily_tokens
    capacity_cpus: Cores = _DEFAULT.capacity_cpus
    capacity_memory: Space = _DEFAULT.capacity_memory
    prices: Prices = Field(default_factory=dict)
    currency: str = _DEFAULT.currency
    grants: Grants = Field(default_factory=dict, repr=False)

    @model_validator(mode="after")
    def _anchor_data_dir(self) -> Self:
        self.data_dir = self.data_dir.expanduser().absolute()
        return self

    @property
    def web_url(self) -> str:
        """Where people and git reach GitHub."""
        if self.github_url or not self.github_api_url:
            return self.github_url or "https://github.com"
        if self.github_api_url.endswith("/api/v3"):
            return self.github_api_url.removesuffix("/api/v3")
        return self.github_api_url.replace("://api.", "://", 1)

    @property
    def api_url(self) -> str:
        if self.github_api_url:
            return self.github_api_url
        host = urlsplit(self.web_url).netloc
        hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if hosted else f"{self.web_url}/api/v3"

    @property
    def own_url(self) -> str:
        """Where a browser reaches this App."""
        return self.public_url or f"http://localhost:{self.port}"

    @property
    def store_url(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'foureyes.db'}"

    @property
    def is_registered(self) -> bool:
        """False only with no credentials at all. Half of them is a mistake, not a first start."""
        return bool(self.app_id or self.private_key or self.private_key_path)

    def credentials(self) -> tuple[int, str]:
        """The App's id and its private key in PEM."""
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        if self.app_id is None:
            raise SettingsError(
                "FOUREYES_APP_ID is not set. Copy it from the App's settings page on GitHub, or"
                " run `foureyes serve` with no credentials to register an App."
            )
        name, pem = self._key_text()
        try:
            key = load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise SettingsError(
                f"{name} is not an RSA private key. Give the whole .pem file that GitHub made"
                " under Private keys on the App's settings page."
            )
        return self.app_id, pem.decode()

    def _key_text(self) -> tuple[str, bytes]:
        if self.private_key and not self.private_key_path:
            # Many places that hold a variable cannot hold a line break.
            text = self.private_key.get_secret_value().replace("\\n", "\n")
            return "FOUREYES_PRIVATE_KEY", text.encode()
        if self.private_key or not self.private_key_path:
            raise SettingsError("Set one of FOUREYES_PRIVATE_KEY and FOUREYES_PRIVATE_KEY_PATH.")
        try:
            return "FOUREYES_PRIVATE_KEY_PATH", self.private_key_path.expanduser().read_bytes()
        except OSError as error:
            raise SettingsError(
                f"FOUREYES_PRIVATE_KEY_PATH: cannot read the file ({error.strerror})."
                " Give the path of the App's .pem file, readable by this user."
            ) from None

    def check_for_serving(self) -> None:
        self.credentials()
        if self.public_url and self.role != "worker" and not reveal(self.webhook_secret):
            raise SettingsError(
                "FOUREYES_WEBHOOK_SECRET is not set, so webhooks could not be told from forgeries."
                " Set it to the secret on the App's settings page, or unset FOUREYES_PUBLIC_URL"
                " to work by polling."
            )
        if self.role != "all" and self.store_url.startswith("sqlite"):
            raise SettingsError(
                f"FOUREYES_ROLE={self.role} needs a database that machines can share. Set"
                " FOUREYES_DATABASE_URL to a PostgreSQL database, or unset FOUREYES_ROLE."
            )

    def operator(self) -> Operator:
        usual_sweep = _DEFAULT.sweep_seconds if self.public_url else POLL_SECONDS
        return Operator(
            public_url=self.public_url,
            accounts=self.accounts,
            base_policy=self.base_policy,
            writes_per_hour=self.writes_per_hour,
            budget=self.budget,
            daily_tokens=self.daily_tokens,
            capacity_cpus=self.capacity_cpus,
            capacity_memory=self.capacity_memory,
            prices=self.prices,
            currency=self.currency,
            grants=self.grants,
            sweep_seconds=self.sweep_seconds or usual_sweep,
        )


def load_settings() -> Settings:
    try:
        settings = Settings()
        stored = settings.data_dir / CREDENTIALS_FILE
        # Credentials given by hand are never mixed with those of an App registered earlier.
        if not settings.is_registered and os.access(stored, os.R_OK):
            return Settings(_env_file=(stored, ".env"))
    except ValidationError as error:
        raise SettingsError(explain(error)) from None
    return settings


def misspelt_settings() -> list[str]:
    """A sentence for each variable that has our prefix but is no setting."""
    known = [PREFIX + name.upper() for name in Settings.model_fields]
    given = {*os.environ, *dotenv_values(".env", encoding="utf-8-sig")}
    return [
        f"{name} is not a setting. Did you mean {nearest}?"
        for name in sorted(given)
        if name.startswith(PREFIX) and name not in known
        for nearest in get_close_matches(name, known, n=1, cutoff=0.9)
    ]


def explain(error: ValidationError) -> str:
    lines = []
    for fault in error.errors(include_input=False):
        message = fault["msg"].removeprefix("Value error, ")
        if fault["loc"]:
            name, *within = map(str, fault["loc"])
            place = f" at {'.'.join(within)}" if within else ""
            message = f"{PREFIX}{name.upper()}{place}: {message}"
        lines.append(message)
    return "\n".join(lines)
