"""`foureyes try`: the ordinary App, on a simulated GitHub that holds a copy of one repository."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import select

from github_app.clone import Clone
from github_app.trial import try_report
from github_app.trial.passing_stage import passing_stage, rests
from github_app.trial.people import GitFailed, Issue, Repo
from github_app.trial.stage import Stage
from github_app.trial.try_inputs import (
    REPOSITORY,
    CannotTry,
    Copy,
    make_copy,
    read_issue,
    read_policy,
    read_settings,
)
from ledger.work import Attempt, Run
from policies.config.file import BasePolicy
from sandbox.engine import Engine
from sandbox.errors import EngineDown

POLL_SECONDS = 0.2
# These need the operator's grants, which a trial does not have.
STAGED = ("integration", "e2e")

Tell = Callable[[str], None]


def try_issue(
    path: Path,
    issue_file: Path,
    tell: Tell,
    approves_plan: Callable[[], bool],
    base: BasePolicy | None = None,
) -> try_report.TryReport:
    title, body = read_issue(issue_file)
    clone = Clone(path)
    policy = read_policy(clone, base)
    settings = read_settings(policy)
    try:
        Engine().version()
    except EngineDown as error:
        raise CannotTry(str(error)) from None
    with tempfile.TemporaryDirectory(prefix="foureyes-try-") as folder:
        copy = make_copy(clone, policy, Path(folder, "copy.git"), base.policy if base else None)
        tell(try_report.opening(clone.root, copy))
        # The App may be stopped in the middle of a run, whose files must go with the rest.
        settings = {**settings, "TMPDIR": folder}
        with passing_stage(Path(folder), settings) as stage, stage.people.unsettled(settle=False):
            issue = _upload(stage, copy).open_issue(title, body)
            trial = _Trial(stage, issue, tell, settings.get("FOUREYES_CURRENCY", "$"))
            try:
                trial.run(approves_plan)
            except (CannotTry, KeyboardInterrupt):
                tell(try_report.cost(trial.runs(), trial.currency))
                raise
            return try_report.report(stage, issue, trial.runs(), trial.currency)


def _upload(stage: Stage, copy: Copy) -> Repo:
    repo = stage.people.create_empty_repo(REPOSITORY.partition("/")[2], private=True)
    try:
        repo.git(copy.path, "push", repo.clone_url, f"{copy.commit}:refs/heads/{repo.trunk}")
    except GitFailed as error:
        raise CannotTry(f"The repository could not be copied. {error}") from None
    stage.settle()
    return repo


class _Trial:
    def __init__(self, stage: Stage, issue: Issue, tell: Tell, currency: str) -> None:
        self._stage, self._issue, self._tell, self.currency = stage, issue, tell, currency
        self._told: set[str] = set()
        self._started = time.monotonic()

    def run(self, approves_plan: Callable[[], bool]) -> None:
        self._issue.label("foureyes:build")
        self._follow()
        if try_report.awaits_approval(self._stage, self._issue):
            self._tell(try_report.said(self._issue))
            if approves_plan():
                self._issue.comment("/foureyes approve")
                self._follow()
            else:
                self._tell("The plan was not approved. With --approve-plan it is built.")

    def runs(self) -> list[Run]:
        with self._stage.store.read() as db:
            return list(db.scalars(select(Run).order_by(Run.id)))

    def _follow(self) -> None:
        """Until the App waits for a person. Budgets bound the time."""
        stage, resting = self._stage, False
        while not resting:
            time.sleep(POLL_SECONDS)
            resting = rests(stage)
            runs = self.runs()
            self._tell_news(runs)
            # The App would try again or wait for its operator, who is the person watching this.
            for run in runs:
                if run.purpose not in STAGED and (why := try_report.obstacle(run)):
                    raise CannotTry(why)
            for error in stage.errors():
                raise CannotTry(f"The App failed: {error.get('exception') or error}")

    def _tell_news(self, runs: list[Run]) -> None:
        with self._stage.store.read() as db:
            attempts = list(db.scalars(select(Attempt).where(Attempt.why != "")))
        for line in try_report.events(runs, attempts):
            if line not in self._told:
                self._told.add(line)
                minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
                self._tell(f"{minutes:3}:{seconds:02}  {line}")
