"""Tokens: what a reply used, what a request may reserve, and what both cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from policies.config.operator import Price

Api = Literal["messages", "chat", "responses"]

# A guess for text that no provider has counted. Code runs at 3 to 4 bytes a token.
BYTES_PER_TOKEN = 3
# A reply that was cut off may have been reasoning unseen all that time.
UNSEEN_TOKENS_PER_SECOND = 200
# Held for a request that names no limit: the most that today's models write at once.
LONGEST_REPLY = 128_000
# Set on such a request near the end of a budget. Providers refuse a limit above the model's own.
SHORT_REPLY = 16_384
# A reply with less room than this cannot hold a tool call.
SHORTEST_REPLY = 256
# Each turn reads the whole session from the cache again, at about a tenth of the price.
CACHE_READS_PER_TOKEN = 10


@dataclass(frozen=True)
class Usage:
    """Each token is in exactly one field: `input` leaves out what the cache read or wrote."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        """As budgets count them."""
        read = math.ceil(self.cache_read / CACHE_READS_PER_TOKEN)
        return self.input + self.output + read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


@dataclass(frozen=True)
class Reservation:
    tokens: int
    output: int  # the longest reply that is covered
    lowered: bool = False  # the request must be held to `output`


def reserve(left: int, held: int, request_bytes: int, asked: int | None) -> Reservation | None:
    """Room for one request. With none, it waits if others are in flight, or the budget is spent.

    Requests run side by side only if their worst cases all fit, and a token is at least a byte.
    """
    output = asked or LONGEST_REPLY
    if held + request_bytes + output <= left:
        return Reservation(request_bytes + output, output)
    room = left - request_bytes // BYTES_PER_TOKEN
    if held or room < min(output, SHORTEST_REPLY):
        return None
    if output <= room:
        return Reservation(left, output)
    return Reservation(left, min(room, asked or SHORT_REPLY), lowered=True)


def reported(api: Api, reply: Mapping[str, Any]) -> Usage | None:
    """The provider's own count. Some local servers give none, or zeros."""
    counts = reply.get("usage")
    sent, written = (
        ("prompt_tokens", "completion_tokens")
        if api == "chat"
        else ("input_tokens", "output_tokens")
    )
    if api == "messages":
        usage = Usage(
            _count(counts, sent),
            _count(counts, written),
            _count(counts, "cache_read_input_tokens"),
            _count(counts, "cache_creation_input_tokens"),
        )
    else:
        # OpenAI counts the cache's tokens inside the input; Anthropic counts them beside it.
        whole = _count(counts, sent)
        details = counts.get(f"{sent}_details") if isinstance(counts, Mapping) else None
        read = min(whole, _count(details, "cached_tokens"))
        stored = min(whole - read, _count(details, "cache_write_tokens"))
        usage = Usage(whole - read - stored, _count(counts, written), read, stored)
    return usage if usage.total > usage.output else None


def estimate(known: Usage | None, request_bytes: int, output_tokens: int) -> Usage:
    """The charge for a reply whose final count never came. `known` is any count that did."""
    known = known or Usage(input=max(1, request_bytes // BYTES_PER_TOKEN))
    return known + Usage(output=max(0, output_tokens - known.output))


def likely_output(reply_bytes: int, unfinished_seconds: float, most: int) -> int:
    seen = reply_bytes // BYTES_PER_TOKEN
    return max(seen, min(most, round(unfinished_seconds * UNSEEN_TOKENS_PER_SECOND)))


def cost(usage: Usage, price: Price) -> float:
    """Cache tokens with no price of their own cost what input does."""
    read = price.input if price.cached_input is None else price.cached_input
    written = price.input if price.cache_write is None else price.cache_write
    return (
        usage.input * price.input
        + usage.output * price.output
        + usage.cache_read * read
        + usage.cache_write * written
    ) / 1_000_000


def _count(counts: object, name: str) -> int:
    value = counts.get(name) if isinstance(counts, Mapping) else None
    return max(0, value) if isinstance(value, int) else 0
