"""Judging each signed landing once, as `audit verify` will."""

from collections.abc import Sequence

from sqlalchemy import select, update

from forge.history import History
from handlers.audit.standing import standing_statement
from handlers.exceptions.raising import is_at_hand, raise_exception, writers
from handlers.line.hands import people
from handlers.repository import Repository
from ledger.audit import Evidence, Watched
from ledger.base_policies import latest_base
from policies.audit.judgement import CONTROL_PATHS, landing_faults
from policies.config.file import BasePolicy
from policies.evidence.records import Raised
from policies.evidence.signing import read_statement
from policies.evidence.statement import STATEMENT_FILE, Predicate

AT_ONCE = 200
# Reading the whole trunk ahead pays from about this many.
MANY = 20


def judge_landings(repo: Repository) -> None:
    history = None
    while batch := _unjudged(repo):
        if history is None:
            # A landing may have ended since the branches were listed.
            repo.look_again()
            if (trunk := repo.tip(repo.trunk)) is None:
                return
            history = History(repo.git, trunk)
            if len(batch) >= MANY:
                history.read_branch(trunk, CONTROL_PATHS)
        for evidence in batch:
            _judge(repo, history, evidence, among_many=len(batch) >= MANY)


def _unjudged(repo: Repository) -> Sequence[Evidence]:
    query = select(Evidence).filter_by(repo=repo.id, judged=False).order_by(Evidence.landing)
    with repo.store.read() as db:
        return db.scalars(query.limit(AT_ONCE)).all()


def _judge(repo: Repository, history: History, evidence: Evidence, *, among_many: bool) -> None:
    landing = read_statement(evidence.files[STATEMENT_FILE].encode(), None)
    change = landing.change
    # If its commit is gone, then taking that off the branch is the exception.
    is_known = is_at_hand(repo, landing.commit, change.policy_commit)
    found = _exception(repo, history, landing, evidence) if is_known else None
    tip = repo.tip(change.lands_on or repo.trunk)
    may_be_gone = among_many or not (tip and is_known and _has(repo, tip, landing.commit))
    with repo.store.write() as db:
        if found:
            raise_exception(repo, db, found, change.title)
        if may_be_gone:
            target = update(Watched).filter_by(repo=repo.id, lands_on=change.lands_on)
            db.execute(target.values(is_in_doubt=True))
        db.execute(update(Evidence).filter_by(landing=evidence.landing).values(judged=True))


def _has(repo: Repository, tip: str, commit: str) -> bool:
    return repo.git.since(commit, tip) is not None


def _exception(
    repo: Repository, history: History, landing: Predicate, evidence: Evidence
) -> Raised | None:
    change, faults = landing.change, landing_faults(history, landing, _bases(repo, landing))
    if not faults:
        return None
    hands = (*change.requested_by, *(change.pushed_by or ()), *(change.involved or ()))
    return Raised(
        cause="mismatch" if landing.outcome == "mismatch" else "merge",
        branch=change.lands_on or repo.trunk,
        on_trunk=change.on_trunk,
        commit=landing.commit,
        commits=landing.commits,
        pull=change.pull,
        statement=standing_statement(repo, evidence),
        by=landing.merged_by or (None if landing.outcome == "observed" else repo.bot),
        happened_at=landing.landed_at,
        faults=tuple(faults),
        involved=people((landing.merged_by, *hands, *writers(repo, landing.commits))),
    )


def _bases(repo: Repository, landing: Predicate) -> Sequence[BasePolicy]:
    with repo.store.read() as db:
        sha256 = landing.change.base_policy
        row = latest_base(db, sha256=sha256) if sha256 else None
    return [BasePolicy(row.content)] if row else []
