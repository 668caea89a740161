"""Telling what the App does as it does it, from its own journal and from CI's runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.text import Text
from sqlalchemy.orm import Session

from github_app.trial.passing_stage import rests
from github_app.trial.people import Repo
from github_app.trial.stage import SETTLE_SECONDS, Stage, StageError
from ledger import journal
from ledger.work import Run

POLL_SECONDS = 0.1
GOOD, BAD, PLAIN = "green", "yellow", ""

_GATES = {"unit": "unit tests", "integration": "integration tests", "e2e": "end-to-end tests"}
_AGENTS = {
    "build": "a Builder starts, with no network",
    "plan": "a planner reads the trunk, and can write nothing",
    "trace": "the Verifier traces the failure",
}
_PUSHES = {
    "release": "released: CI may now see it",
    "restack": "restacked on its new base, to be tested again",
}


class Narrator:
    def __init__(self, stage: Stage, console: Console) -> None:
        self._stage, self._console = stage, console
        self._started = time.monotonic()
        self._told = 0
        self._ci_told: set[int] = set()
        self.repo: Repo | None = None
        self.faults: list[str] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @contextmanager
    def scene(self, what: str) -> Iterator[None]:
        """People act inside it. It ends once the App waits for a person again."""
        self._console.print(Text(f"\n{what}", "bold"))
        with self._stage.people.unsettled(settle=False):
            yield
        deadline = time.monotonic() + SETTLE_SECONDS
        while time.monotonic() < deadline:
            resting = rests(self._stage)
            self._tell_news()
            if resting:
                return
            time.sleep(POLL_SECONDS)
        raise StageError(f"The App was still busy after {SETTLE_SECONDS} s.")

    def expect(self, holds: object, what: str) -> None:
        self._line(
            f"✓ {what}" if holds else f"✗ It is not so that: {what}", GOOD if holds else "red"
        )
        if not holds:
            self.faults.append(what)

    def _line(self, text: str, style: str = PLAIN) -> None:
        self._console.print(Text.assemble((f"{self.seconds:5.1f}s  ", "dim"), (text, style)))

    def _tell_news(self) -> None:
        with self._stage.store.read() as db:
            while entries := journal.entries(db, after=self._told):
                self._told = entries[-1].seq
                for entry in entries:
                    if told := _words(db, entry):
                        self._line(*told)
        for index, run in enumerate(self.repo.sim.ci.runs if self.repo else ()):
            if run.conclusion and index not in self._ci_told:
                self._ci_told.add(index)
                self._line(f"CI on {run.branch} at {run.commit[:7]}: {run.conclusion}", "dim")


def _words(db: Session, entry: journal.JournalEntry) -> tuple[str, str] | None:
    issue, pull = f"issue #{entry.issue or entry.node}", f"pull request #{entry.pull}"
    if entry.kind in ("run_started", "run_ended"):
        return _run(db.get_one(Run, entry.run), entry.kind, issue)
    data: dict[str, Any] = journal.expand(db, entry)
    match entry.kind:
        case "attempt_moved" if data["state"] == "accepted":
            return f"{issue}: the Verifier approves", GOOD
        case "attempt_moved" if data["why"]:
            return f"{issue}: attempt {entry.attempt} is sent back: {data['why']}", BAD
        case "pull_opened":
            return f"{issue}: {pull} is open, on {data['target']}", GOOD
        case "push_intended" if data["why"] in _PUSHES:
            return f"{pull}: {_PUSHES[data['why']]}", PLAIN
        case "retargeted":
            return f"{pull}: retargeted to {data['to']}", PLAIN
        case "landing_verified":
            return f"{pull} has landed as {data['commit'][:7]}, the tree that was tested", GOOD
        case "plan_shown":
            return f"{issue}: plan version {data['version']} waits for a person", GOOD
    return None


def _run(run: Run, kind: str, issue: str) -> tuple[str, str] | None:
    if kind == "run_started" and run.purpose in _AGENTS:
        again = f" (attempt {run.attempt})" if (run.attempt or 1) > 1 else ""
        return f"{issue}: {_AGENTS[run.purpose]}{again}", PLAIN
    if kind == "run_ended" and run.purpose in (*_GATES, "oracle"):
        outcome = run.result.get("outcome", run.state)
        if run.purpose == "oracle":
            return f"{issue}: the App runs the plan's oracle itself, on the trunk", PLAIN
        fine = outcome == "passed"
        return (
            f"{issue}: {_GATES[run.purpose]} {outcome}, in a fresh container",
            PLAIN if fine else BAD,
        )
    return None
