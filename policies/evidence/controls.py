"""The controls that were in force: the policy, its base, and GitHub's rules."""

from datetime import datetime
from typing import Literal

from policies.runs.requests import Record


class Ruleset(Record):
    """Or a branch's classic protection, which has no id."""

    id: int | None = None
    name: str
    # Each as one line for people: its kind, and its parameters.
    rules: tuple[str, ...]
    # Who may bypass it, and when. None where the App may not read that, or may not publish it.
    bypass: tuple[str, ...] | None = None
    # A keyed SHA-256 of the bypass list, which a public repository may not be shown.
    withheld: str | None = None


class Rules(Record):
    """GitHub's rules for one branch."""

    rulesets: tuple[Ruleset, ...] = ()
    # Why they are not known, or not all of them.
    unreadable: str | None = None


class Control(Record):
    """One version of one control."""

    kind: Literal["control"] = "control"
    control: Literal["policy", "base-policy", "rules"]
    # The target that the rules are for.
    branch: str | None = None
    # The policy's blob, or the SHA-256 of the base policy or of the rules. None once it is gone.
    version: str | None
    # The trunk's commit that brought this policy.
    commit: str | None = None
    # None where GitHub does not say.
    changed_by: str | None = None
    changed_at: datetime | None = None
    # The base policy. A public repository does not get that of a private one.
    text: str | None = None
    rules: Rules | None = None
