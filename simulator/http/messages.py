"""A request and a reply, apart from the socket that they travel on."""

import json
from dataclasses import dataclass, field
from email.message import Message
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int = 200
    # Bytes go out as they are, anything else as JSON.
    body: Any = b""
    headers: dict[str, str] = field(default_factory=dict)

    def encoded(self) -> bytes:
        if not isinstance(self.body, bytes):
            self.body = json.dumps(self.body, separators=(",", ":")).encode()
            self.headers["Content-Type"] = "application/json; charset=utf-8"
        return bytes(self.body)


class Hangup(Exception):
    """The connection is closed with no reply."""
