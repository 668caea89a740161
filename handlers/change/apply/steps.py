"""Taking a decision's one step."""

from datetime import datetime
from typing import assert_never

from handlers.change.apply import branch, plans, ports, pull, work
from handlers.change.apply.state import Writer
from handlers.repository import Repository
from policies.model import steps as s
from policies.model.decision import Decision


def take(repo: Repository, decision: Decision, step: s.Step, started: datetime) -> s.Taken:
    assert decision.change is not None
    writer = Writer(repo, decision.change, started)
    writer.add_heads(decision.new_heads)
    return _take(writer, step) or s.Taken()


def _take(writer: Writer, step: s.Step) -> s.Taken | None:
    match step:
        case s.PushCommits():
            return branch.push(writer, step)
        case s.SettlePush(arrived):
            branch.settle(writer, arrived)
        case s.AdoptHead():
            branch.adopt(writer, step)
        case s.WithdrawRelease():
            branch.withdraw_release(writer)
        case s.RestoreBranch():
            return branch.restore(writer, step)
        case s.PushForCi():
            return branch.push_for_ci(writer, step)
        case s.OpenPull():
            return pull.open_pull(writer, step)
        case s.Retarget():
            return pull.retarget(writer, step)
        case s.ReopenPull():
            return pull.reopen(writer, step)
        case s.UpdateFork():
            return pull.update_fork(writer, step)
        case s.ShowWork():
            work.show(writer, step)
        case s.ShowManifest():
            work.show_manifest(writer, step)
        case s.BeginAttempts():
            work.begin(writer, step)
        case s.MoveAttempts(attempts):
            work.move(writer, attempts)
        case s.RecordContext(context):
            work.record_context(writer, context)
        case s.RememberOtherCi(causes):
            work.remember_other_ci(writer, causes)
        case s.RecordPlan(version):
            plans.record(writer, version)
        case s.ShowPlan():
            plans.show(writer, step)
        case s.ApprovePlan():
            plans.approve(writer, step)
        case s.OpenPlannedIssue():
            return plans.open_issue(writer.repo, step)
        case s.OpenPort():
            return ports.open_port(writer.repo, step)
        case _:
            assert_never(step)
    return None
