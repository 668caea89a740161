"""Collecting what the store and git know of one landing."""

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from forge.git import MissingObject
from forge.mirror import Mirror
from handlers.audit.details import with_details
from handlers.audit.keys import journal_head
from handlers.audit.records import APP_VERSION
from handlers.audit.rules import rules_at
from handlers.repository import Repository
from ledger.base import now
from ledger.base_policies import BaseVersion, latest_base
from ledger.line import Landing
from ledger.plans import PlanApproval, PlanVersion
from ledger.work import Attempt, Context, Run
from policies.config import POLICY_PATH, Policy
from policies.config.file import policy_file
from policies.evidence.change_types import change_type
from policies.evidence.facts import LandingFacts
from policies.evidence.secrecy import without_commands, without_the_base
from policies.evidence.statement import (
    AttemptEvidence,
    CommandEvidence,
    PlanEvidence,
    Predicate,
    RunEvidence,
)
from policies.runs.requests import RunResult
from policies.runs.verdicts import read_verdict

# What else was run on a node's work, by purpose.
TRIALS = ("red", "red-base", "try", "inspect", "document", "lock")


def gather(repo: Repository, landing: Landing, commit: str) -> Predicate:
    change = LandingFacts.model_validate(landing.facts)
    repo.git.fetch(commit, change.policy_commit)
    with repo.store.read() as db:
        query = select(Run).filter_by(repo=repo.id, node=change.node, state="done").order_by(Run.id)
        rows = db.scalars(query.options(defer(Run.request), defer(Run.live_output)))
        runs = {row.id: _run(row) for row in rows}
        of_node = select(Attempt).filter_by(repo=repo.id, node=change.node).order_by(Attempt.id)
        attempts = db.scalars(of_node).all()
        plans = _plans(db, repo.id, change.node)
        head = journal_head(db)
    builders = {(run.issue, run.attempt): run for run in runs.values() if run.purpose == "build"}
    policy = repo.git.entry(change.policy_commit, POLICY_PATH)
    commits = _landed_commits(repo.git, landing, commit, change.base)
    landed_at = landing.created_at if landing.state == "observed" else landing.ended_at or now()
    found = Predicate.model_validate(
        {
            "outcome": landing.state,
            "method": landing.method,
            "merged_by": landing.merged_by,
            "landed_at": landed_at,
            "signed_at": now(),
            "app_version": APP_VERSION,
            "repository_id": repo.id,
            "rules": rules_at(repo, change.branch or repo.trunk, landed_at),
            "commits": commits,
            "tree": repo.git.tree(commit),
            "tested_tree": landing.tree,
            "as_judged": landing.state != "observed" or _carries(repo.git, change, commits),
            "policy_blob": policy.blob if policy else None,
            "change": with_details(repo, change, commit if landing.route == "queue" else None),
            "tests": [runs[run] for run in change.test_runs if run in runs],
            "verdicts": [runs[run] for run in change.verifier_runs if run in runs],
            "trials": [run for run in runs.values() if run.purpose in TRIALS],
            "attempts": [
                AttemptEvidence(
                    issue=attempt.issue,
                    number=attempt.number,
                    state=attempt.state,
                    why=attempt.why,
                    context=attempt.context,
                    builder=builders.get((attempt.issue, attempt.number)),
                    verifier=runs.get(attempt.verifier_run or 0),
                    paths=_published_paths(repo, attempt),
                )
                for attempt in attempts
            ],
            "plans": plans,
            "journal": head,
            "files": {},
        }
    )
    return _with_its_base(repo, found.model_copy(update={"change_type": change_type(found)}))


