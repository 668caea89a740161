"""What a statement says beyond the inputs of the decision. What cannot be read is left out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import structlog

from forge.errors import GitHubError
from forge.git import GitError
from handlers.change.read.github import checks_on
from handlers.repository import Repository
from policies.evidence.facts import ApprovalFact, CheckFact, LandingFacts
from policies.landing.merge import check_fact
from policies.model.github import CheckRun, Status
from policies.reports import OWN_CHECKS
from policies.rules.checks import judge_checks
from policies.rules.requirements import Requirement

log = structlog.get_logger()


@contextmanager
def if_readable(repo: Repository, what: str) -> Iterator[None]:
    """No landing and no statement waits for what is read inside this."""
    try:
        yield
    except (GitHubError, GitError) as error:
        log.warning("fact_not_read", repo=repo.id, what=what, reason=str(error))


def with_details(repo: Repository, change: LandingFacts, queued_as: str | None) -> LandingFacts:
    """`queued_as` is the commit that landed, if GitHub's queue made it."""
    checks = [*change.checks, *(_in_the_queue(repo, change, queued_as) if queued_as else ())]
    runs, statuses = cache(repo.github.check_runs), cache(repo.github.every_status)
    with if_readable(repo, "re-runs"):
        for at, check in enumerate(checks):
            if check.commit and check.reruns is None:
                checks[at] = check.model_copy(update={"reruns": _reruns(check, runs, statuses)})
    approvals = tuple(_named(repo, approval) for approval in change.approvals)
    return change.model_copy(update={"checks": tuple(checks), "approvals": approvals})


def _named(repo: Repository, approval: ApprovalFact) -> ApprovalFact:
    """A review comes with its author's number and name. A command does not."""
    if approval.id is None and approval.at is not None:
        with if_readable(repo, "an approver's profile"):
            return approval.model_copy(update=dict(repo.github.profile(approval.login)))
    return approval


def _in_the_queue(repo: Repository, change: LandingFacts, commit: str) -> list[CheckFact]:
    """The decision to enqueue saw only the head's checks. The queue ran its own after that."""
    names = [check.name for check in change.checks if check.name not in OWN_CHECKS]
    with if_readable(repo, "the queue's checks"):
        reported = checks_on(repo, commit) if names else []
        # The same commit is then pushed to the target, which starts other runs.
        queued = [one for one in reported if one.event in ("merge_group", None)]
        checks = judge_checks(map(Requirement, names), queued)
        return [check_fact(check) for check in checks if check.proof]
    return []


def _reruns(
    check: CheckFact,
    runs_on: Callable[[str], Sequence[CheckRun]],
    statuses_on: Callable[[str], Sequence[Status]],
) -> int | None:
    """GraphQL's list of checks may leave out those that were run again, and REST's does not."""
    if check.run is None:
        results = sum(
            one.context.casefold() == check.name.casefold() and one.state != "pending"
            for one in statuses_on(check.commit or "")
            if check.finished_at and one.created_at <= check.finished_at
        )
        return results - 1 if results else None
    runs = runs_on(check.commit or "")
    for last in (one for one in runs if one.id == check.run):
        its = (last.suite_id, last.name)
        return sum((one.suite_id, one.name) == its and one.id < last.id for one in runs)
    return None
