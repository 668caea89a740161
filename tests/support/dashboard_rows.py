"""Rows for states that real runs reach only slowly, or never: `words` goes into every text."""

from datetime import timedelta
from uuid import uuid4

from ledger import journal
from ledger.audit import AuditException
from ledger.base import now
from ledger.endings import note_ending
from ledger.flakes import CheckFailure
from ledger.line import Candidate, Landing, Line
from ledger.plans import PlanApproval, PlanVersion
from ledger.work import Act, Attempt, Change, Context, Run
from policies.config.budget import narrow
from policies.evidence.facts import ApprovalFact, CheckFact, IssueFact, LandingFacts, ProtectedFact
from policies.issues.plan import Evidence, Oracle, Piece, Plan, Unknown
from policies.model.line import Place
from policies.model.waits import Wait
from policies.runs.requests import CommandResult, RunRequest, RunResult
from sandbox.gateway.wire.transcript import Exchange
from sandbox.gateway.wire.usage import Usage

COMMIT = "c0ffee" + "1" * 34
EPOCH = "1|0"


def add(db, row):
    db.add(row)
    db.flush()
    return row


def add_change(db, repo, number, words="A change", **columns):
    facts = LandingFacts(
        repository="acme/any",
        pull=number + 1,
        node=number,
        title=words,
        requested_by=(words,),
        head=COMMIT,
        base=COMMIT,
        policy_commit=COMMIT,
        policy=None,
        radius=(words,),
        issues=(IssueFact(number=number, title=words, text=words, radius=(words,), attempts=1),),
        approvals=(ApprovalFact(login=words, commit=COMMIT, base=COMMIT),),
        protected=(ProtectedFact(paths=(words,), needed=1, approved_by=()),),
        checks=(CheckFact(name=words, state="passed"),),
    )
    usual = {
        "is_node": True,
        "title": words,
        "pull": number + 1,
        "branch": words,
        "target": "main",
        "epoch": EPOCH,
        "blockers": [{"code": "approvals", "text": words, "who": words}],
        "facts": facts.model_dump(mode="json"),
    }
    change = add(db, Change(repo=repo, number=number, **usual | columns))
    note_ending(db, change)
    return change


def wait(code="approvals", on="writer", hours=48, **more):
    since = now() - timedelta(hours=hours)
    return Wait(code=code, on=on, since=since, **more).model_dump(
        mode="json", exclude_defaults=True
    )


def add_landed(db, repo, number, words="A change", how="verified", hours=1, days_ago=0, **columns):
    """`how` is its landing's state, and `hours` how long it took."""
    at = now() - timedelta(days=days_ago)
    times = {"began_at": at - timedelta(hours=hours), "merged_at": at}
    failed = columns.pop("failed_gates", [])
    change = add_change(
        db, repo, number, words, state="landed", needs_landing=True, blockers=[], **times | columns
    )
    commits = dict.fromkeys(("head", "trunk", "tree", "commit"), COMMIT)
    facts = change.facts | {"failed_gates": failed}
    own = {"state": how, "method": "squash", "merged_by": "admin", "facts": facts, "ended_at": at}
    add(db, Landing(repo=repo, number=number, pull=change.pull, **commits, **own))
    note_ending(db, change)
    return change


def add_exception(db, repo, words="An exception", **columns):
    usual = {"branch": "main", "commit": COMMIT, "cause": "merge", "pull": 7, "thread": 7}
    usual |= {"title": words, "by": "admin", "faults": [words], "involved": ["admin"]}
    usual |= {"happened_at": now() - timedelta(hours=5)}
    return add(db, AuditException(repo=repo, **usual | columns))


def add_failure(db, repo, name, is_flaky=True, **columns):
    add(
        db,
        CheckFailure(
            repo=repo, commit=uuid4().hex, suite=1, name=name, is_flaky=is_flaky, **columns
        ),
    )


def add_line(db, repo, target, first, words):
    """Frozen, with four changes from the number `first` on, each in another state."""
    numbers, places = range(first, first + 8, 2), {}
    states = {"passed": "passed", "testing": "running", "suspect": "failed", "waiting": None}
    empty = {"repo": repo, "lands_on": target, "tip": COMMIT, "required": [], "checks": {}}
    for at, (number, (state, tried)) in enumerate(zip(numbers, states.items(), strict=True)):
        add_change(db, repo, number, words, lands_on=target, eligible_at=now(), blockers=[])
        tree, members = f"tree-{at}" if tried else None, [[n, COMMIT] for n in numbers[: at + 1]]
        place = Place(state=state, position=at + 1, tree=tree, failures=tried == "failed", at=now())
        places[str(number)] = place.model_dump(mode="json")
        if tried:
            db.add(
                Candidate(
                    number=number, members=members, tree=tree, pull=90 + at, state=tried, **empty
                )
            )
    db.add(
        Candidate(
            number=first, members=members[:2], tree="", is_scout=True, state="running", **empty
        )
    )
    db.add(Line(repo=repo, lands_on=target, places=places))
    said = {"reason": words, "where": 7, "event": 1}
    times = {"at": now(), "received_at": now()}
    db.add(Act(repo=repo, key="freeze", kind="freeze", actor=words, number=0, data=said, **times))


