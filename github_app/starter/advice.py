"""What to mend when the tests of an untouched project do not pass in the sandbox."""

import re
from collections.abc import Sequence

from policies.config import POLICY_PATH, Policy
from policies.runs.requests import RunResult

# Signs in the output, the most telling first.
_REMEDIES = {
    r"No module named|Cannot find (?:module|package)|in offline mode|--offline"
    r"|no required module provides"
    r"|env: .*No such file|: (?:command )?not found|cannot open shared object": (
        "The image seems to lack a dependency or a program. Install it in {dockerfile}, or build"
        " it under `setup` if it is the project's own."
    ),
    r"Connection refused|ECONNREFUSED": (
        "A test seems to need a server. Add it under `services` in {policy}."
    ),
    r"name resolution|ENOTFOUND|EAI_AGAIN|UnknownHost|Network is unreachable|dial (?:tcp|udp)": (
        "A test seems to need the network, and the sandbox has none. Leave it out of `tests.unit`"
        " in {policy}; `tests.integration` may be granted one."
    ),
    r"Read-only file system|EROFS": (
        "Something writes outside /repo, /tmp and $HOME. Point it at one of those with ENV in"
        " {dockerfile}."
    ),
}
_OTHERWISE = (
    "If they pass at your desk, add what they need to {dockerfile} or to `setup`, or leave those"
    " that cannot run here out of `tests.unit` in {policy}."
)


def advice(result: RunResult, output: str, policy: Policy, uncommitted: Sequence[str]) -> str:
    if uncommitted:
        return f"Commit {', '.join(uncommitted)}: the image is built from what is committed."
    if result.outcome == "limit":
        return f"Raise `budget.{result.limit}` in {POLICY_PATH}."
    if result.outcome == "unfit":
        return "Mend what is named above."
    found = (text for sign, text in _REMEDIES.items() if re.search(sign, output, re.I))
    return next(found, _OTHERWISE).format(
        dockerfile=policy.dockerfile or "the image", policy=POLICY_PATH
    )
