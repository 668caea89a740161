"""The record of an agent's talk with its model, and that record as steps that a person reads."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from sandbox.gateway.wire.errors import error_message
from sandbox.gateway.wire.usage import Api, Usage

# Long, and the same in nearly every request of a run. The Responses API echoes them too.
STANDING_FIELDS = ("system", "instructions", "tools")


class Exchange(BaseModel, frozen=True):
    api: Api | None = None  # none for a route that is not served
    status: int
    # Without what an earlier exchange holds: `repeated` leading messages, and standing fields.
    request: dict[str, Any] = {}
    repeated: int = 0
    reply: dict[str, Any] = {}
    usage: Usage = Usage()
    estimated: bool = False  # the provider gave no final count
    refusal: str | None = None  # why the gateway answered in the provider's place
    seconds: float = 0


@dataclass(frozen=True)
class TranscriptStep:
    kind: Literal["prompt", "text", "tool_call", "tool_result", "refusal", "error"]
    title: str
    text: str


class History:
    """Each request holds the whole conversation again; the record needs each message once."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def news(self, request: Mapping[str, Any]) -> tuple[dict[str, Any], int]:
        news = {
            name: value
            for name, value in request.items()
            if name not in STANDING_FIELDS or self._is_new(_digest(name.encode(), value))
        }
        name = "input" if "input" in request else "messages"
        repeated = 0
        if isinstance(messages := request.get(name), list):
            chain = b""
            for message in messages:
                chain = _digest(chain, _unmarked(message))
                repeated += not self._is_new(chain)
            news[name] = messages[repeated:]
        return news, repeated

    def _is_new(self, digest: bytes) -> bool:
        new = digest not in self._seen
        self._seen.add(digest)
        return new


def _digest(before: bytes, value: object) -> bytes:
    return hashlib.sha256(before + json.dumps(value, sort_keys=True).encode()).digest()


def _unmarked(message: dict[str, Any]) -> dict[str, Any]:
    """Clients move their cache mark to the newest message, and turn text into a block for it."""
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    unmarked = [block | {"cache_control": None} for block in blocks]
    return message | {"cache_control": None, "content": unmarked}


def steps(exchanges: Iterable[Exchange]) -> list[TranscriptStep]:
    return [step for exchange in exchanges for step in _steps(exchange) if step.text]


def _steps(exchange: Exchange) -> Iterator[TranscriptStep]:
    request, reply = exchange.request, exchange.reply
    yield TranscriptStep(
        "prompt", "system", _text(request.get("system") or request.get("instructions"))
    )
    sent = request.get("messages") or request.get("input") or []
    for item in [{"role": "user", "content": sent}] if isinstance(sent, str) else sent:
        yield from _asked(item)
    choices = [choice.get("message") for choice in _objects(reply.get("choices"))]
    for item in _objects(reply.get("content") or reply.get("output") or choices):
        yield from _answered(item)
    yield TranscriptStep("text", "unfinished", _text(reply.get("unfinished")))
    yield TranscriptStep("refusal", "gateway", exchange.refusal or "")
    yield TranscriptStep("error", "provider", error_message(reply))


def _asked(item: dict[str, Any]) -> Iterator[TranscriptStep]:
    """The model's own turns come back in later requests, and were told when it gave them."""
    role, content = item.get("role"), item.get("content")
    if role == "tool" or "output" in item:
        yield TranscriptStep("tool_result", "result", _text(item.get("output", content)))
    elif role and role != "assistant":
        for block in content if isinstance(content, list) else [content]:
            if isinstance(block, dict) and block.get("type") == "tool_result":
                title = "failed" if block.get("is_error") else "result"
                yield TranscriptStep("tool_result", title, _text(block.get("content")))
            else:
                yield TranscriptStep("prompt", str(role), _text(block))


def _answered(item: dict[str, Any]) -> Iterator[TranscriptStep]:
    kind = str(item.get("type"))
    if kind == "tool_use" or kind.endswith("_call"):
        yield _call(item, kind)
    elif kind in ("thinking", "reasoning"):
        yield TranscriptStep(
            "text", "reasoning", _text(item.get("thinking") or item.get("summary"))
        )
    else:
        yield TranscriptStep("text", "reasoning", _text(item.get("reasoning_content")))
        yield TranscriptStep("text", "assistant", _text(item.get("text") or item.get("content")))
        for call in _objects(item.get("tool_calls")):
            for inner in _objects([call.get("function"), call.get("custom")]):
                yield _call(inner, "tool")


def _call(call: dict[str, Any], kind: str) -> TranscriptStep:
    names = ("arguments", "input", "action", "operation")
    given: Any = next((call[name] for name in names if name in call), {})
    try:
        given = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return TranscriptStep("tool_call", str(call.get("name", kind)), given)
    # As lines, not JSON: a script or a patch is unreadable with its newlines escaped.
    fields = given.items() if isinstance(given, dict) else [("input", given)]
    text = "\n".join(f"{name}: {value}" for name, value in fields)
    return TranscriptStep("tool_call", str(call.get("name", kind)), text or "(no arguments)")


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        said = [content[k] for k in ("text", "refusal", "stdout", "stderr") if k in content]
        return _text(said) if said else f"[{content.get('type', 'data')}]"
    return "" if content is None else str(content)


def _objects(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
