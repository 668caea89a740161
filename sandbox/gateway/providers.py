"""Where the operator's models are served, and how a request is addressed and signed for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote, urlsplit

import httpx

from sandbox.gateway.identities import Cloud, Identity
from sandbox.gateway.wire.requests import NO_RULES, ROUTES, FieldRules, ModelRequest
from sandbox.gateway.wire.usage import Api

ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com"
ANTHROPIC_VERSION = "2023-06-01"
# Vertex takes the version in the body, and has a name of its own for that one.
VERTEX_VERSIONS = {ANTHROPIC_VERSION: "vertex-2023-10-16"}
# These choose a dialect. No other header of the agent's goes on: none may choose an account.
RELAYED_HEADERS = ("anthropic-version", "anthropic-beta", "x-openai-internal-codex-responses-lite")
# Local servers take words such as `ollama` for a key. Masking those would corrupt a model's code.
SHORTEST_SECRET = 12
MASK = b"[redacted]"


@dataclass(frozen=True)
class Provider:
    base_url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)
    cloud: Cloud | None = None
    fields: FieldRules = NO_RULES

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @cached_property
    def identity(self) -> Identity | None:
        """What stands in for a key."""
        return Identity(self.cloud) if self.cloud and not self.api_key else None

    def url(self, api: Api, route: str | None = None) -> str:
        base = urlsplit(self.base_url)
        path = base.path.rstrip("/")
        # Each as its own SDK has it: Anthropic's addresses stop before /v1, OpenAI's include it.
        bare = not path.endswith("/v1") if api == "messages" else not path
        version = "/v1" if bare and not self._is_vertex(api) else ""
        return base._replace(path=path + version + (route or ROUTES[api])).geturl()

    def addressed(
        self, request: ModelRequest, agents: Mapping[str, str], client: httpx.AsyncClient
    ) -> httpx.Request:
        """With the key, but not yet signed by an identity."""
        api, route, headers = request.api, None, self.headers(request.api, agents)
        if self._is_vertex(api):
            version = headers.pop("anthropic-version")
            body = {**request.body, "anthropic_version": VERTEX_VERSIONS.get(version, version)}
            verb = "streamRawPredict" if body.get("stream") else "rawPredict"
            route = f"/publishers/anthropic/models/{quote(body.pop('model'), safe='@')}:{verb}"
            request = ModelRequest.of(api, body)
        url = httpx.URL(self.url(api, route))
        if "anthropic-beta" in headers and route is None:
            url = url.copy_set_param("beta", "true")
        return client.build_request("POST", url, headers=headers, content=request.encoded)

    def headers(self, api: Api, agents: Mapping[str, str]) -> dict[str, str]:
        headers = {"content-type": "application/json", "user-agent": "foureyes"}
        if api == "messages":
            headers["anthropic-version"] = ANTHROPIC_VERSION
        headers |= {
            name: value
            for name in RELAYED_HEADERS
            if (value := agents.get(name)) and value.isascii() and value.isprintable()
        }
        if self.api_key and api == "messages" and self.cloud in (None, "azure"):
            headers["x-api-key"] = self.api_key
        elif self.api_key:
            headers["authorization"] = f"Bearer {self.api_key}"
        return headers

    def _is_vertex(self, api: Api) -> bool:
        """Vertex has routes of its own for Claude, and OpenAI's for the other models."""
        return self.cloud == "vertex" and api == "messages"


@dataclass(frozen=True)
class Providers:
    anthropic: Provider | None = None
    openai: Provider | None = None

    def serving(self, api: Api) -> Provider | None:
        return self.anthropic if api == "messages" else self.openai


def masked(text: bytes, secrets: Sequence[str], *, error: bool = False) -> bytes:
    for secret in (one.encode() for one in secrets if error or len(one) >= SHORTEST_SECRET):
        text = text.replace(secret, MASK).replace(secret.replace(b"/", rb"\/"), MASK)
    return text


def variable_prefix(api: Api) -> str:
    return "FOUREYES_ANTHROPIC" if api == "messages" else "FOUREYES_OPENAI"


def not_set_up(api: Api) -> str:
    prefix = variable_prefix(api)
    return (
        f"No model provider is set up for this agent. The operator must set {prefix}_API_KEY, "
        f"or {prefix}_BASE_URL for a local server."
    )
