"""Events of pull requests, and of the rules and the queue that they pass through."""

from forge.parsers import Json, login, parse_pull
from handlers.intake.effects import Effects
from handlers.intake.labels import on_label
from handlers.intake.pushes import record_push, repeats_a_push
from ledger.queries import change_for
from policies.model.github import Pull
from policies.rules.branches import queued_pull

_NEWS = {
    *("opened", "reopened", "closed", "synchronize", "edited"),
    *("ready_for_review", "converted_to_draft", "stacked", "unstacked", "dequeued"),
}


def on_pull(effects: Effects, payload: Json) -> None:
    pull, action = parse_pull(payload["pull_request"]), payload["action"]
    if on_label(effects, payload, pull.number, None) or action not in _NEWS:
        return
    # Pushes to a fork come to us only in this form.
    if pull.is_fork and action in ("opened", "reopened"):
        record_push(effects, payload, None, pull.head_sha, number=pull.number)
    elif pull.is_fork and action == "synchronize":
        record_push(effects, payload, payload["before"], payload["after"], number=pull.number)
    elif action == "dequeued":
        key = f"dequeued:{pull.number}:{pull.head_sha}:{pull.updated_at.isoformat()}"
        reason = str(payload.get("reason") or "")
        effects.act("dequeued", key, login(payload["sender"]), number=pull.number, reason=reason)
        effects.line_concerned = True
    if not (_is_echo(effects, payload, pull) or repeats_a_push(effects, payload, pull)):
        effects.numbers.add(pull.number)


def on_merge_group(effects: Effects, payload: Json) -> None:
    group = payload["merge_group"]
    head, branch = group["head_sha"], group["head_ref"].removeprefix("refs/heads/")
    number = queued_pull(branch)
    if number and payload["action"] == "checks_requested":
        effects.act(
            "merge_group",
            f"group:{head}",
            login(payload["sender"]),
            number=number,
            head=head,
            base=group["base_sha"],
            branch_name=branch,
        )
        effects.numbers.add(number)


def _is_echo(effects: Effects, payload: Json, pull: Pull) -> bool:
    """Of what the App did itself. GitHub also acts in the App's name, as when it restacks."""
    if login(payload["sender"]).lower() != effects.repo.bot or payload["action"] == "closed":
        return False
    if payload["action"] == "opened":
        return True
    with effects.repo.store.read() as db:
        row = change_for(db, effects.repo.id, pull.number)
    if row is None:
        return False
    if payload["action"] == "synchronize":
        return payload["after"] in (row.head, row.pushing)
    return payload["action"] == "edited" and pull.base_ref == row.target
