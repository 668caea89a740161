"""What a change asks of a container, and what it is told back."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from policies.config.budget import Limits
from policies.runs.roles import Role

Outcome = Literal[
    "finished",  # An agent ended by itself. That is no evidence of anything.
    "passed",  # A runner's commands all exited 0, and the canary, if asked for, was caught.
    "failed",  # A runner's command failed or missed the canary; or a Builder left unusable files.
    "limit",  # The host stopped it, and `limit` names the budget.
    "unfit",  # It cannot run until a person mends something: image, setup, grant or model key.
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class RunRequest(Record):
    role: Role
    # The commit whose tree goes into /repo. It may be one that is not pushed.
    commit: str
    # The commit that gives the policy (agents, image, setup, hidden paths, canary) and the
    # Dockerfile's inputs.
    trunk: str
    # The tip of the branch that the work is for, which gives the hidden files. By default `trunk`.
    target: str | None = None
    # The trunk with the dependencies that people have allowed. It then gives the Dockerfile's
    # inputs in place of `trunk`, unless the agent is one that judges.
    dependencies: str | None = None
    limits: Limits
    # By name under /task. An agent always has prompt.md.
    files: dict[str, str] = {}
    # A runner's, in order. Each runs even if an earlier one fails.
    commands: tuple[str, ...] = ()
    # Those of `commands` that are `tests.unit`: they must catch the canary (policies.runs.canary).
    canary_commands: tuple[str, ...] = ()
    # A runner's command is the policy's `lock`, and what it changes is kept.
    locks: bool = False
    # A runner's tree lacks the hidden files.
    in_the_open: bool = False
    # Names that the operator granted, for a role that may have them.
    network: str | None = None
    secrets: tuple[str, ...] = ()
    environment: dict[str, str] = {}

    @property
    def commits(self) -> list[str]:
        return [one for one in (self.commit, self.trunk, self.target, self.dependencies) if one]


class CommandResult(Record):
    command: str
    exit_code: int
    # Safe for a Builder and for GitHub: secrets are masked and no hidden file can show.
    output: str = ""
    # For the Verifier alone, where it differs from `output`.
    hidden_output: str | None = None


class Screenshot(Record):
    """The picture itself is in the journal."""

    name: str
    sha256: str


class RunResult(Record):
    outcome: Outcome
    # One or two sentences for people, where the outcome is not a good one.
    reason: str = ""
    limit: str | None = None
    # An agent's /out/result.json if that is a JSON object, else None.
    report: dict[str, Any] | None = None
    exit_code: int | None = None
    # The end of an agent's output.
    output: str = ""
    commands: tuple[CommandResult, ...] = ()
    # A Builder's files as one commit on the request's, kept in the store. None if nothing changed.
    commit: str | None = None
    dropped: tuple[str, ...] = ()
    # How often a judge used the candidate's container, and what its browser showed.
    actions: int = 0
    screenshots: tuple[Screenshot, ...] = ()
    # What it ran on.
    tree: str = ""
    image: str = ""
    # Unlike its id, the same on every engine.
    image_content: str = ""
    policy: str = ""
    agent: str | None = None
    model: str | None = None
