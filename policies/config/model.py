"""The policy, with every short form spelled out. Descriptions end up in the JSON Schema."""

import hashlib
import json
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from policies.config.budget import Count, Minutes, WholeBudget
from policies.config.values import (
    SOME,
    WORKFLOWS,
    AtLeastOne,
    Branches,
    ComponentName,
    Environment,
    File,
    Files,
    Login,
    Patterns,
    People,
    Secrets,
    SomePatterns,
    Text,
    Words,
    WorkflowFile,
    one_or_many,
    short_for,
)

MAX_PARALLEL = 100
MAX_RETRIES = 5
MAX_SERVICES = 8
MAX_TITLE_PATTERN = 50

Loosening = Literal[
    "auto_merge", "allow_self_approval", "ci", "short_lived", "verifier", "tester", "codeowners"
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        """A key with nothing after it, as when its items are commented out, says nothing."""
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


MIN_CONTEXT = 16_000


class Agent(Section):
    """A preset with its model, or a command."""

    agent: Literal["claude-code", "codex", "copilot-cli", "mini-swe-agent", "opencode"] | None = (
        None
    )
    """The preset to run."""
    model: Text | None = None
    """The only model that the gateway admits. A command without one reaches no model."""
    effort: Literal["low", "medium", "high", "xhigh"] | None = None
    """How long a preset's model thinks. By default its program chooses."""
    context: Count | None = None
    """The tokens that the model can hold, so that the program sums up its session in time."""
    command: Text | None = None
    """Runs with `sh -c` in /repo, in place of a preset."""
    tools: Words | None = None
    """The tools that claude-code may use. By default, those of its role."""
    env: Environment = Field(default_factory=dict)
    """Variables for the agent's program. They are no place for a secret."""

    @field_validator("tools")
    @classmethod
    def _takes_tools(cls, tools: Any, info: ValidationInfo) -> Any:
        # An agent that is itself a mistake is not in `data`, and has been reported.
        if info.data.get("agent", "claude-code") != "claude-code":
            raise ValueError("works only with `agent: claude-code`; remove it")
        return tools

    @field_validator("effort", "context")
    @classmethod
    def _is_for_a_preset(cls, value: Any, info: ValidationInfo) -> Any:
        agent = info.data.get("agent", "codex")
        if value and agent is None:
            raise ValueError("works only with `agent`; give a `command` its settings under `env`")
        if value and info.field_name == "context":
            if agent == "mini-swe-agent":
                raise ValueError("does nothing for mini-swe-agent, which never sums up; remove it")
            if value < MIN_CONTEXT:
                raise ValueError(f"must be at least {MIN_CONTEXT:,} tokens; write it as in 200k")
        return value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.agent is None) == (self.command is None):
            raise ValueError("needs either `agent` with `model`, or `command`")
        if self.agent and not self.model:
            raise ValueError("needs `model`, the name of the model that the agent may call")
        return self


class Verifier(Agent):
    """The agent that judges a change."""

    network: Text | None = None
    """A granted network on which it also looks at the real system. The change never runs there."""
    secrets: Secrets = ()
    """Names of granted secrets for that network."""

    @model_validator(mode="after")
    def _has_a_use_for_secrets(self) -> Self:
        if self.secrets and not self.network:
            raise ValueError("has `secrets` but no `network` to use them on; name one")
        return self


class Tester(Agent):
    """The agent that tries the running product as a user would."""

    __test__ = False  # pytest would collect it by its name

    start: Text | None = None
    """Starts the product, with `sh -c` in /repo, and is left running."""


class Document(Section):
    """One more Builder, which brings the documentation up to date once the code is accepted."""

    paths: SomePatterns
    """All that it may change."""


class Service(Section):
    """A database or broker on the loopback interface of each Builder and test run."""

    image: Text
    env: Environment = Field(default_factory=dict)
    command: Text | None = None
    """In place of the image's CMD, split into words as by a shell."""
    ready: Text | None = None
    """Runs in the service's container with `sh -c`, again and again until it exits 0."""

    @field_validator("command")
    @classmethod
    def _has_words(cls, command: str) -> str:
        try:
            shlex.split(command)
        except ValueError:
            raise ValueError("has a quote that is not closed") from None
        return command


_Service = Annotated[Service, short_for("image", Service)]


class UnitTest(Section):
    """A command of the unit tests."""

    command: Text
    """Runs with `sh -c` in /repo, with no network."""
    paths: SomePatterns = ()
    """Run it only when one of these changes. By default it always runs."""


class StagedTest(Section):
    """A command that runs after release, and may reach what the operator has granted."""

    command: Text
    """Runs with `sh -c` in /repo."""
    network: Text | None = None
    """A network that the operator has granted to this repository."""
    secrets: Secrets = ()
    """Names of secrets that the operator has granted to this repository."""
    environment: Text | None = None
    """Wait for CI to deploy the head to this environment, and pass on its URL."""


