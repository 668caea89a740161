"""Why a run ended as it did, in plain text for people and for the next attempt."""

from policies.config.budget import Limits
from policies.runs.capacity import NODE_LIMITS
from policies.runs.roles import ROLES, Role
from policies.text.quantities import show_bytes

INTERRUPTED = "The App stopped while this was running. It runs again, and costs no attempt."
NO_POLICY = "The trunk has no readable .github/foureyes.yml. Mend it, then try again."
NOT_BUILT = "The image does not build with the dependencies that were allowed."
WITHHELD = "[Not shown, since it could show hidden files.]"
WAITING_FOR = {
    "capacity": "Waiting for capacity: other runs are using this machine's CPUs or memory.",
    "tokens": "Waiting for tokens: this run's budget would pass the operator's daily cap. It starts"
    " when other runs leave enough unused, or after midnight UTC.",
}


def over_limit(name: str, limits: Limits) -> str:
    if name in NODE_LIMITS:
        amount = limits.node_money if name == "node.money" else limits.node_minutes
        return f"This issue's agents have spent the budget's `{name}`, which is {amount:g}."
    what = {
        "minutes": f"ran for longer than {limits.minutes:g} minutes",
        "memory": f"used more than {show_bytes(limits.memory)} of memory",
        "disk": f"needed more than {show_bytes(limits.disk)} of disk, or too many files",
        "processes": f"started more than {limits.processes} processes and threads",
        "output": f"printed more than {show_bytes(limits.output)}",
    }[name]
    return f"It {what}, and was stopped at the budget's `{name}`."


def tree_too_large(size: int, limits: Limits) -> str:
    return (
        f"The repository's files take {size / 2**20:,.0f} MB, and the budget's `disk` is"
        f" {show_bytes(limits.disk)}. Raise it in the policy, with room for what a build writes."
    )


def no_price(model: str) -> str:
    return (
        f"The budget limits money, but the model {model} has no known price. Ask the operator to"
        " give it one in FOUREYES_PRICES, or take `money` out of the budget."
    )


def lock_failed(code: int) -> str:
    return f"The policy's `lock` exited with {code} on the manifest that was allowed."


def setup_failed(code: int) -> str:
    return (
        f"The policy's `setup` exited with {code} before the agent could start."
        " It must work in the image with no network, and as a user who is not root."
    )


def setup_failed_on_candidate(code: int) -> str:
    return f"The policy's `setup` exited with {code} on this tree, so no test ran."


def setup_failed_for_canary(tree: str) -> str:
    return f"The policy's `setup` failed on the {tree}, so the canary could not be tried."


def commands_failed(failed: int, total: int) -> str:
    return "The test command failed." if total == 1 else f"{failed} of {total} commands failed."


def canary_misplaced(path: str) -> str:
    return (
        f"The unit tests miss a failing test at {path} even on the trunk. Set `tests.canary.path`"
        " in the policy to a place where `tests.unit` looks."
    )


def canary_missed(path: str) -> str:
    return (
        f"The unit tests did not fail when a failing test was planted at {path}, so their pass"
        " shows nothing. Look for code that skips tests or changes their exit code."
    )


def without_hidden(output: str | None, *, failed: bool) -> str:
    if output is not None:
        return f"[Its output could show hidden tests. This is from a run without them.]\n{output}"
    return (
        "[It failed with hidden tests present. Only the Verifier sees why.]" if failed else WITHHELD
    )


def judged_the_trunk(path: str) -> str:
    return (
        f"The Verifier's `command` read /repo/{path} and never looked at the candidate, in which"
        " that differs. Its own /repo holds the default branch. In the policy, put"
        " `/task/candidate` before each program that must see the change, as in"
        " `/task/candidate pytest`."
    )


def program_missing(program: str, image: str) -> str:
    return (
        f"The image {image} has no `{program}` program on its PATH."
        " Install it in the image, where a user who is not root can run it."
    )


def no_agent(role: Role) -> str:
    return f"The policy names no agent for this. Add `{ROLES[role].agents[0]}` to it."


def crashed(error: Exception) -> str:
    return f"The App met an error ({type(error).__name__}); the operator's log has the details."
