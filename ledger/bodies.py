"""The large parts of journal entries, stored once by hash and compressed.

A large string or object becomes `{"$body": HASH}`. A long list is cut into pieces, each
`{"$items": HASH}`, at places that its items decide. A conversation that repeats its earlier
messages therefore repeats the earlier pieces too, and only the last few are new.
"""

import dataclasses
import hashlib
import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import insert, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from ledger.base import Base

INLINE_STRING_CHARACTERS = 200
# What users and agents wrote, at any depth under these keys, is a body even when it is short:
# only a body can be redacted.
FREE_TEXT = frozenset(
    {"argument", "command", "evidence", "feedback", "files", "hidden_output", "note", "output"}
    | {"reason", "record", "refusal", "reply", "report", "request", "text", "title", "why"}
)
REDACTABLE_CHARACTERS = 12
INLINE_CONTAINER_BYTES = 1000
MEAN_PIECE_ITEMS = 6
HASHES_PER_QUERY = 500
BODY, ITEMS = "$body", "$items"


class Body(Base):
    __tablename__ = "journal_bodies"

    hash: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes | None]  # zlib over JSON; None once redacted


def encode(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def digest(encoded: bytes) -> str:
    return hashlib.sha256(encoded).hexdigest()


def pack(db: Session, data: Mapping[str, Any]) -> dict[str, Any]:
    """Stores the large parts of `data`, and returns it with references in their place."""
    packer = _Packer()
    packed = packer.members(data)
    new = packer.bodies
    for hashes in _batches(list(new)):
        for known in db.scalars(select(Body.hash).where(Body.hash.in_(hashes))):
            del new[known]
    if new:
        rows = [{"hash": key, "content": zlib.compress(body)} for key, body in new.items()]
        db.execute(insert(Body), rows)
    return packed


def unpack(db: Session, packed: Any) -> Any:
    """The data as it was recorded. A redacted body reads `[redacted HASH]`."""
    bodies: dict[str, Any] = {}
    wanted = set(references(packed))
    while wanted:
        bodies |= {key: f"[missing {key}]" for key in wanted}
        for hashes in _batches(list(wanted)):
            rows = db.execute(select(Body.hash, Body.content).where(Body.hash.in_(hashes)))
            for key, content in rows:
                bodies[key] = (
                    json.loads(zlib.decompress(content)) if content else f"[redacted {key}]"
                )
        wanted = {inner for key in wanted for inner in references(bodies[key])} - bodies.keys()
    return _resolve(packed, bodies)


def references(packed: Any) -> Iterator[str]:
    """The hashes that a packed value names directly."""
    if isinstance(packed, dict):
        for key, value in packed.items():
            yield from [value] if key in (BODY, ITEMS) else references(value)
    elif isinstance(packed, list):
        for item in packed:
            yield from references(item)


def containing(db: Session, text: str) -> list[str]:
    """The hashes of the bodies that hold `text`: what to redact after a leak."""
    needle = encode(text)[1:-1]
    rows = db.execute(select(Body.hash, Body.content).execution_options(yield_per=100))
    return [key for key, content in rows if content and needle in zlib.decompress(content)]


class _Packer:
    def __init__(self) -> None:
        self.bodies: dict[str, bytes] = {}

    def members(self, mapping: Mapping[Any, Any], *, free: bool = False) -> dict[str, Any]:
        # A second dollar keeps the data's own keys apart from references.
        return {
            f"${key}" if str(key).startswith("$") else str(key): self._pack(
                value, free or key in FREE_TEXT
            )
            for key, value in mapping.items()
        }

    def _pack(self, value: Any, free: bool) -> Any:
        longest = REDACTABLE_CHARACTERS - 1 if free else INLINE_STRING_CHARACTERS
        match value:
            case str() if len(value) > longest:
                return self._keep(BODY, value)
            case None | str() | int() | float():
                return value
            case bytes():
                return self._pack(value.decode(errors="surrogateescape"), free)
            case Mapping():
                members = self.members(value, free=free)
                return self._keep(BODY, members) if _is_large(members) else members
            case set() | frozenset():
                return self._pack(sorted(value), free)
            case list() | tuple():
                items = [self._pack(item, free) for item in value]
                while _is_large(items):
                    items = [self._keep(ITEMS, piece) for piece in _pieces(items)]
                return items
            case _ if dataclasses.is_dataclass(value):
                fields = dataclasses.fields(value)
                return self._pack({f.name: getattr(value, f.name) for f in fields}, free)
            case _:
                return self._pack(to_jsonable_python(value), free)

    def _keep(self, marker: str, value: Any) -> dict[str, str]:
        encoded = encode(value)
        key = digest(encoded)
        self.bodies[key] = encoded
        return {marker: key}


def _is_large(container: Collection[Any]) -> bool:
    return len(encode(container)) > INLINE_CONTAINER_BYTES


def _pieces(items: list[Any]) -> Iterator[list[Any]]:
    piece: list[Any] = []
    for item in items:
        piece.append(item)
        # At least two items, so that each round shortens the list; a cap, for runs of one item.
        at_boundary = len(piece) > 1 and zlib.crc32(encode(item)) % MEAN_PIECE_ITEMS == 0
        if at_boundary or len(piece) == 4 * MEAN_PIECE_ITEMS:
            yield piece
            piece = []
    if piece:
        yield piece


def _resolve(packed: Any, bodies: Mapping[str, Any]) -> Any:
    if isinstance(packed, list):
        items: list[Any] = []
        for item in packed:
            value = _resolve(item, bodies)
            is_piece = isinstance(item, dict) and ITEMS in item and isinstance(value, list)
            items += value if is_piece else [value]
        return items
    if not isinstance(packed, dict):
        return packed
    if key := packed.get(BODY) or packed.get(ITEMS):
        return _resolve(bodies[key], bodies)
    return {name.removeprefix("$"): _resolve(value, bodies) for name, value in packed.items()}


def _batches(hashes: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(hashes), HASHES_PER_QUERY):
        yield hashes[start : start + HASHES_PER_QUERY]
