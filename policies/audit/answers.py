"""Whether `/foureyes explain` and `/foureyes accept` are followed."""

from collections.abc import Collection
from typing import Literal

from policies.audit.courses import may_accept

MAX_REASON_CHARACTERS = 4000

Refusal = Literal["none", "closed", "empty", "long", "involved", "unexplained", "unseen"]


def refusal_to_explain(state: str | None, reason: str) -> Refusal | None:
    """`state` is that of the thread's exception, if it has one."""
    if state is None or state == "accepted":
        return "closed" if state else "none"
    return "empty" if not reason else "long" if len(reason) > MAX_REASON_CHARACTERS else None


def refusal_to_accept(
    state: str | None, who: str, involved: Collection[str], comment: int, shown_in: int | None
) -> Refusal | None:
    """`shown_in` is the App's comment with the explanation, if that still stands unedited."""
    if state is None or state == "accepted":
        return "closed" if state else "none"
    if not may_accept(who, involved):
        return "involved"
    if state != "explained":
        return "unexplained"
    # Comments are numbered in order, and nobody accepts words that were shown after they spoke.
    return "unseen" if shown_in is None or comment < shown_in else None