class Canary(Section):
    """A failing test that is planted to show that the unit tests can still fail."""

    path: File
    """Where the unit tests will find it."""
    content: str = Field(min_length=1)
    """The file's text."""


_Unit = Annotated[UnitTest, short_for("command", UnitTest)]
_Staged = Annotated[StagedTest, short_for("command", StagedTest)]


class Tests(Section):
    """The commands that judge an agent's work."""

    __test__ = False  # pytest would collect it by its name

    unit: Annotated[tuple[_Unit, ...], one_or_many(_Unit)] = ()
    """Run on each attempt: one command or a list, lint included."""
    integration: _Staged | None = None
    """Runs on the node's merged work."""
    e2e: _Staged | None = None
    """Runs on the tree that will land."""
    canary: Canary | None = None


class ProtectedRule(Section):
    """Paths that change only with the approval of named people."""

    paths: SomePatterns
    approvers: Annotated[People, SOME]
    """Logins and teams, such as "@octocat" and "@acme/qa"."""
    count: AtLeastOne = 1
    """How many different people must approve."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.count > len(self.approvers) and not any("/" in name for name in self.approvers):
            raise ValueError(
                f"asks for {self.count} approvals but names only {len(self.approvers)};"
                " lower `count` or add approvers"
            )
        return self


class Contract(Section):
    """JSON and YAML files whose version must rise whenever they change."""

    paths: SomePatterns
    version_key: Text = "version"
    """The key that holds the version. Dots reach inside, as in info.version."""


class Approvals(Section):
    """What a change needs before the App lands it."""

    count: AtLeastOne = 1
    """How many different people must approve."""
    reviewers: People = ()
    """Whose review is requested on a node's pull request."""
    allow_self_approval: bool = False
    """Count those who asked for, opened or pushed to the change. For one who works alone."""


class RequiredCheck(Section):
    """A check run, a commit status or a workflow's whole run that must succeed."""

    name: Text | None = None
    """`*` stands for any text. It needs a match, and every match must pass."""
    workflow: WorkflowFile | None = None
    """In place of `name`: a file in .github/workflows, required wherever its filters start it."""
    app: Text | None = None
    """The slug of the only App that may report it, such as github-actions."""
    paths: SomePatterns = ()
    """Require it only when one of these changes. By default it is always required."""
    ignore: SomePatterns = ()
    """Changes to these paths do not call for it."""
    allow_skipped: bool = False
    """Count a skipped or neutral run as a pass."""
    per: Literal["tree", "pull"] | None = None
    """`pull` for a check of the pull request itself, such as its title, and not of a tree."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.name is None) == (self.workflow is None):
            raise ValueError("needs either `name` or `workflow`")
        if self.workflow and self.app not in (None, "github-actions"):
            raise ValueError("has `app`, but only Actions runs a workflow; remove it")
        return self

    @property
    def known_as(self) -> str:
        """A workflow goes by its path."""
        return self.name or f"{WORKFLOWS}{self.workflow}"


class Line(Section):
    """How changes are tested before they land."""

    parallel: Annotated[int, Field(ge=1, le=MAX_PARALLEL)] = 5
    """How many candidates are tested at once. With 1, each is tested on its own pull request."""
    retries: Annotated[int, Field(ge=0, le=MAX_RETRIES)] = 1
    """How often a candidate that failed is run again before its change leaves the line."""
    draft: bool = True
    """Open candidates as drafts. Turn it off if your workflows skip drafts."""
    check_timeout_minutes: Minutes = 60.0
    """How long the front of the line may wait for checks."""
    approval_timeout_minutes: Minutes = 30.0
    """How long it may wait for an approval that GitHub dismissed."""


class AutoMerge(Section):
    """Pull requests that land without the label."""

    author: Login | None = None
    """Who opened it, such as "dependabot[bot]"."""
    paths: SomePatterns = ()
    """Every path that it changes must match one of these."""
    approvals: Annotated[int, Field(ge=0)] | None = None
    """0 for none at all, which needs both `author` and `paths`. Any other only raises the count."""

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not (self.author or self.paths):
            raise ValueError('needs `author` or `paths`; for every change, write paths: ["**"]')
        if self.approvals == 0 and not (self.author and self.paths):
            raise ValueError("has `approvals: 0`, which needs both `author` and `paths`")
        return self


class Commits(Section):
    """The App's own commits, merges and titles."""

    sign_off: bool | None = None
    """Add the App's Signed-off-by. By default, where the repository's settings demand that."""
    title: Text = "{title}"
    """A pattern around the title, such as "chore: {title}"."""

    @field_validator("title")
    @classmethod
    def _holds_the_title(cls, value: str) -> str:
        if value.count("{title}") != 1 or "\n" in value or len(value) > MAX_TITLE_PATTERN:
            raise ValueError('must be one short line with {title} in it once, as "chore: {title}"')
        return value


