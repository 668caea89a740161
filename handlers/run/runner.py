"""Runs tests. Only what the host saw of their commands counts."""

from collections.abc import Sequence

from handlers.run import messages
from handlers.run.context import RunSession
from policies.config import Canary
from policies.paths.diffs import FILE, Entry
from policies.runs.canary import Tree, is_caught
from policies.runs.requests import CommandResult, RunResult
from policies.runs.role_trees import overlay, role_tree
from sandbox.errors import OverLimit, Unfit
from sandbox.workspace import Workspace

STOPPED = 137  # as a shell reports a command that was killed


def run_tests(session: RunSession) -> RunResult:
    request = session.request
    result = _pass(session, "test", session.entries, request.commands)
    if session.sees_hidden:
        result = _keep_apart(session, result)
    canary = session.context.policy.tests.canary
    if result.outcome != "passed" or not canary or not request.canary_commands:
        return result
    if _catches(session, canary):
        return result
    reason = messages.canary_missed(canary.path)
    return RunResult(outcome="failed", reason=reason, commands=result.commands)


def _catches(session: RunSession, canary: Canary) -> bool:
    git, policy, request = session.context.git, session.context.policy, session.request
    [blob] = git.write_blobs([canary.content.encode()])

    def trial(tree: Tree, commands: Sequence[str]) -> Sequence[CommandResult]:
        entries = session.entries
        if tree != "candidate with canary":
            trunk = git.entries(request.target or request.trunk)
            entries = role_tree("runner", trunk, trunk, policy.hidden)
        if tree != "trunk":
            entries = overlay(entries, [Entry(canary.path, FILE, blob)])
        # In a container of its own, where nothing is left from an earlier pass.
        result = _pass(session, tree, entries, commands)
        if result.limit:
            raise OverLimit(result.limit)
        if [done.command for done in result.commands] != list(commands):
            raise Unfit(messages.setup_failed_for_canary(tree))
        return result.commands

    whole_suite = {test.command for test in policy.tests.unit} <= set(request.canary_commands)
    if is_caught(canary.path, request.canary_commands, trial, whole_suite=whole_suite):
        return True
    if not any(done.exit_code for done in trial("trunk with canary", request.canary_commands)):
        raise Unfit(messages.canary_misplaced(canary.path))
    return False


def _pass(
    session: RunSession, stage: str, entries: Sequence[Entry], commands: Sequence[str]
) -> RunResult:
    done: list[CommandResult] = []
    command = session.context.policy.setup or ""

    def note(code: int) -> None:
        done.append(CommandResult(command=command, exit_code=code, output=session.last_output))

    with session.workspace(session.checkout(entries)) as workspace:
        try:
            if code := session.set_up(workspace):
                note(code)
                reason = messages.setup_failed_on_candidate(code)
                return RunResult(outcome="failed", reason=reason, commands=tuple(done))
            for command in commands:
                note(_test(session, workspace, stage, command))
        except OverLimit as over:
            note(STOPPED)
            reason = messages.over_limit(over.limit, session.request.limits)
            return RunResult(outcome="limit", limit=over.limit, reason=reason, commands=tuple(done))
    if failed := [result for result in done if result.exit_code]:
        reason = messages.commands_failed(len(failed), len(done))
        return RunResult(outcome="failed", reason=reason, commands=tuple(done))
    return RunResult(outcome="passed", commands=tuple(done))


def _test(session: RunSession, workspace: Workspace, stage: str, command: str) -> int:
    env = {"CI": "true", **session.request.environment, **session.granted}
    session.context.watcher.printed(f"$ {command}\n")
    return session.step(stage, command, lambda output: workspace.run(command, env, output))


def _keep_apart(session: RunSession, result: RunResult) -> RunResult:
    """Any command could print a hidden file, so a Builder is shown a run without them.

    Tests that reach a network are not run twice, since they may change what is there.
    """
    failed = [done.command for done in result.commands if done.exit_code]
    shown = {}
    if result.outcome == "failed" and not session.request.network:
        wanted = [command for command in session.request.commands if command in failed]
        again = _pass(session, "without hidden files", session.in_the_open, wanted)
        shown = {done.command: done.output for done in again.commands if done.exit_code}

    def apart(done: CommandResult) -> CommandResult:
        output = messages.without_hidden(shown.get(done.command), failed=done.exit_code != 0)
        return done.model_copy(update={"output": output, "hidden_output": done.output})

    return result.model_copy(update={"commands": tuple(map(apart, result.commands))})
