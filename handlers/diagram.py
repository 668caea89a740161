"""The job `diagram:REPO:N`. It reads only the store, so redrawing a stack costs one write each."""

from handlers.outputs import Outputs
from handlers.repository import Repository
from ledger.queries import stack_of
from ledger.work import Change
from policies.messages.stack import Member, diagram
from policies.model.records import ENDED


def draw_stack(repo: Repository, number: int) -> None:
    with repo.store.read() as db:
        row = db.get(Change, (repo.id, number))
        rows = stack_of(db, row) if row else []
    if row is None or row.pull is None or row.state in ENDED:
        return
    pulls = {member.number: member.pull for member in rows}
    members = [
        Member(m.pull or 0, m.title, pulls.get(m.parent or 0), m.state == "aborted") for m in rows
    ]
    outputs = Outputs(repo, number)
    if len(members) > 1 or outputs.has_comment(row.pull, "stack"):
        shape = repr([(member.pull, member.parent, member.closed) for member in members])
        shape += row.lands_on
        outputs.comment(
            row.pull, "stack", diagram(row.lands_on or repo.trunk, members, row.pull), version=shape
        )
