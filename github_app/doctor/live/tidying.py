"""Closing what rehearsals opened, and deleting their branches. The evidence stays."""

import time
from collections.abc import Callable

from sqlalchemy import select

from forge.errors import GitHubError
from forge.git import GitError
from github_app.doctor.live.nodes import change_of, is_own_branch, issues_made
from github_app.doctor.live.waiting import poll
from handlers.pushes import push_branch
from handlers.repository import Repository
from ledger.line import Candidate

SECONDS = 90
# The App restores a branch if a pull request into it was closed within the second of its deletion.
GAP_SECONDS = 2


def tidy(repo: Repository, app_is_running: Callable[[], bool]) -> list[str]:
    """What is left. Issues go first, or the App would go on and open what has just been closed."""

    def close_issues() -> list[str]:
        issues = issues_made(repo)
        for issue in issues:
            if issue.state == "open":
                repo.github.close_issue(issue.number, "not_planned")
        changes = filter(None, (change_of(repo, issue.number) for issue in issues))
        busy = [f"#{one.number}" for one in changes if one.state not in ("landed", "aborted")]
        with repo.store.read() as db:
            busy += map(str, db.scalars(select(Candidate.id).filter_by(repo=repo.id, is_open=True)))
        return busy if app_is_running() else []

    def remove_the_rest() -> list[str]:
        issues = issues_made(repo)
        pulls = [
            pull.number
            for pull in repo.github.pulls()
            if pull.author.lower() == repo.bot and is_own_branch(pull.head_ref, issues)
        ]
        repo.look_again()
        branches = {name: sha for name, sha in repo.branches.items() if is_own_branch(name, issues)}
        for number in pulls:
            repo.github.edit_pull(number, state="closed")
        if pulls:
            time.sleep(GAP_SECONDS)
        for name, sha in branches.items():
            push_branch(repo, name, None, sha)
        still_open = [issue.number for issue in issues if issue.state == "open"]
        for number in still_open:
            repo.github.close_issue(number, "not_planned")
        return [*(f"#{number}" for number in (*still_open, *pulls)), *branches]

    def despite_refusals(step: Callable[[], list[str]]) -> list[str]:
        def attempt() -> list[str]:
            try:
                return step()
            except (GitHubError, GitError) as error:  # The App may be deleting the same branch.
                return [str(error)]

        return list(poll(attempt, SECONDS))

    despite_refusals(close_issues)
    return despite_refusals(remove_the_rest)
