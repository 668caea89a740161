"""Deleting the App's branches once they have served.

That closes what still targets one, so it comes last.
"""

from contextlib import suppress

from sqlalchemy import delete, select

from forge.mirror import PushRefused, StaleTip
from handlers.pushes import push_branch
from handlers.repository import Repository
from ledger.line import Landing, Port
from ledger.queries import changes_where
from ledger.work import Change, Head, Output
from policies.model.records import ENDED
from policies.model.steps import PushForCi
from policies.rules.branches import branch_for_ci


def tidy(repo: Repository) -> None:
    query = select(Landing).filter_by(repo=repo.id, tidied=False).where(Landing.state != "intended")
    with repo.store.read() as db:
        landings = list(db.scalars(query))
    for landing in landings:
        if _is_tidy(repo, landing):
            landing.tidied = True
            with repo.store.write() as db:
                db.merge(landing)
    _delete_branches_for_ci(repo)


def _delete_branches_for_ci(repo: Repository) -> None:
    query = select(Output, Change).where(
        Output.repo == repo.id, Output.key.startswith(PushForCi.KEY)
    )
    query = query.join(Change, (Change.repo == Output.repo) & (Change.number == Output.number))
    with repo.store.read() as db:
        made = db.execute(query).all()
    for output, change in made:
        head = output.key.removeprefix(PushForCi.KEY)
        if change.head == head and change.state not in ENDED:
            continue
        repo.look_again()
        with suppress(StaleTip, PushRefused):
            if tip := repo.branches.get(branch_for_ci(head)):
                push_branch(repo, branch_for_ci(head), None, tip)
        with repo.store.write() as db:
            db.execute(delete(Output).filter_by(repo=repo.id, number=change.number, key=output.key))


def _is_tidy(repo: Repository, landing: Landing) -> bool:
    with repo.store.read() as db:
        change = db.get_one(Change, (repo.id, landing.number))
        children = changes_where(db, repo.id, target=change.branch) if change.branch else []
        first = db.scalar(
            select(Head.origin)
            .filter_by(repo=repo.id, number=change.number)
            .where(Head.origin != "shown")
            .order_by(Head.id)
            .limit(1)
        )
        port = db.scalar(select(Port.act).filter_by(repo=repo.id, opened=change.number))
    if change.state != "landed":
        return False
    # A person's branch is deleted by GitHub's own setting, or not at all.
    if change.branch is None or (first != "built" and port is None):
        return True
    return all(child.state in ENDED for child in children) and _delete(repo, change.branch, landing)


def _delete(repo: Repository, branch: str, landing: Landing) -> bool:
    repo.look_again()
    if repo.branches.get(branch) != landing.head:
        return True
    users = [*repo.github.pulls(base=branch), *repo.github.pulls(head=branch)]
    with repo.store.write() as db:
        for pull in users:
            repo.wake_change(db, pull.number)
        if not users:
            data = {"why": "delete", "branch": branch, "from": landing.head}
            repo.record(db, "push_intended", data, pull=landing.pull)
    if not users:
        # A branch that has moved on, or is protected, stays.
        with suppress(StaleTip, PushRefused):
            push_branch(repo, branch, None, landing.head)
    return all(pull.base_ref != branch for pull in users)
