"""GitHub's rules for a target, in the form that the audit branch may show."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Select, select

from forge.errors import Forbidden, NotFound, Unprocessable
from handlers.audit.details import if_readable
from handlers.audit.keys import digest_key
from handlers.branch_rules import rules_of
from handlers.repository import Repository
from ledger.audit import KeptRecord
from ledger.base import now
from ledger.queries import ANY_BRANCH
from ledger.work import Act
from policies.evidence.controls import Rules
from policies.evidence.records import SignedRecord
from policies.evidence.rule_versions import (
    RulesEdit,
    SeenRuleset,
    rules_from,
    rules_of_a_landing,
    without_bypass_lists,
)
from policies.evidence.signing import read_record

RULES = "rules:"


@dataclass(frozen=True)
class RulesRead:
    rules: Rules
    seen: tuple[SeenRuleset, ...] = ()


def read_rules(repo: Repository, branch: str, edits: list[RulesEdit]) -> RulesRead:
    """A refusal makes them unreadable. Any other failure is raised."""
    kept = rules_of(repo, branch)
    if kept.error:
        return RulesRead(Rules(unreadable=kept.error))
    try:
        rules = rules_from(kept.rulesets, edits)
    except (Forbidden, NotFound, Unprocessable) as refusal:
        return RulesRead(Rules(unreadable=str(refusal)))
    if any(one.bypass is not None for one in rules.rulesets) and not kept.settings.private:
        rules = without_bypass_lists(rules, digest_key(repo))
    return RulesRead(rules, kept.rulesets)


def rules_at(repo: Repository, branch: str, landed_at: datetime) -> Rules:
    edits, present = edits_heard(repo), None
    edited = [edit.at for edit in edits]
    with if_readable(repo, "GitHub's rules"):
        read = read_rules(repo, branch, edits)
        present = None if read.rules.unreadable else read.rules
        edited += [one.updated_at for one in read.seen if one.updated_at]
    before = _record_before(repo, branch, landed_at)
    return rules_of_a_landing(landed_at, present, now(), edited, before)


def edits_heard(repo: Repository, *only: ColumnElement[bool]) -> list[RulesEdit]:
    """Oldest first."""
    with repo.store.read() as db:
        acts = db.scalars(edits_query(repo).where(*only).order_by(Act.at, Act.id))
        return [RulesEdit(by=act.actor, at=act.at, **act.data) for act in acts]


def edits_query(repo: Repository) -> Select[Act]:
    return select(Act).filter_by(repo=repo.id, branch=ANY_BRANCH, kind="rules")


def rules_records(repo: Repository, branch: str) -> Iterator[SignedRecord]:
    """Newest first."""
    query = select(KeptRecord.signed).filter_by(repo=repo.id, subject=RULES + branch)
    with repo.store.read() as db:
        newest_first = db.scalars(query.order_by(KeptRecord.id.desc())).all()
    return (read_record(signed.encode(), None) for signed in newest_first)


def _record_before(repo: Repository, branch: str, when: datetime) -> SignedRecord | None:
    records = rules_records(repo, branch)
    # GitHub's times are whole seconds.
    return next((one for one in records if one.signed_at.replace(microsecond=0) <= when), None)
