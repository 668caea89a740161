"""Opening, retargeting, reopening and updating a change's pull request."""

from forge.errors import Forbidden, Unprocessable
from handlers.change.apply.branch import restore
from handlers.change.apply.state import Writer
from handlers.outputs import Outputs
from policies.model.outputs import DESCRIPTION
from policies.model.steps import OpenPull, Refusal, ReopenPull, Retarget, Taken, UpdateFork


def open_pull(writer: Writer, step: OpenPull) -> Taken:
    repo, change = writer.repo, writer.change
    try:
        pull = repo.github.create_pull(change.branch or "", step.target, step.title, step.body)
    except Unprocessable as refusal:
        return Taken(Refusal("rule", refusal.message))
    Outputs(repo, change.number).once(DESCRIPTION, lambda: None, step.body)
    writer = writer.changing(pull=pull.number)
    with repo.store.write() as db:
        writer.journal(db, "pull_opened", {"head": change.head, "target": pull.base_ref})
        writer.save(db)
    return Taken(pull=pull)


def retarget(writer: Writer, step: Retarget) -> Taken:
    try:
        pull = writer.repo.github.edit_pull(writer.change.pull or 0, base=step.new)
    except Unprocessable as refusal:
        return Taken(Refusal("rule", refusal.message))
    with writer.repo.store.write() as db:
        writer.journal(db, "retargeted", {"from": step.old, "to": step.new})
        # Its parent is no longer to be found by its target, and GitHub's news of this is an echo.
        writer.changing(target=step.new).save(db)
    return Taken(pull=pull)


def reopen(writer: Writer, step: ReopenPull) -> Taken:
    github, number = writer.repo.github, writer.change.pull or 0
    taken = restore(writer, step.restore) if step.restore else Taken()
    if taken.refusal:
        return taken
    pull = None
    try:
        pull = github.edit_pull(number, state="open")
        pull = github.edit_pull(number, base=step.target) if step.target else pull
    except Unprocessable as refusal:
        return Taken(Refusal("rule", refusal.message), pull, taken.tips)
    return Taken(None, pull, taken.tips)


def update_fork(writer: Writer, step: UpdateFork) -> Taken:
    repo, change = writer.repo, writer.change

    def update() -> None:
        with repo.store.write() as db:
            writer.journal(
                db, "push_intended", {"why": "fork", "from": step.head, "base": step.onto}
            )
        repo.github.update_branch(change.pull or 0, step.head)

    try:
        Outputs(repo, change.number).once(step.KEY, update, step.version)
    except (Forbidden, Unprocessable) as refusal:
        return Taken(Refusal("rule", refusal.message))
    return Taken()
