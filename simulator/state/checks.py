"""Check runs, statuses, workflow runs and deployments."""

from dataclasses import dataclass, field

from simulator.state.accounts import Account, App
from simulator.state.refusals import Json

PASSING = ("success", "neutral", "skipped")


@dataclass(eq=False)
class Suite:
    id: int
    app: App
    head_sha: str
    head_branch: str | None
    created_at: str
    workflow: "WorkflowRun | None" = None
    runs: list["CheckRun"] = field(default_factory=list)
    status: str = "queued"
    conclusion: str | None = None

    def latest(self) -> list["CheckRun"]:
        return list({run.name: run for run in self.runs}.values())


@dataclass(eq=False)
class CheckRun:
    id: int
    suite: Suite
    name: str
    started_at: str
    status: str = "queued"
    conclusion: str | None = None
    completed_at: str | None = None
    details_url: str | None = None
    external_id: str = ""
    output: Json = field(default_factory=dict)
    annotations: list[Json] = field(default_factory=list)
    actions: list[Json] = field(default_factory=list)
    log: str = ""


@dataclass(eq=False)
class Status:
    id: int
    creator: Account
    context: str
    state: str
    description: str | None
    target_url: str | None
    created_at: str


@dataclass(frozen=True)
class JobSpec:
    name: str
    needs: tuple[str, ...]
    # Its `if`: it is skipped on a draft; it runs whatever became of the jobs that it needs.
    skips_drafts: bool = False
    always: bool = False
    # With `continue-on-error`, its failure does not fail the run.
    may_fail: bool = False


@dataclass(eq=False)
class WorkflowRun:
    id: int
    name: str
    path: str
    event: str
    branch: str
    commit: str
    # For a pull request this is the head merged into its base, as actions/checkout gives it.
    tree: str
    actor: Account
    jobs: dict[str, JobSpec]
    created_at: str
    pull: int | None = None
    # As the event had it. A re-run gets the same event.
    draft: bool = False
    attempt: int = 1
    # Its jobs that have yet to start. They have no check until then.
    waiting: int = 0
    conclusion: str | None = None


@dataclass(eq=False)
class Deployment:
    id: int
    creator: Account
    sha: str
    ref: str
    task: str
    environment: str
    description: str | None
    payload: Json
    created_at: str
    statuses: list[Json] = field(default_factory=list)
