"""Events of checks: others' results, routed by head, and the buttons on our own."""

from sqlalchemy import select

from forge.parsers import Json, is_bot, login, parse_check_run
from handlers.branch_rules import forget_rules
from handlers.intake.effects import Effects
from ledger.flakes import CheckResult
from ledger.line import Candidate
from ledger.queries import changes_where, codes
from ledger.work import CheckHint
from policies.model.line import UNDER_WAY
from policies.rules.check_news import SUITE_ENDED
from policies.rules.checks import CODE_FAILURES
from policies.text.commands import COMMANDS


def on_check_run(effects: Effects, payload: Json) -> None:
    run = parse_check_run(payload["check_run"])
    if run.app_id != effects.repo.services.github.app_id:
        _hint(effects, run.head_sha, run.name, run.conclusion)
        _result(effects, run.head_sha, run.suite_id or 0, run.name, run.conclusion)
    elif payload["action"] == "rerequested":
        _rerun(effects, payload, run.head_sha)
    elif payload["action"] == "requested_action" and run.external_id.isdecimal():
        _press(effects, payload, int(run.external_id), run.id, run.head_sha)


def on_check_suite(effects: Effects, payload: Json) -> None:
    suite = payload["check_suite"]
    ours = suite["app"]["id"] == effects.repo.services.github.app_id
    if ours and payload["action"] == "rerequested":
        _rerun(effects, payload, suite["head_sha"])
    elif not ours and payload["action"] == "completed":
        _hint(effects, suite["head_sha"], SUITE_ENDED, suite["conclusion"])


def on_status(effects: Effects, payload: Json) -> None:
    state = payload["state"]
    _hint(effects, payload["sha"], payload["context"], None if state == "pending" else state)
    _result(effects, payload["sha"], 0, payload["context"], state)


def on_deployment_status(effects: Effects, payload: Json) -> None:
    repo, commit = effects.repo, payload["deployment"]["sha"]
    with repo.store.read() as db:
        rows = changes_where(db, repo.id, head=commit)
        tested = select(Candidate.number).filter_by(repo=repo.id, commit=commit)
        effects.numbers.update(db.scalars(tested.where(Candidate.state.in_(UNDER_WAY))))
    waiting = (row for row in rows if row.is_node or codes(row) & {"undeployed", "checks-pending"})
    effects.numbers.update(row.number for row in waiting)


def _hint(effects: Effects, head: str, name: str, conclusion: str | None) -> None:
    state = {None: "running", "success": "passed"}.get(conclusion, "failed")
    effects.hints.append(CheckHint(repo=effects.repo.id, head=head, name=name.lower(), state=state))


def _result(effects: Effects, head: str, suite: int, name: str, conclusion: str | None) -> None:
    if conclusion == "success" or conclusion in CODE_FAILURES:
        passed = conclusion == "success"
        effects.results.append(CheckResult(effects.repo.id, head, suite, name, passed))


def _rerun(effects: Effects, payload: Json, head: str) -> None:
    forget_rules(effects.repo)
    with effects.repo.store.read() as db:
        rows = changes_where(db, effects.repo.id, head=head)
    for row in rows:
        key = f"rerun:{row.number}:{effects.received_at.isoformat()}"
        effects.act("rerun", key, login(payload["sender"]), number=row.number)
        effects.numbers.add(row.number)


def _press(effects: Effects, payload: Json, number: int, check: int, head: str) -> None:
    name, actor = payload["requested_action"]["identifier"], login(payload["sender"]).lower()
    if name in COMMANDS and not is_bot(payload["sender"]):
        counts = effects.repo.permission(actor).can_write
        key = f"button:{check}:{name}:{effects.received_at.isoformat()}"
        # A button belongs to one commit, so it releases no other.
        argument = head if name == "ci" else ""
        effects.act(
            "command", key, actor, number=number, name=name, argument=argument, counts=counts
        )
        effects.numbers.add(number)