_Check = Annotated[RequiredCheck, short_for("name", RequiredCheck)]


class Policy(Section):
    """.github/foureyes.yml, always read from the default branch."""

    version: Annotated[Literal[1], BeforeValidator(lambda v: 1 if v == "1" else v)] = 1
    """The version of this format."""
    image: Text | None = None
    """The image in which agents and tests run."""
    dockerfile: File | None = None
    """In place of `image`: a Dockerfile, built from the default branch."""
    setup: Text | None = None
    """Runs offline in /repo before every agent and test."""
    lock: Text | None = None
    """Brings the lock file up to date, with the registries in reach, once a person allows it."""
    services: dict[ComponentName, _Service] = Field(default_factory=dict)
    """By name. Each is started afresh for every run."""
    builder: Agent | None = None
    """The agent that writes code."""
    verifier: Verifier | None = Field(None, validate_default=True)
    """The agent that judges it: by default the builder's. `none` turns it off."""
    tester: Tester | None = None
    document: Document | None = None
    rules: Files = ()
    """Files of house rules, read from the default branch, for both agents."""
    tests: Tests = Tests()
    hidden: Patterns = ()
    """Paths that Builders neither see nor change."""
    protected: Annotated[tuple[ProtectedRule, ...], one_or_many(ProtectedRule)] = ()
    codeowners: Literal["required", "off"] | None = None
    """Whether code owners must approve. By default they must where GitHub's rules say so."""
    contracts: Annotated[tuple[Contract, ...], one_or_many(Contract)] = ()
    components: dict[ComponentName, SomePatterns] = Field(default_factory=dict)
    """Named lists of paths, usable by name in a blast radius."""
    approvals: Approvals = Approvals()
    required_checks: Annotated[tuple[_Check, ...], one_or_many(_Check)] | None = None
    """Added to those that GitHub requires. Write [] if there really are none."""
    ci: Literal["on-approval", "before-push", "automatic"] = "on-approval"
    """When CI first sees an agent's code."""
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    """For people's pull requests. Nodes are always squashed."""
    auto_merge: Annotated[tuple[AutoMerge, ...], one_or_many(AutoMerge)] = ()
    """The first rule that fits decides."""
    commits: Commits = Commits()
    branches: Branches = ()
    """Further branches that the App lands on, each with a line of its own, such as release/*."""
    short_lived: Branches = ()
    """Branches that count as short-lived, whatever their names or GitHub's rules suggest."""
    plan: Literal["optional", "required"] = "optional"
    """`required` puts an approved plan before every build."""
    budget: WholeBudget = WholeBudget()
    line: Line = Line()
    may_set: Annotated[tuple[Loosening, ...], one_or_many(Loosening)] = ()
    """In a base policy: which of the keys that let more through a repository may set."""

    @field_validator("lock")
    @classmethod
    def _has_an_image_to_build(cls, lock: str, info: ValidationInfo) -> str:
        if info.data.get("image"):
            raise ValueError("needs `dockerfile` in place of `image`, to build the image again")
        return lock

    @field_validator("services")
    @classmethod
    def _are_few(cls, services: dict[str, Service]) -> dict[str, Service]:
        if len(services) > MAX_SERVICES:
            raise ValueError(f"names more than {MAX_SERVICES}; put some into one image")
        return services

    @field_validator("verifier", mode="wrap", json_schema_input_type=Verifier | Literal["none"])
    @classmethod
    def _choose_verifier(
        cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        builder: Agent | None = info.data.get("builder")
        if isinstance(value, str):
            if value.lower() == "none":
                return None
            raise ValueError("must be `none`, or keys such as {agent: codex, model: NAME}")
        if value is None and builder and builder.command:
            raise ValueError(
                "is missing, and a `command` builder cannot verify itself;"
                " name a verifier, or write `verifier: none`"
            )
        said = {} if value is None else value
        if builder and builder.agent and isinstance(said, dict):
            same_agent = "command" not in said and said.get("agent", builder.agent) == builder.agent
            if same_agent:
                # Tools are not inherited: the two roles need different ones.
                same_model = said.get("model", builder.model) == builder.model
                shared = {"agent", "model", *(("effort", "context") if same_model else ())}
                return validate(builder.model_dump(include=shared, exclude_none=True) | said)
        return validate(value)

    @property
    def digest(self) -> str:
        """Names what the policy says, so that a comment or a new layout does not change it."""
        said = self.model_dump(mode="json", exclude_defaults=True)
        return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()
