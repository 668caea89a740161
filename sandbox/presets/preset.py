"""What a preset is: how to install an agent program, and how to start it in a role."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sandbox.gateway.tools import ROUTE
from sandbox.gateway.wire.usage import Api

GATEWAY_PORT = 24114  # not 8080, which a project's own tests may want
GATEWAY = f"http://127.0.0.1:{GATEWAY_PORT}"
TOOLBOX = GATEWAY + ROUTE
LONGEST_CALL_SECONDS = 86_400  # the run's own minutes are the limit
# Left to themselves the programs hang up on a model that is silent for minutes, and pay again.
LONGEST_SILENCE_SECONDS = 1800
# Some programs put a long result in a file, which a judge has no tool to read.
LONGEST_RESULT_BYTES = 200_000
LONGEST_REPLY_TOKENS = 32_000
# The programs will not start without a key. The gateway drops this one.
DUMMY_KEY = "held-by-the-gateway"
PROMPT = "/task/prompt.md"

# An image may put a folder of the tree, such as node_modules/.bin, on the PATH. A candidate could
# then supply the `cat` or `git` with which a Verifier reads it.
# This uses built-in commands only.
PATH_WITHOUT_TREE = (
    "kept=; IFS=:; for folder in $PATH; do case $folder in "
    "/repo | /repo/*) ;; /*) kept=${kept:+$kept:}$folder ;; esac; done; unset IFS; PATH=$kept; "
)

# A judge has no tool of its own that reads or runs anything, only those of the toolbox.
AgentRole = Literal["builder", "planner", "judge"]


@dataclass(frozen=True)
class Model:
    name: str
    # None leaves it to the program.
    effort: str | None = None
    context: int | None = None


@dataclass(frozen=True)
class Launch:
    command: str  # for `sh -c`, in /repo
    env: Mapping[str, str]


@dataclass(frozen=True)
class Preset:
    program: str
    # The gateway refuses request fields that it does not know, so the version is the tested one.
    package: str
    # A shell line that, run in /opt, leaves the program in NAME/bin. It needs npm or python3.
    fetch: str
    api: Callable[[str], Api]  # by model
    launch: Callable[[AgentRole, Model, Sequence[str] | None], Launch]  # the last are its tools
    # Whether it prints its steps as it goes. If not, the App tells them from the model's replies.
    prints_steps: bool


def makers_name(model: str) -> str:
    """Without a cloud's additions, as in `us.anthropic.claude-…` and `claude-…@20250929`.

    A program knows a model's limits by this name, and the gateway puts the policy's back.
    """
    named = re.match(r"(?:[a-z]+\.)*((?:claude|gpt)-[^@]+)", model)
    return named[1] if named else model


def makers_api(model: str) -> Api:
    """For a program that speaks all three. Only Responses keeps the reasoning of OpenAI's."""
    name = makers_name(model)
    if name.startswith("claude"):
        return "messages"
    return "responses" if re.match(r"gpt-\d|o\d", name) else "chat"


def reply_room(context: int) -> int:
    """The share of a context that is kept for the reply, for a program that must be told."""
    return min(LONGEST_REPLY_TOKENS, context // 4)


def with_prompt(role: AgentRole, program: str) -> str:
    """Starts a program with the prompt as its input, since an argument holds only 128 KB.

    Agent programs look for settings, hooks, skills and instructions in and above the directory
    where they start. A planner starts outside the tree, which covers kinds that have no switch.
    """
    if role != "planner":
        return f"exec {program} <{PROMPT}"
    note = "The repository is in /repo. Your shell starts outside it, so use `cd /repo && ...`."
    return (
        'mkdir -p "$HOME/outside" && cd "$HOME/outside" && '
        f"{{ cat {PROMPT}; printf '\\n%s\\n' {shlex.quote(note)}; }} | {program}"
    )
