"""Whether an agent's request may go to the provider, and in what form."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sandbox.gateway.wire.request_shapes import REQUEST_SHAPES
from sandbox.gateway.wire.usage import Api

ROUTES: dict[Api, str] = {
    "messages": "/messages",
    "chat": "/chat/completions",
    "responses": "/responses",
}
# The first is the one that we set; local servers and old clients use the second.
OUTPUT_LIMITS: dict[Api, tuple[str, ...]] = {
    "messages": ("max_tokens",),
    "chat": ("max_completion_tokens", "max_tokens"),
    "responses": ("max_output_tokens",),
}
MAX_DEPTH = 64
STRAYS_NAMED = 5
LEAST_THINKING = 1024  # Anthropic's minimum for thinking.budget_tokens
_INDEX = re.compile(r"\[\d+]")


@dataclass(frozen=True)
class RefusedCall:
    status: int
    reason: str


@dataclass(frozen=True)
class FieldRules:
    """The operator's additions to what a request may hold, and to what it does hold."""

    # Paths without their indexes, such as `messages.mood`. What they hold is passed on unread.
    allow: Collection[str] = ()
    force: Mapping[str, Any] = field(default_factory=dict)


NO_RULES = FieldRules()


@dataclass(frozen=True)
class ModelRequest:
    api: Api
    body: Mapping[str, Any]
    # Written from `body`, so the provider cannot read the bytes otherwise than we did.
    encoded: bytes

    @classmethod
    def of(cls, api: Api, body: Mapping[str, Any]) -> "ModelRequest":
        text = json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return cls(api, body, text.encode(errors="replace"))

    @property
    def output_limit(self) -> int | None:
        limits = (self.body.get(name) for name in OUTPUT_LIMITS[self.api])
        return max((limit for limit in limits if limit is not None), default=None)

    def held_to(self, tokens: int) -> "ModelRequest":
        names = OUTPUT_LIMITS[self.api]
        used = [name for name in names if self.body.get(name) is not None] or names[:1]
        body = {**self.body, **dict.fromkeys(used, tokens)}
        thinking = body.get("thinking") or {}
        if isinstance(allowed := thinking.get("budget_tokens"), int) and allowed >= tokens:
            fits = tokens > LEAST_THINKING
            body["thinking"] = (
                thinking | {"budget_tokens": tokens - 1} if fits else {"type": "disabled"}
            )
        return ModelRequest.of(self.api, body)


def admit(
    api: Api, raw: bytes, model: str, rules: FieldRules = NO_RULES
) -> ModelRequest | RefusedCall:
    too_deep = RefusedCall(400, f"The request is nested more than {MAX_DEPTH} levels deep.")
    try:
        body = json.loads(raw.decode(), object_pairs_hook=_without_duplicates)
        if not isinstance(body, dict):
            return RefusedCall(400, "The request must be a JSON object.")
        if _deeper_than(MAX_DEPTH, body):
            return too_deep
        refusal, body = _judge(api, body, rules.allow), {**body, **rules.force}
        return refusal or ModelRequest.of(api, body | _fixed(api, body, model))
    except RecursionError:
        return too_deep
    except ValueError as error:
        return RefusedCall(400, f"The request must be plain, uncompressed JSON: {error}.")


def _judge(api: Api, body: dict[str, Any], allowed: Collection[str]) -> RefusedCall | None:
    found = REQUEST_SHAPES[api].strays(body, "")
    refused = (path for path in found if _INDEX.sub("", path) not in allowed)
    if strays := list(islice(refused, STRAYS_NAMED)):
        return RefusedCall(
            400,
            f"Not allowed in a request: {', '.join(strays)}. "
            "Only inline content and tools that run in the container are.",
        )
    for name in OUTPUT_LIMITS[api]:
        if (limit := body.get(name)) is not None and (type(limit) is not int or limit < 1):
            return RefusedCall(400, f"{name} must be a whole number above 0.")
    return None


def _fixed(api: Api, body: Mapping[str, Any], model: str) -> dict[str, Any]:
    fixed: dict[str, Any] = {"model": model}
    if api == "responses" or body.get("store"):
        fixed["store"] = False  # else the provider keeps the code where other key holders read it
    if api == "chat" and body.get("stream"):
        fixed["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}
    return fixed


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


def _deeper_than(limit: int, body: dict[str, Any]) -> bool:
    level: list[Any] = [body]
    for _ in range(limit):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)
