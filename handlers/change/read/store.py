"""Answers to what a decision asks of the store."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from handlers.change.read.records import frozen, read_heads, read_runs
from handlers.repository import Repository
from ledger import journal
from ledger.line import Candidate, Landing, Port
from ledger.plans import PlanApproval, PlannedIssue, PlanVersion
from ledger.queries import (
    ancestors,
    change_for,
    changes_where,
    descendants,
    freeze_in_force,
)
from ledger.work import Change, Run
from policies.landing.dependencies import LOCK
from policies.model import questions as q
from policies.model.github import Pull
from policies.model.line import CandidateRecord, PortRecord
from policies.model.records import (
    ChangeRecord,
    LandingRecord,
    PlanApprovalRecord,
    PlannedIssueRecord,
    VersionRecord,
)
from policies.rules.marker import Cause
from policies.runs.requests import RunRequest

OTHER_CI_FOUND = "other_ci_found"
RECENT_PUSHES = 200


def ask_store(repo: Repository, question: q.Question[object]) -> object:
    if isinstance(question, q.ChildHeads):
        return _child_heads(repo, question)
    with repo.store.read() as db:
        return _ask(db, repo.id, question)


def _ask(db: Session, repo: int, question: q.Question[object]) -> object:
    match question:
        case q.ChangeFor(number):
            row = change_for(db, repo, number)
            return row and frozen(ChangeRecord, row)
        case q.ChangesFrom(branch):
            return _changes(changes_where(db, repo, branch=branch))
        case q.Lineage(number):
            return _changes(ancestors(db, repo, number))
        case q.Descendants(number):
            return _changes(descendants(db, repo, number))
        case q.HeadsOf(number):
            return read_heads(db, repo, number)
        case q.LandingsOf(pull):
            query = select(Landing).filter_by(repo=repo, pull=pull).order_by(Landing.id)
            return [frozen(LandingRecord, row) for row in db.scalars(query)]
        case q.LandedBy(commit):
            return db.scalar(select(Landing.number).filter_by(repo=repo, commit=commit).limit(1))
        case q.CandidatesOf(lands_on, tree, number):
            tries = select(Candidate).filter_by(repo=repo, lands_on=lands_on)
            tries = tries.where((Candidate.tree == tree) | (Candidate.number == number))
            tries = tries.where(Candidate.state.in_(("passed", "failed"))).order_by(Candidate.id)
            return [frozen(CandidateRecord, row) for row in db.scalars(tries)]
        case q.FreezeInForce(when):
            return freeze_in_force(db, repo, when)
        case q.PortsOf(original):
            ports = select(Port).filter_by(repo=repo, original=original)
            return [frozen(PortRecord, row) for row in db.scalars(ports)]
        case q.PortAt(where):
            at = {"branch": where} if isinstance(where, str) else {"opened": where, "branch": None}
            port = db.scalar(select(Port).filter_by(repo=repo, **at))
            return port and frozen(PortRecord, port)
        case q.RequestOf(run):
            return RunRequest.model_validate(db.get_one(Run, run).request)
        case q.LocksOf(node):
            return list(read_runs(db, repo, node, purpose=LOCK))
        case q.OtherCiOnRecord():
            found = _journalled(db, repo, OTHER_CI_FOUND, 1)
            return {Cause(*cause) for data in found for cause in data["causes"]}
        case q.LastMarkedPush():
            pushes = _journalled(db, repo, "push_intended", RECENT_PUSHES)
            return next((push["to"] for push in pushes if push.get("released") is False), None)
        case q.PlansOf(node):
            return _plans(db, repo, node)
        case q.PlannedAs(number):
            issue = db.scalar(select(PlannedIssue).filter_by(repo=repo, number=number))
            approval = issue and db.get_one(PlanApproval, (repo, issue.node, issue.version))
            return issue and (
                frozen(PlannedIssueRecord, issue),
                frozen(PlanApprovalRecord, approval),
            )
    raise TypeError(f"Nothing reads {question}.")


def _changes(rows: list[Change]) -> list[ChangeRecord]:
    return [frozen(ChangeRecord, row) for row in rows]


def _child_heads(repo: Repository, question: q.ChildHeads) -> tuple[bool, list[tuple[Pull, str]]]:
    with repo.store.read() as db:
        in_flight = any(
            child.pushing for child in changes_where(db, repo.id, parent=question.number)
        )
    children = [pull for pull in repo.github.pulls(base=question.branch) if not pull.is_fork]
    tips = repo.git.branches() if children else {}
    return in_flight, [(pull, tips[pull.head_ref]) for pull in children if pull.head_ref in tips]


def _journalled(db: Session, repo: int, kind: str, limit: int) -> list[dict[str, Any]]:
    entries = journal.entries(db, journal.Scope(repo), kinds=[kind], limit=limit, newest_first=True)
    return [journal.expand(db, entry) for entry in entries]


def _plans(db: Session, repo: int, node: int) -> q.Plans:
    versions = (
        select(PlanVersion).filter_by(repo=repo, node=node).order_by(PlanVersion.version.desc())
    )
    latest = db.scalar(versions.limit(1))
    if latest is None:
        return q.Plans(None, None, (), ())
    approval = db.get(PlanApproval, (repo, node, latest.version))
    issues = select(PlannedIssue).filter_by(repo=repo, node=node)
    of_latest = issues.filter_by(version=latest.version).order_by(PlannedIssue.position)
    its_change = (Change.repo == PlannedIssue.repo) & (Change.number == PlannedIssue.number)
    live = issues.join(Change, its_change).where(Change.state != "aborted")
    return q.Plans(
        frozen(VersionRecord, latest),
        frozen(PlanApprovalRecord, approval) if approval else None,
        tuple(frozen(PlannedIssueRecord, row) for row in db.scalars(of_latest)),
        tuple(row.title for row in db.scalars(live)),
    )
