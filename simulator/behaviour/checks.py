"""Check suites and runs, and the events that they send."""

from typing import Any

from simulator.state.accounts import Account, App
from simulator.state.checks import CheckRun, Suite
from simulator.state.git import ZERO
from simulator.state.repos import Repo
from simulator.state.world import Event, World
from simulator.views import checks as views

MAX_RUNS_OF_ONE_NAME = 1000
# A suite takes the first of these that any of its runs has.
WORST_FIRST = ("action_required", "cancelled", "timed_out", "failure", "success", "neutral")


def add_suite(world: World, repo: Repo, app: App, sha: str, branch: str | None) -> Suite:
    suite = Suite(world.next_id(), app, sha, branch, world.now())
    repo.suites.setdefault(sha, []).append(suite)
    return suite


def suite_of(repo: Repo, app: App, sha: str) -> Suite | None:
    return next((suite for suite in repo.suites.get(sha, []) if suite.app is app), None)


def add_run(world: World, suite: Suite, name: str) -> CheckRun:
    namesakes = [run for run in suite.runs if run.name == name]
    if len(namesakes) >= MAX_RUNS_OF_ONE_NAME:
        suite.runs.remove(namesakes[0])
    suite.runs.append(CheckRun(world.next_id(), suite, name, world.now()))
    return suite.runs[-1]


def publish(world: World, repo: Repo, run: CheckRun, created: bool, completed: bool) -> None:
    suite, bot = run.suite, run.suite.app.bot
    jobs = suite.workflow.jobs.values() if suite.workflow else ()
    forgiven = {(job.name, "failure") for job in jobs if job.may_fail}
    conclusions = {
        "success" if (one.name, one.conclusion) in forgiven else one.conclusion
        for one in suite.latest()
    }
    if None in conclusions or (suite.workflow and suite.workflow.waiting):
        suite.status, suite.conclusion = "in_progress", None
    else:
        worst = next((name for name in WORST_FIRST if name in conclusions), "skipped")
        suite.status, suite.conclusion = "completed", worst
    if created:
        announce_run(world, repo, run, "created", bot)
    if completed:
        announce_run(world, repo, run, "completed", bot)
        if suite.conclusion:
            announce_suite(world, repo, suite, "completed", bot)


def announce_run(
    world: World, repo: Repo, run: CheckRun, action: str, by: Account, **extra: Any
) -> None:
    shown = views.check_run(repo, run) | {"check_suite": views.simple_suite(repo, run.suite)}
    only_for = None if action in ("created", "completed") else run.suite.app
    payload = {"check_run": shown, **extra}
    world.announce(Event("check_run", action, repo, by, payload, run.suite, only_for))


def announce_suite(world: World, repo: Repo, suite: Suite, action: str, by: Account) -> None:
    only_for = None if action == "completed" else suite.app
    payload = {"check_suite": views.suite(repo, suite)}
    world.announce(Event("check_suite", action, repo, by, payload, suite, only_for))


def follow_push(world: World, event: Event) -> None:
    """Every App that can write checks gets a suite, which stays queued if it never reports."""
    repo, push = event.repo, event.subject
    if event.name != "push" or repo is None or push.branch is None or push.new == ZERO:
        return
    for installation in world.installations.values():
        app = installation.app
        can_report = installation.permissions.get("checks") == "write"
        if can_report and repo.id in installation.repo_ids and not suite_of(repo, app, push.new):
            suite = add_suite(world, repo, app, push.new, push.branch)
            announce_suite(world, repo, suite, "requested", event.sender)
