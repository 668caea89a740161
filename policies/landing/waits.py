"""Whose move it is. A blocker that only follows from another is nobody's yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, assert_never

from policies.issues.briefs import HOLD_LABEL
from policies.landing.judgement import Judgement
from policies.messages.protected import flawed_approvals
from policies.model.acts import ReviewAct
from policies.model.outputs import digest
from policies.model.snapshot import Snapshot
from policies.model.waits import Notes, Party, Wait
from policies.rules.approvals import LAPSES
from policies.rules.blockers import PLACE, Blocker, Work
from policies.text.excerpts import start_of

MAX_CHECK_NOTES = 10
MAX_CHECK_NOTE_BYTES = 600
# While one of these stands, nobody should review the change or act on its checks.
_UNFINISHED = {"work", "draft"}
# These leave a change ready for the label that asks for it to land.
_BESIDE_THE_LABEL = {*PLACE, "ancestor-open"}


@dataclass(frozen=True)
class _Move:
    on: Party
    people: Sequence[str] = ()
    barred: Sequence[str] = ()
    change: int | None = None
    occasion: str = ""


def with_waits(s: Snapshot, blockers: Sequence[Blocker], j: Judgement | None = None) -> Snapshot:
    """Call it before the blockers are stored. Without `j`, there is no open pull request."""
    due = [blocker for blocker in blockers if blocker.code in _UNFINISHED][:1] or blockers
    if any(blocker.code not in _BESIDE_THE_LABEL for blocker in due):
        due = [blocker for blocker in due if blocker.code not in PLACE]
    known = {(wait["code"], wait.get("occasion", "")): wait["since"] for wait in s.change.waits}
    # Those that stood before waits were kept are at least as old as the row.
    earlier = () if known else s.change.codes
    waits = []
    for blocker in due:
        move = _move(s, j, blocker)
        began = s.change.updated_at if blocker.code in earlier else s.now
        wait = Wait(
            code=blocker.code,
            on=move.on,
            since=known.get((blocker.code, move.occasion), began),
            people=tuple(dict.fromkeys(name.lower() for name in move.people)),
            barred=tuple(sorted(move.barred)),
            change=move.change,
            occasion=move.occasion,
        )
        waits.append(wait.model_dump(mode="json", exclude_defaults=True))
    return _with_notes(s, j).changing(waits=waits)


def _with_notes(s: Snapshot, j: Judgement | None) -> Snapshot:
    if j is None:
        return noting(s, approvals="", checks={})
    failed = [(c.name, c.culprit) for c in j.checks or () if c.state == "failed" and c.culprit]
    said = {
        name: start_of(one.text or f"{one.name}: {one.conclusion}", MAX_CHECK_NOTE_BYTES)
        for name, one in failed[:MAX_CHECK_NOTES]
    }
    return noting(s, approvals=flawed_approvals(j.approvals.reviews), checks=said)


def noting(s: Snapshot, **more: Any) -> Snapshot:
    notes = Notes.model_validate({**s.change.notes, **more})
    return s.changing(notes=notes.model_dump(mode="json", exclude_defaults=True))


def _move(s: Snapshot, j: Judgement | None, blocker: Blocker) -> _Move:
    if blocker.work or j is None:
        assert blocker.work
        return _of_work(s, blocker.work)
    head = j.at.head[:12]
    # A push shows that its owner is at work on it.
    owners = _Move("people", _owners(s), occasion=head)
    match blocker.code:
        case "approvals" | "unreleased":
            return _of_reviewers(j, "writer", blocker.who or _reviewers(j), blocker)
        case "protected" | "reapproval":
            return _of_reviewers(j, "people" if blocker.who else "admin", blocker.who, blocker)
        case "changes-requested":
            answered = {act.actor: act.commit != j.at.head for act in s.acts.of(ReviewAct)}
            again = all(answered.get(login) for login in blocker.who)
            return _Move("people", blocker.who, occasion=head) if again else owners
        case "ancestor-open":
            return _Move("change", change=blocker.count, occasion=str(blocker.count))
        case "checks-pending":
            return _Move("ci", occasion=head)
        case "gate-pending" | "turn" | "behind" | "pushers-unknown":
            return _Move("app", occasion=head)
        case "held":
            numbers = {s.change.number, j.at.pull.number}
            acts = [act for n in sorted(numbers) for act in s.acts.labellings(n, [HOLD_LABEL])[-1:]]
            holders = [act.actor for act in acts if act.added and not act.actor.endswith("[bot]")]
            return _Move("writer", holders)
        case "frozen":
            return _Move("maintainer")
        case "stopped":
            return _Move("writer")
        case (
            "policy-broken" | "rules-unreadable" | "no-required-checks" | "locked" | "restricted"
            | "checks-filtered" | "long-lived"
        ):  # fmt: skip
            return _Move("admin")
        case (
            "work" | "not-asked" | "dequeued" | "ancestor-closed" | "ancestor-elsewhere"
            | "other-target" | "would-expose" | "undeployed" | "unresolved"
        ):  # fmt: skip
            return _Move("writer", owners.people)
        case (
            "draft" | "proposed-policy-broken" | "target-merged" | "conflict" | "purged" | "empty"
            | "radius-unreadable" | "outside-radius" | "contract" | "commit-pattern" | "stuck"
            | "gate-failed" | "checks-failed" | "checks-skipped" | "set-aside"
        ):  # fmt: skip
            # A bot reads no dashboard, so what is its to mend falls to any writer.
            return owners if owners.people else _Move("writer", occasion=head)
        case _:
            assert_never(blocker.code)


def _of_work(s: Snapshot, work: Work) -> _Move:
    occasion = digest(f"{work.state} {work.reason}")[:12]
    if isinstance(work.waits_for, int):
        return _Move("change", change=work.waits_for, occasion=occasion)
    if work.waits_for is None and work.state in ("building", "planning"):
        if work.state == "building" or not _has_a_plan_to_read(s):
            return _Move("app", occasion=occasion)
        occasion += ":shown"
    return _Move("writer", _owners(s), occasion=occasion)


def _has_a_plan_to_read(s: Snapshot) -> bool:
    return not any(run.state in ("queued", "running") for run in s.runs)


def _of_reviewers(j: Judgement, on: Party, named: Sequence[str], blocker: Blocker) -> _Move:
    policy, approvals = j.paths.policy, j.approvals
    barred = set() if policy and policy.approvals.allow_self_approval else set(approvals.involved)
    if blocker.code == "approvals":
        barred.update(approvals.reviews.approvers)
    elif blocker.code == "unreleased":
        barred = set()  # `/foureyes ci` is open to whoever asked for the work too
    return _Move(on, [name for name in named if name.lower() not in barred], sorted(barred))


def _reviewers(j: Judgement) -> Sequence[str]:
    """Those whose approval has lapsed know the change, so they are the first to ask."""
    return [login for login, flaw in j.approvals.reviews.flawed if flaw in LAPSES]


def _owners(s: Snapshot) -> list[str]:
    return [
        login
        for login in Notes.model_validate(s.change.notes).asked_by
        if not login.endswith("[bot]")
    ]