def add_attempt(db, change, number, words="It failed", **columns):
    usual = {"issue": change.number, "state": "failed", "why": words, "evidence": words}
    usual |= {"epoch": EPOCH, "onto": COMMIT, "start": COMMIT}
    return add(db, Attempt(repo=change.repo, node=change.number, number=number, **usual | columns))


def add_run(db, change, words="Output", role="builder", **columns):
    files = {"prompt.md": words}
    request = RunRequest(role=role, commit=COMMIT, trunk=COMMIT, limits=narrow(), files=files)
    commands = [CommandResult(command=words[:200], exit_code=1, output=words)]
    result = RunResult(
        outcome="failed" if role == "runner" else "finished",
        report={"outcome": "blocked", "reason": words},
        output=words,
        commands=commands if role == "runner" else (),
        dropped=(words[:200],),
        model=words[:200],
    )
    usual = {
        "issue": change.number,
        "attempt": 1,
        "purpose": {"builder": "build", "runner": "unit", "verifier": "verify"}[role],
        "state": "done",
        "result": {} if "state" in columns else result.model_dump(mode="json"),
        "live_output": words,
        "started_at": now() - timedelta(seconds=90),
    }
    own = {"repo": change.repo, "node": change.number, "epoch": EPOCH, "key": "key", "role": role}
    return add(db, Run(**own, request=request.model_dump(mode="json"), **usual | columns))


def add_exchange(db, run, words):
    told = [{"type": "tool_result", "content": words}, {"type": "text", "text": words}]
    call = {"type": "tool_use", "name": words[:200], "input": {"command": words}}
    exchange = Exchange(
        api="messages",
        status=200,
        request={"messages": [{"role": "user", "content": told}]},
        reply={"content": [{"type": "text", "text": words}, call]},
        usage=Usage(input=1000, output=200),
    )
    scope = journal.Scope(run.repo, run.node, run.issue, attempt=run.attempt, run=run.id)
    return journal.record(db, "model_exchange", "foureyes", scope, exchange.model_dump(mode="json"))


def add_plan(db, change, version, words, approved_by=None):
    plan = Plan(
        problem=words,
        approach=words,
        evidence=[Evidence(path=words, observation=words)],
        unknowns=[Unknown(question=words, abort=False)],
        write_targets=[words],
        oracle=Oracle(command=words, exit_code_today=1),
        abort_rules=[words],
        sub_issues=[Piece(title=words[:200], task=words, write_targets=[words])],
    )
    own = {"repo": change.repo, "node": change.number, "version": version}
    found = {"private_evidence": [], "evidence_hash": "", "faults": [], "comment": ""}
    runs = {"run": 1, "oracle_run": 1, "oracle_exit": 1, "trunk": COMMIT}
    record = plan.model_dump(mode="json")
    db.add(PlanVersion(**own, **found, **runs, order_id="1", answers=[], record=record))
    if approved_by:
        db.add(PlanApproval(**own, by=approved_by, at=now(), requesters=[], issues=[]))


def add_everything(db, repo, number, words):
    """A node with one of each thing. Returns the paths of its pages, below its repository's."""
    waits = [wait(people=["developer", words]), wait("held")]
    notes = {"approvals": words, "checks": {words: words}}
    change = add_change(db, repo, number, words, waits=waits, notes=notes)
    add_attempt(db, change, 1, words, ended_at=now(), ended_in="gate1")
    add_landed(db, repo, number + 2, words, "observed", target=words, failed_gates=[words])
    add_exception(db, repo, words, by=words, branch=words, involved=[words])
    said = {"explanation": words, "explained_by": words, "involved": [words]}
    add_exception(db, repo, words, state="explained", **said)
    accepted = {"state": "accepted", "accepted_by": words, "accepted_at": now()}
    add_exception(db, repo, words, pull=change.pull, **accepted, **said)
    add_failure(db, repo, words)
    runs = [
        add_run(db, change, words, tokens=1000, money=0.5),
        add_run(db, change, words, role="runner"),
    ]
    entry = add_exchange(db, runs[0], words)
    journal.record(db, "noted", words, journal.Scope(repo, number), {words: words[:150]})
    add_plan(db, change, 1, "The first")
    add_plan(db, change, 2, words, approved_by=words)
    db.add(Context(repo=repo, node=number, version=1, parent=1, contract=words, text=words))
    return [
        *("", "/history", "/trends", "/journal", f"/journal/{entry.seq}"),
        *(f"/{number}{page}" for page in ("", "/plans", "/journal")),
        *(f"/runs/{run.id}" for run in runs),
    ]
