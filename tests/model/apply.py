"""Carrying a decision out on the model."""

from dataclasses import replace

from policies.model import outputs as o
from policies.model import steps
from policies.model.records import ACTIVE, AttemptRecord, HeadRecord, RunRecord
from policies.rules.marker import with_marker
from tests.model.hub import BOT


def take(w, decision):
    """Takes the decision's step. Gives its refusal, if it had one."""
    step, change = decision.step, decision.change
    _add_heads(w, decision)
    if refusal := w.refusals.get(type(step)):
        return refusal
    w.steps.append(step)
    number = change.number
    match step:
        case steps.PushCommits():
            return _push(w, change, step)
        case steps.AdoptHead(head, base, target, attempts):
            _publish(w, change, head, base, target, attempts)
        case steps.SettlePush():
            save(w, replace(change, pushing=None))
        case steps.WithdrawRelease():
            save(w, replace(change, released=False))
        case steps.RestoreBranch(branch, commit):
            w.push(branch, commit, BOT)
        case steps.OpenPull(target, title, body):
            pull = w.open_pull(change.branch, target, BOT, title=title, body=body)
            save(w, replace(change, pull=pull))
        case steps.Retarget(_, new):
            w.retarget(change.pull, new, BOT)
            save(w, replace(change, target=new))
        case steps.ReopenPull(restore, target):
            if restore:
                w.push(restore.branch, restore.commit, BOT)
            w.edit(change.pull, state="open", base_ref=target or w.pulls[change.pull].base_ref)
        case steps.UpdateFork():
            w.written[number][step.KEY] = o.digest(step.version)
        case steps.ShowWork(commit, base, target):
            _add_head(w, change, commit, base, target, "shown")
        case steps.BeginAttempts(_, attempts):
            w.attempts[number] += [_begun(w, new) for new in attempts]
            began = {"epoch": attempts[-1].epoch, "onto": attempts[-1].onto, "eligible_at": None}
            save(w, replace(change, state="building", **began))
        case steps.MoveAttempts(attempts):
            moved = {attempt.id: attempt for attempt in attempts}
            w.attempts[number] = [moved.get(one.id, one) for one in w.attempts[number]]
        case steps.RecordContext(context):
            w.contexts[number].append(context)
        case steps.RememberOtherCi(causes):
            w.other_ci = set(causes)
        case steps.RecordPlan(version):
            w.plans[number] = replace(w.plans[number], latest=version, approval=None)
        case steps.ShowPlan():
            shown = replace(w.plans[number].latest, shown_at=w.now, shown_in=next(w.ids))
            w.plans[number] = replace(w.plans[number], latest=shown)
        case steps.ApprovePlan(approval):
            w.plans[number] = replace(w.plans[number], approval=approval)
        case _:
            raise TypeError(step)
    return None


def start_runs(w, number, wanted):
    """Whether there was any to start."""
    new = {run.key: run for run in wanted if run.request}
    for run in new.values():
        id = next(w.ids)
        w.requests[id] = run.request
        w.runs[number].append(
            RunRecord(
                id=id, issue=run.issue, attempt=run.attempt, epoch=run.epoch, key=run.key,
                role=run.request.role, cancel=False, state="running", note="", result=None,
                tokens=0, money=None, created_at=w.now, started_at=w.now, ended_at=None,
            )
        )  # fmt: skip
    return bool(new)


def finish(w, number, decision):
    wanted = {run.key for run in decision.runs}
    w.runs[number] = [
        replace(run, state="cancelled") if run.state in ACTIVE and run.key not in wanted else run
        for run in w.runs[number]
    ]
    if decision.change:
        _add_heads(w, decision)
        save(w, decision.change)
    for output in decision.outputs:
        match output:
            case o.Post(where, key):
                w.written[number][o.comment_key(where, key)] = o.ONCE
            case o.SetLabel(issue, label, present):
                others = tuple(name for name in w.issues[issue].labels if name != label)
                w.edit(issue, labels=(*others, label) if present else others)


def save(w, change):
    if change != w.changes.get(change.number):
        w.changes[change.number] = replace(change, updated_at=w.now)
        w.moved.add(change.number)


def _push(w, change, step):
    if w.branches.get(change.branch) != step.expected:
        return steps.Refusal("moved")
    tip = step.start
    for commit in step.commits:
        parents = [tip, step.merged] if step.merged and tip == step.start else [tip]
        message = with_marker(commit.message, not step.released)
        tip = w.git.make_commit(commit.tree, parents, message, commit.author, w.now)
    if step.expected in (None, change.pushers_head):
        change = replace(change, pushers_head=tip)
    _publish(w, change, tip, step.base, step.target, step.attempts)
    w.push(change.branch, tip, BOT)
    return None


def _publish(w, change, head, base, target, attempts):
    _add_head(w, change, head, base, target, "built" if attempts else "restacked")
    w.attempts[change.number] = [
        replace(one, published=head) if one.id in attempts else one
        for one in w.attempts[change.number]
    ]
    save(w, replace(change, head=head, base=base, target=target, incoming=False, stuck={}))


def _add_heads(w, decision):
    w.heads[decision.change.number] += [replace(h, id=next(w.ids)) for h in decision.new_heads]


def _add_head(w, change, commit, base, target, origin):
    parent = change.parent if target != (change.lands_on or w.settings.default_branch) else None
    given = {"commit": commit, "base": base, "target": target, "parent": parent, "origin": origin}
    w.heads[change.number].append(
        HeadRecord(id=next(w.ids), at=w.now, lands_on=change.lands_on, **given)
    )
    w.wait(seconds=1)


def _begun(w, new):
    unset = dict.fromkeys(("commit", "test_run", "verifier_run", "published", "ended_at"))
    return AttemptRecord(
        id=next(w.ids), state="build", why="", evidence="", created_at=w.now, **unset, **vars(new)
    )
