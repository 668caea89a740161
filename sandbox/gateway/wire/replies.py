"""What a provider answered: a stream put back together."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sandbox.gateway.wire.usage import Api

Document = dict[str, Any]


@dataclass(frozen=True)
class ModelReply:
    document: Document  # as the API gives it when it does not stream
    finished: bool


def read_reply(api: Api, raw: bytes, streamed: bool) -> ModelReply:
    if not streamed:
        document = _document(raw)
        return ModelReply(document, finished=bool(document))
    document = {}
    finished = False
    add = {"messages": _add_message_event, "chat": _add_chunk, "responses": _add_response_event}
    for event in _events(raw.splitlines()):
        # An event that we cannot follow is still relayed, and the reply is still charged.
        with suppress(LookupError, TypeError, AttributeError, ValueError):
            if event.get("error") or event.get("type") == "error":
                document["error"] = event.get("error") or event
            else:
                finished |= add[api](document, event)
    return ModelReply(document, finished)


def _document(raw: bytes) -> Document:
    try:
        document = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _events(lines: Iterable[bytes]) -> Iterator[Document]:
    return (_document(line[5:]) for line in lines if line.startswith(b"data:"))


def _add_message_event(message: Document, event: Document) -> bool:
    match event["type"]:
        case "message_start":
            message.update(event["message"])
        case "content_block_start":
            message["content"].append(event["content_block"])
        case "content_block_delta":
            _append_texts(message["content"][event["index"]], event["delta"], but={"type"})
        case "content_block_stop":
            block = message["content"][event["index"]]
            if arguments := block.pop("partial_json", None):
                block["input"] = json.loads(arguments)
        case "message_delta":
            message.update(event["delta"])
            # The counts are cumulative: each replaces the one before.
            counts = {name: n for name, n in event["usage"].items() if n}
            message["usage"] = message.get("usage", {}) | counts
            return True
    return False


def _add_chunk(completion: Document, chunk: Document) -> bool:
    choice = completion.setdefault("choices", [{"message": {"role": "assistant"}}])[0]
    completion.update({name: value for name, value in chunk.items() if value and name != "choices"})
    for part in chunk.get("choices") or []:
        delta = part.get("delta") or {}
        _append_texts(choice["message"], delta, but={"role"})
        for piece in delta.get("tool_calls") or []:
            calls = choice["message"].setdefault("tool_calls", [])
            if piece.get("index", len(calls)) == len(calls):
                calls.append({"id": piece.get("id"), "type": piece.get("type") or "function"})
            call = calls[piece.get("index", -1)]
            _append_texts(call.setdefault(call["type"], {}), piece.get(call["type"]) or {}, set())
        if part.get("finish_reason"):
            choice["finish_reason"] = part["finish_reason"]
    return "finish_reason" in choice


def _add_response_event(response: Document, event: Document) -> bool:
    output = response.setdefault("output", [])
    match event["type"]:
        case "response.output_item.done":
            output.append(event["item"])
            response.pop("unfinished", None)
        case "response.completed" | "response.incomplete" | "response.failed":
            response.update(event["response"], output=event["response"].get("output") or output)
            return True
        case _ if isinstance(event.get("delta"), str):
            response["unfinished"] = response.get("unfinished", "") + event["delta"]
    return False


def _append_texts(whole: Document, delta: Document, but: set[str]) -> None:
    for name, text in delta.items():
        if isinstance(text, str) and name not in but:
            whole[name] = (whole.get(name) or "") + text
