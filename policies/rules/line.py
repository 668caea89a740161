"""Merging at the front of the line: by which method, and when to try again."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from policies.backoff import back_off
from policies.config import Policy
from policies.rules.branch_rules import BranchRules

FIRST_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 30
MAX_POLL_SECONDS = 120
_TRANSIENT_REFUSAL = re.compile(r"was modified|not mergeable|try .*again|in progress", re.I)
_MAY_LAG = re.compile(r"status check|approv|up to date", re.I)


def is_set_aside(entry: Mapping[str, Any], progress: str, now: datetime) -> bool:
    """Until something about the change moves, or the time to try again has come."""
    until = entry["until"]
    return entry["progress"] == progress and (until is None or datetime.fromisoformat(until) > now)


def fallback_reason(fallback: Mapping[str, str], policy: Policy, now: datetime) -> str | None:
    """Why the line goes one at a time for now. A new policy may have mended that."""
    lasts = fallback and datetime.fromisoformat(fallback["until"]) > now
    return fallback["reason"] if lasts and fallback["policy"] == policy.digest else None


def is_transient(status: int, message: str) -> bool:
    """Whether GitHub may say yes in a moment: a head that lags, a base that moved, a new stack."""
    is_passing = _TRANSIENT_REFUSAL.search(message) and not lasts_until_a_change(message)
    return status in (403, 409) or bool(is_passing)


def lasts_until_a_change(message: str) -> bool:
    """Whether GitHub refused by a rule. It can be late in seeing checks and approvals."""
    _, is_by_rule, reasons = message.partition("rule violations found")
    return bool(is_by_rule) and not all(map(_MAY_LAG.search, reasons.strip().split("\n\n")))


def seconds_before_retry(refusals: int) -> float:
    return back_off(refusals, FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS)


def poll_pause(waited: timedelta, at_least: float) -> float:
    """The seconds until the next look at GitHub: the longer the wait so far, the more."""
    return min(max(at_least, waited.total_seconds() / 2), MAX_POLL_SECONDS)


def merge_method(
    wanted: str, is_node: bool, allowed: Collection[str], rules: BranchRules
) -> str | None:
    """None if the repository allows none that will do. A node's marked commits need a squash."""
    possible = set(allowed) & rules.merge_methods
    if rules.linear_history:
        possible.discard("merge")
    if rules.signatures:
        # GitHub cannot sign what it rebases.
        possible.discard("rebase")
    choices = ("squash",) if is_node else (wanted, "squash", "merge", "rebase")
    return next((method for method in choices if method in possible), None)
