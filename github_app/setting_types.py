"""How the settings that are more than a word or a number are read."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    SecretStr,
    TypeAdapter,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from policies.config.budget import WholeBudget
from policies.config.operator import Grant, Price

_NO_UNKNOWN_KEYS = ConfigDict(extra="forbid")


class RequestFields(BaseModel, extra="forbid", frozen=True):
    allow: tuple[Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")], ...] = ()
    force: dict[str, JsonValue] = {}


def reveal(secret: SecretStr | None) -> str | None:
    """The value, or None if there is none or it is blank."""
    value = secret.get_secret_value() if secret else ""
    return value if value.strip() else None


def _address(text: str, *, may_have_query: bool = False) -> str:
    parts = urlsplit(text.strip())
    extras = parts.fragment or (parts.query and not may_have_query)
    if parts.scheme not in ("http", "https") or not parts.hostname or extras:
        raise ValueError("must be an address such as https://host.example.com")
    return parts.geturl().rstrip("/")


def _database_url(text: str) -> str:
    from ledger.store import database_url

    database_url(text)
    return text


def _names(value: Any) -> Any:
    return value.replace(",", " ").replace("@", "").split() if isinstance(value, str) else value


def _document(value: Any) -> Any:
    try:
        return YAML(typ="safe").load(value) if isinstance(value, str) else value
    except YAMLError:
        # The parser's own message quotes the text, which may hold secrets.
        raise ValueError("must be JSON or YAML, as in {name: value}") from None


def _prices(value: Any) -> dict[str, Price]:
    return TypeAdapter(dict[str, Price], config=_NO_UNKNOWN_KEYS).validate_python(_document(value))


def _grants(value: Any) -> dict[str, Grant]:
    adapter = TypeAdapter(dict[str, Grant], config=_NO_UNKNOWN_KEYS)
    grants = adapter.validate_python(_document(value))
    for repository, grant in grants.items():
        if repository.count("/") != 1 or "*" in repository:
            raise ValueError(f"`{repository}` must name one repository, as OWNER/NAME")
        if grant.plan_network not in (None, *grant.networks):
            raise ValueError(f"the plan_network of {repository} must be one of its networks")
        for key in ("plan_secrets", "build_secrets"):
            if not set(getattr(grant, key)) <= set(grant.secrets):
                raise ValueError(f"the {key} of {repository} must be among its secrets")
    return {
        repository.lower(): replace(grant, submodules=tuple(map(_repository, grant.submodules)))
        for repository, grant in grants.items()
    }


Address = Annotated[str, AfterValidator(_address)]
ModelAddress = Annotated[str, AfterValidator(partial(_address, may_have_query=True))]
Cloud = Annotated[
    Literal["bedrock", "vertex", "azure"], BeforeValidator(lambda text: text.strip().lower())
]
Fields = Annotated[RequestFields, BeforeValidator(_document)]
DatabaseUrl = Annotated[str, AfterValidator(_database_url)]


def _repository(text: str) -> str:
    name = re.sub(r"^https?://[^/]+/|\.git$", "", text.strip().rstrip("/")).lower()
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise ValueError("must name a repository as OWNER/NAME, such as acme/policy")
    return name


RepositoryName = Annotated[str, AfterValidator(_repository)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Ceiling = Annotated[WholeBudget, BeforeValidator(_document)]
Prices = Annotated[dict[str, Price], BeforeValidator(_prices)]
Grants = Annotated[dict[str, Grant], BeforeValidator(_grants)]
