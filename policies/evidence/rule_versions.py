"""Versions of GitHub's rules: what one holds, who made it, and which one a landing came under."""

import hashlib
import hmac
import json
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from policies.evidence.controls import Control, Rules, Ruleset
from policies.evidence.records import SignedRecord
from policies.runs.requests import Record

# Rules that are read so soon after a landing, with no edit heard of, are taken for its own.
PROMPTLY = timedelta(minutes=5)
# GitHub's clock is not ours.
CLOCK_SKEW = timedelta(minutes=1)
AS_LAST_SEEN = "The rules at the moment of the merge are not known. These were seen before it."
REPLACED = "They were edited, and edited again before the App had read them."
NOT_SEEN = "The rules at the moment of the merge are not known."


class RulesEdit(Record):
    """What a webhook said of a ruleset, or of the classic protection of a pattern."""

    ruleset: int | None
    pattern: str | None
    by: str
    at: datetime
    deleted: bool
    bypass: tuple[str, ...] | None


class SeenRuleset(Record):
    ruleset: Ruleset
    # GitHub gives none for classic protection.
    updated_at: datetime | None = None


def rules_from(seen: Iterable[SeenRuleset], edits: Sequence[RulesEdit]) -> Rules:
    """GitHub's API shows a ruleset's bypass list only to its editors. Its webhook has the list."""

    def whole(one: SeenRuleset) -> Ruleset:
        edit = _edit_that_made(one, edits)
        known = edit.bypass if edit and one.ruleset.bypass is None else one.ruleset.bypass
        return one.ruleset.model_copy(update={"bypass": known})

    return Rules(rulesets=tuple(sorted(map(whole, seen), key=lambda one: one.id or 0)))


def without_bypass_lists(rules: Rules, key: bytes) -> Rules:
    """The digest has a key, since most lists could be guessed from a plain one."""

    def hidden(one: Ruleset) -> Ruleset:
        digest = hmac.new(key, json.dumps([one.id, one.bypass]).encode(), "sha256").hexdigest()
        return one.model_copy(update={"bypass": None, "withheld": digest})

    shown = (one if one.bypass is None else hidden(one) for one in rules.rulesets)
    return rules.model_copy(update={"rulesets": tuple(shown)})


def version_of(rules: Rules) -> str:
    """The words of a refusal are no part of it."""
    text = json.dumps([[one.model_dump() for one in rules.rulesets], rules.unreadable is None])
    return hashlib.sha256(text.encode()).hexdigest()


def rules_control(
    branch: str,
    rules: Rules,
    seen: Iterable[SeenRuleset],
    edits: Sequence[RulesEdit],
    last: SignedRecord | None,
) -> Control:
    """It names who and when only if that is known of every ruleset that differs."""
    earlier = _rules_in(last)
    before = {one.id: one for one in earlier.rulesets} if earlier else {}
    after, by_id = {one.id: one for one in rules.rulesets}, {one.ruleset.id: one for one in seen}
    since = last.signed_at if last and earlier and not earlier.unreadable else None
    causes = [
        _cause(branch, id, by_id.get(id), edits, since)
        for id in before.keys() | after.keys()
        if before.get(id) != after.get(id) and not rules.unreadable
    ]
    people, times = [by for by, _ in causes if by], [at for _, at in causes if at]
    return Control(
        control="rules",
        branch=branch,
        version=version_of(rules),
        changed_by=", ".join(sorted(set(people))) if 0 < len(people) == len(causes) else None,
        changed_at=max(times) if 0 < len(times) == len(causes) else None,
        rules=rules,
    )


def missed_versions(
    branch: str,
    seen: Iterable[SeenRuleset],
    news: Sequence[RulesEdit],
    records: Sequence[SignedRecord],
) -> list[Control]:
    """For edits that a later one replaced before the rules were read. `news` is oldest first."""
    present = {one.ruleset.id: one.updated_at for one in seen}
    earlier = _rules_in(records[-1]) if records else None
    applied = present.keys() | {one.id for one in earlier.rulesets} if earlier else set()
    told = {getattr(one.body, "changed_at", None) for one in records}
    last = {(edit.ruleset, edit.pattern): edit for edit in news}
    unknown = Rules(unreadable=REPLACED)
    return [
        Control(
            control="rules",
            branch=branch,
            version=version_of(unknown),
            changed_by=edit.by,
            changed_at=edit.at,
            rules=unknown,
        )
        for edit in news
        if edit.ruleset in applied
        and (edit.ruleset or fnmatchcase(branch, edit.pattern or ""))
        and edit.at not in told
        and (
            edit is not last[edit.ruleset, edit.pattern]
            or _second(edit.at) < _second(present.get(edit.ruleset) or edit.at)
        )
    ]


def rules_of_a_landing(
    landed_at: datetime,
    present: Rules | None,
    read_at: datetime,
    edited: Iterable[datetime],
    before: SignedRecord | None,
) -> Rules:
    """`present` is None if they could not be read. `before` is the last record before it."""
    earlier = _rules_in(before)
    is_edited = any(_second(at) > _second(landed_at) for at in edited)
    if present and not is_edited and (read_at - landed_at <= PROMPTLY or present == earlier):
        return present
    if earlier and not earlier.unreadable:
        return earlier.model_copy(update={"unreadable": AS_LAST_SEEN})
    return Rules(unreadable=NOT_SEEN)


def _cause(
    branch: str,
    id: int | None,
    seen: SeenRuleset | None,
    edits: Sequence[RulesEdit],
    since: datetime | None,
) -> tuple[str | None, datetime | None]:
    if seen and seen.updated_at:
        # An old ruleset can come to apply, as when the default branch changes.
        if since and seen.updated_at < since - CLOCK_SKEW:
            return None, None
        edit = _edit_that_made(seen, edits)
        return edit.by if edit else None, seen.updated_at
    for edit in reversed(edits):
        fits = edit.ruleset == id and (id is not None or fnmatchcase(branch, edit.pattern or ""))
        if fits and since and _second(edit.at) >= _second(since) and not (seen and edit.deleted):
            return edit.by, edit.at
    return None, None


def _edit_that_made(seen: SeenRuleset, edits: Sequence[RulesEdit]) -> RulesEdit | None:
    """None if the webhook of its last edit never came: an older one's list may be out of date."""
    if seen.updated_at is None:
        return None
    its = (seen.ruleset.id, _second(seen.updated_at), False)
    return next((e for e in reversed(edits) if (e.ruleset, _second(e.at), e.deleted) == its), None)


def _rules_in(record: SignedRecord | None) -> Rules | None:
    return record.body.rules if record and isinstance(record.body, Control) else None


def _second(at: datetime) -> datetime:
    return at.replace(microsecond=0)