def documents(repo: Repository, landing: Predicate) -> dict[str, str]:
    """Every version of what the node was told and what it planned, by file name."""
    node = landing.change.node
    with repo.store.read() as db:
        contexts = db.scalars(select(Context).filter_by(repo=repo.id, node=node))
        plans = db.scalars(select(PlanVersion).filter_by(repo=repo.id, node=node))
        found = {
            **{f"context-{context.version}.txt": context.text for context in contexts},
            **{f"plan-{plan.version}.md": plan.comment for plan in plans},
        }
    secret = None if landing.base_policy else _base_of(repo, landing)
    return {name: without_commands(text, _policy(secret)) for name, text in found.items()}


def _with_its_base(repo: Repository, landing: Predicate) -> Predicate:
    row = _base_of(repo, landing)
    if row is None or row.content is None:
        return landing
    if row.is_private and not repo.github.info().private:
        return without_the_base(landing, _policy(row))
    return landing.model_copy(update={"base_policy": row.content.decode(errors="replace")})


def _base_of(repo: Repository, landing: Predicate) -> BaseVersion | None:
    with repo.store.read() as db:
        sha256 = landing.change.base_policy
        return latest_base(db, sha256=sha256) if sha256 else None


def _policy(row: BaseVersion | None) -> Policy:
    return policy_file(row.content if row else None).policy or Policy()


def _plans(db: Session, repo: int, node: int | None) -> list[PlanEvidence]:
    approvals = db.scalars(select(PlanApproval).filter_by(repo=repo, node=node))
    by = {approval.version: approval.by for approval in approvals}
    query = select(PlanVersion).filter_by(repo=repo, node=node).order_by(PlanVersion.version)
    return [
        PlanEvidence(
            version=p.version, evidence_hash=p.evidence_hash, approved_by=by.get(p.version)
        )
        for p in db.scalars(query)
    ]


def _run(row: Run) -> RunEvidence:
    result = RunResult.model_validate(row.result)
    verdict = read_verdict(result) if row.role in ("verifier", "inspector", "tester") else None
    return RunEvidence(
        id=row.id,
        purpose=row.purpose,
        issue=row.issue,
        attempt=row.attempt,
        outcome=result.outcome,
        tree=result.tree,
        image=result.image,
        policy=result.policy,
        agent=result.agent,
        model=result.model,
        tokens=row.tokens,
        commands=tuple(
            CommandEvidence(command=ran.command, exit_code=ran.exit_code) for ran in result.commands
        ),
        verdict=verdict.outcome if verdict else None,
        # What was said on the Verifier's network stays in the store.
        reason=verdict.reason if verdict and row.role != "inspector" else "",
        screenshots=tuple(one.sha256 for one in result.screenshots),
    )


def _published_paths(repo: Repository, attempt: Attempt) -> tuple[str, ...]:
    if not attempt.published or not attempt.commit:
        return ()
    try:
        repo.need(attempt.start, attempt.commit)
    except MissingObject:
        return ()
    return tuple(change.path for change in repo.git.changes(attempt.start, attempt.commit))


def _carries(git: Mirror, change: LandingFacts, commits: list[str]) -> bool:
    try:
        git.fetch(change.base, change.head)
    except MissingObject:
        return False
    return git.carries(change.base, change.head, git.commit(commits[-1]).parents[0], commits[0])


def _landed_commits(git: Mirror, landing: Landing, commit: str, base: str) -> list[str]:
    """Only a rebase adds several commits. A push that slipped in below must not pass for one."""
    if landing.method in {"merge", "squash"}:
        return [commit]
    try:
        git.fetch(landing.head, base)
    except MissingObject:
        return [commit]
    originals = git.first_parents(landing.head, [base])
    # A rebase keeps messages, authors and their order, and may drop commits.
    unmatched = iter([(c.message.strip(), c.author) for c in originals if len(c.parents) == 1])
    landed, current = [], git.commit(commit)
    while len(current.parents) == 1 and (current.message.strip(), current.author) in unmatched:
        landed.append(current.sha)
        current = git.commit(current.parents[0])
        if current.sha in {base, landing.trunk if landing.method == "rebase" else base}:
            break
    return landed or [commit]
