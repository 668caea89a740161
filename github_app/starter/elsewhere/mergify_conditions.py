"""A list of Mergify's conditions, sorted by what each can become."""

import re
from dataclasses import dataclass, field
from typing import Any

from github_app.starter.elsewhere.regexes import as_name, as_paths
from policies.workflows.files import listed, mapping

_CONDITION = re.compile(
    r"\s*([-¬]?)\s*(#?[\w-]+)\s*(?:(!=|≠|~=|\*=|>=|≥|<=|≤|[=:<>])\s*(.*?))?\s*", re.S
)
_SPELLINGS = {":": "=", "≠": "!=", "≥": ">=", "≤": "<="}
# Nothing lands here unless these hold.
_ALWAYS = {"-draft", "-closed", "-merged", "-conflict", "#changes-requested-reviews-by=0"}
_ALWAYS |= {"#changes-requested-reviews-by<1", "#changes-requested-reviews-by<=0"}
_PASSING = {"check-success", "check-skipped", "check-neutral"}
_LOGIN = re.compile(r"[\w-]+(\[bot\])?", re.A)
_APPROVER = re.compile(r"[a-z0-9][\w-]*|@[a-z0-9][\w-]*/\w[\w.-]*", re.A | re.I)
_BRANCH = re.compile(r"\w[\w.-]*(/[\w.-]+)*(/\*)?")
_REMEDIES = {
    "label!=": "The label `foureyes:hold` holds a pull request back",
    "-label": "The label `foureyes:hold` holds a pull request back",
    "review-threads": "GitHub has a rule for resolved conversations, which the App heeds",
    "schedule": "`/foureyes freeze` stops landings",
}


@dataclass
class Conditions:
    approvals: int = 0
    checks: list[dict[str, Any]] = field(default_factory=list)
    # Of each list, one must approve.
    approvers: list[list[str]] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    bases: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    # Wide enough for every change that fits.
    paths: list[str] = field(default_factory=list)
    # As they were written: those behind the four above, and those that have no equal.
    choosing: list[Any] = field(default_factory=list)
    others: list[Any] = field(default_factory=list)
    is_for_some_authors: bool = False

    def is_general(self, trunk: str) -> bool:
        return not self.is_for_some_authors and (not self.bases or trunk in self.bases)


def read_conditions(written: Any, found: Conditions | None = None) -> Conditions:
    found = found or Conditions()
    for one in listed(written):
        if mapping(one).keys() == {"and"}:
            read_conditions(one["and"], found)
            continue
        choices = list(map(_parse, listed(one["or"]) if mapping(one).keys() == {"or"} else [one]))
        found.is_for_some_authors |= all(
            name == "author" and sign in ("=", "~=") for name, sign, _ in choices
        )
        if not (choices and _take_gate(choices, found)):
            (found.choosing if choices and _take_scope(choices, found) else found.others).append(
                one
            )
    return found


def remedy(condition: Any) -> str:
    return next((text for word, text in _REMEDIES.items() if word in str(condition)), "")


def _parse(condition: Any) -> tuple[str, str, str]:
    found = _CONDITION.fullmatch(condition) if isinstance(condition, str) else None
    if found is None:
        return "", "", ""
    negated, name, sign, value = found.groups("")
    value = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
    return (
        "-" * bool(negated) + name.replace("status-", "check-"),
        _SPELLINGS.get(sign, sign),
        value,
    )


def _take_gate(choices: list[tuple[str, str, str]], found: Conditions) -> bool:
    """Any one of `choices` will do."""
    names, signs, values = (set(column) for column in zip(*choices, strict=True))
    _, sign, value = choices[0]
    if any("".join(one) in _ALWAYS for one in choices):
        return True
    if (
        choices == [("#approved-reviews-by", sign, value)]
        and sign in (">=", ">", "=")
        and value.isdecimal()
    ):
        found.approvals = max(found.approvals, int(value) + (sign == ">"))
    elif (names, signs) == ({"approved-reviews-by"}, {"="}) and all(
        map(_APPROVER.fullmatch, values)
    ):
        found.approvers.append(sorted(f"@{one.removeprefix('@')}" for one in values))
    elif "check-success" in names and names <= _PASSING and len(signs) == len(values) == 1:
        called = {"=": value, "~=": as_name(value)}.get(sign)
        if not called or not called.strip():
            return False
        app, slash, rest = called.removeprefix("@").partition("/")
        check: dict[str, Any] = (
            {"name": rest, "app": app} if called[0] == "@" and slash else {"name": called}
        )
        found.checks.append(check | ({"allow_skipped": True} if names == _PASSING else {}))
    else:
        return False
    return True


def _take_scope(choices: list[tuple[str, str, str]], found: Conditions) -> bool:
    name = choices[0][0]
    if any(one[0] != name or one[1] not in ("=", "~=") for one in choices):
        return False
    values = [value if sign == "=" else as_name(value) or "" for _, sign, value in choices]
    if name == "author" and not found.authors and all(map(_LOGIN.fullmatch, values)):
        found.authors += values
    elif name == "base" and not found.bases and all(map(_BRANCH.fullmatch, values)):
        found.bases += values
    elif name == "label":
        found.labels += [value for *_, value in choices]
    elif name == "files":
        found.paths += [
            as_paths(v if sign == "~=" else f"^{re.escape(v)}$")[0] for _, sign, v in choices
        ]
    else:
        return False
    return True
