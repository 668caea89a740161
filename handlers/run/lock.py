"""Runs the policy's `lock` on manifests that a person has allowed, and builds their image.

It reaches the registries. So it has no secret, and no file but those that the image is made of.
"""

from handlers.run import messages
from handlers.run.context import RunSession
from handlers.run.image import image_inputs
from ledger.base import now
from policies.paths.diffs import EXECUTABLE, FILE
from policies.paths.ignored import too_large
from policies.runs.requests import CommandResult, RunResult
from policies.text.excerpts import storable
from sandbox.errors import DoesNotBuild

ENGINES_OWN_NETWORK = "bridge"


def run_lock(session: RunSession) -> RunResult:
    context, request = session.context, session.request
    git, [command] = context.git, request.commands
    checkout = session.checkout(image_inputs(git, request.trunk, context.policy, request.commit))
    network = context.sandbox.registry_network or ENGINES_OWN_NETWORK
    with session.workspace(checkout, network=network, has_setup=False, services=()) as workspace:
        code = session.step("lock", command, lambda output: workspace.run(command, {}, output))
        ran = (CommandResult(command=command, exit_code=code, output=session.last_output),)
        if code:
            return RunResult(outcome="failed", reason=messages.lock_failed(code), commands=ran)
        after = workspace.snapshot()
        pairs = ((entry, after.entries.get(entry.path)) for entry in checkout.filled.entries)
        put = [new for old, new in pairs if new and new != old and new.mode in (FILE, EXECUTABLE)]
        if why := too_large({entry.path: after.size(entry.path) for entry in put}):
            return RunResult(outcome="failed", reason=storable(why), commands=ran)
        git.write_blobs(after.read(entry.path) for entry in put)
    tree = git.edit_tree(request.commit, put)
    commit = git.make_commit(tree, [request.commit], "Locked [skip ci]", at=now())
    try:
        context.image(request.trunk, commit)
    except DoesNotBuild as error:
        build = CommandResult(command="docker build", exit_code=1, output=storable(error.log))
        return RunResult(outcome="failed", reason=messages.NOT_BUILT, commands=(*ran, build))
    return RunResult(outcome="passed", commands=ran, commit=commit)
