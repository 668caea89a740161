"""Writing a decision's outputs, in order."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import assert_never

from forge.errors import Forbidden, NotFound
from handlers.check_runs import publish_check
from handlers.intake.recovery import ask_to_recover
from handlers.outputs import Outputs
from handlers.repository import Repository
from policies.model import outputs as o

DESCRIPTION = "description"


def write_outputs(repo: Repository, number: int, wanted: Iterable[o.AnyOutput]) -> None:
    written, github = Outputs(repo, number), repo.github
    for output in wanted:
        match output:
            case o.Post(where, key, body, version):
                written.comment(where, key, body, version)
            case o.Respond(where, act, answer):
                say = partial(written.notice, where, act, answer) if answer else lambda: None
                written.once(f"heard:{act}", say)
            case o.PublishCheck(head, report, reruns):
                publish_check(repo, number, head, report, reruns)
            case o.Describe(pull, body):
                written.once(DESCRIPTION, partial(github.edit_pull, pull, body=body), body)
            case o.RequestReviews(pull, occasion, names):
                written.request_reviews(pull, occasion, names)
            case o.SetLabel(issue, label, present):
                with suppress(NotFound, Forbidden):  # As for a comment, the work must go on.
                    (github.add_label if present else github.remove_label)(issue, label)
            case o.CloseIssue(issue):
                with suppress(NotFound, Forbidden):
                    github.close_issue(issue)
            case o.Recover(where, what, occasion):
                with repo.store.write() as db:
                    ask_to_recover(repo, db, where, what, occasion)
            case o.Wake(other):
                with repo.store.write() as db:
                    repo.wake_change(db, other)
            case _:
                assert_never(output)
