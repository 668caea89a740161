"""What is said when a Builder asks for a dependency."""

import re
from collections.abc import Sequence

from policies.messages.markdown import block, prose
from policies.messages.prompt_parts import listed
from policies.runs.verdicts import RESULT_FILE
from policies.text.excerpts import byte_size

# All of it must fit in one comment, since what is not shown cannot be allowed.
MAX_COMMENT_BYTES = 60_000
MAX_LISTED = 50

# Plain text, for the attempt.
NO_MANIFEST = (
    "The Builder asked for a dependency, and had changed none of the files that the image is built"
    " from."
)
CHANGED_MEANWHILE = (
    "Another sub-issue was allowed a change to the same manifest meanwhile. The next attempt starts"
    " with that, and can ask again."
)
TOO_LONG = (
    "The Builder asked for a dependency, and the change is too long for a person to read in a"
    " comment. Change and name only the manifest, never the lock file."
)
LOCKING = "Its new dependencies are being locked and installed."

ALLOWED = "That change is allowed. The Builder goes on once its dependencies are installed."
NOTHING_ASKED = "No Builder is waiting for a dependency, so that allowed nothing."


def too_often(limit: int) -> str:
    return f"The Builder asked for dependencies more than {limit} times in one attempt."


def asked(reason: str, diff: str, commit: str, needs_name: bool) -> str | None:
    """None if it is too long."""
    # A lone carriage return would pass for the start of another line, and colours would vanish.
    diff = re.sub(r"\r(?!\n)|\x1b", lambda found: ascii(found[0])[1:-1], diff)
    text = (
        f"**The Builder asks for a change to the dependencies.** It says:\n\n{prose(reason)}\n\n"
        f"{block(diff, 'diff')}\n\n"
        f"Read the change, and check each package's name. {_command(commit, needs_name)} allows"
        " this text and no other. The lock file is then brought up to date and the packages are"
        " installed, which runs their code with the registries in reach and no secret.\n\n"
        "To refuse, tell the Builder what to do instead: `/foureyes modify TEXT`."
    )
    return text if byte_size(text) <= MAX_COMMENT_BYTES else None


def waits(issue: int, commit: str, needs_name: bool) -> str:
    return (
        f"#{issue} asks for a dependency. Someone with write permission can say"
        f" {_command(commit, needs_name)} there."
    )


def not_that(issue: int, commit: str) -> str:
    command = _command(commit, needs_name=True)
    return f"That allowed nothing. Read the change on #{issue}, and say {command} there."


def how_to_ask(inputs: Sequence[str], *, was_allowed: bool) -> str:
    done = "What you asked for was allowed, and is in /repo and installed. " * was_allowed
    nearest = sorted(inputs, key=lambda path: (path.count("/"), path))[:MAX_LISTED]
    return (
        f"{done}If the task needs a package that is not installed, add it to the manifest, which"
        " you may do for this even outside your blast radius. Leave the lock file alone. Then write"
        f" this to {RESULT_FILE} and exit:\n\n"
        '{"outcome": "dependency", "reason": "why it is needed", "paths": ["the manifest"]}\n\n'
        "Once a person allows it, you are started again with it installed, and with your other"
        " work as a diff. Ask early, and for all that you need at once. The manifest is among"
        f" these:\n\n{listed(nearest)}"
    )


def _command(commit: str, needs_name: bool) -> str:
    return f"`/foureyes allow {commit[:12]}`" if needs_name else "`/foureyes allow`"
