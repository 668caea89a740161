"""Opening a backport or a revert exactly once: it is recorded first, and then looked for."""

from contextlib import suppress

from forge.errors import Forbidden, NotFound, Unprocessable
from forge.mirror import PushRefused, StaleTip
from handlers.outputs import own_issue
from handlers.pushes import make_commit, push_branch
from handlers.repository import Repository
from ledger.line import Port
from policies.issues.briefs import BUILD_LABEL
from policies.model.outputs import digest
from policies.model.steps import NewCommit, OpenPort, Refusal, Taken


def open_port(repo: Repository, step: OpenPort) -> Taken:
    port = step.port
    with repo.store.write() as db:
        was_intended = db.get(Port, (repo.id, port.act)) is not None
        row = db.merge(Port(repo=repo.id, **vars(port)))
    try:
        if step.commit:
            row.opened = _open_pull(repo, step, step.commit, was_intended)
        else:
            row.opened = _open_issue(repo, step, was_intended)
    except (Forbidden, NotFound, Unprocessable, PushRefused, StaleTip) as error:
        if step.commit and (tip := repo.git.branches().get(port.branch or "")):
            with suppress(PushRefused, StaleTip):
                push_branch(repo, port.branch or "", None, tip)
        return Taken(Refusal("rule", str(error)))
    data = {"kind": port.kind, "target": port.target, "opened": row.opened, "barred": port.barred}
    with repo.store.write() as db:
        db.merge(row)
        repo.record(db, "port_opened", data, actor=port.by, pull=port.original)
        repo.wake_change(db, row.opened)
    return Taken()


def _open_pull(repo: Repository, step: OpenPort, commit: NewCommit, was_intended: bool) -> int:
    port, branch = step.port, step.port.branch or ""
    if was_intended and (found := repo.github.pulls("all", head=branch)):
        return found[0].number
    if branch not in repo.branches:
        push_branch(repo, branch, make_commit(repo, commit, [step.onto], port.target), None)
    return repo.github.create_pull(branch, port.target, port.title, port.body).number


def _open_issue(repo: Repository, step: OpenPort, was_intended: bool) -> int:
    port = step.port
    # First in the body, where no text of the patch's can stand.
    mark = f"<!-- foureyes port {digest(port.act)[:16]} -->"
    found = own_issue(repo, port.at, lambda i: i.body.startswith(mark)) if was_intended else None
    body = f"{mark}\n\n{port.body}"
    return (found or repo.github.create_issue(port.title, body, [BUILD_LABEL])).number
