"""The scenario harness: one simulated GitHub, one real `foureyes serve`, and people who act.

    def test_a_stack_lands_root_first(repo):
        r = repo(files={"a.py": "1"}, policy={"version": 1, "required_checks": []})
        lower = r.open_pull({"a.py": "2"})
        upper = r.open_pull({"b.py": "1"}, on=lower)
        upper.approve()
        lower.approve()
        upper.label("foureyes:merge")
        assert r.merged == [lower, upper]

Fixtures
    repo        makes a repository on the shared stage, or on `stage=`; deleted after the test
    stage       the shared stage: .github, .people, .store, .app.url, .env, .wake(key), .log()
    stage_with  `stage_with({...})`: a stage shared by the tests that ask for those settings
    paced_stage a shared stage whose App spaces its writes, as it does on GitHub
    new_stage   `new_stage(env={...}, workers=1)`: a stage of the test's own, which costs seconds
    github      a simulator with no App: .url, .env, .tokens, .people.create_repo(...)

Every action takes `by=` and returns once GitHub and the App are idle. Inside
`with r.unsettled():` none waits until the block ends; with `settle=False`, not even then, and
`tests.support.stores.until` waits for one thing. See github_app/trial/people/ for the actions.

`stage.advance(seconds)` moves the App's clock and GitHub's, and returns once the timers that it
passed have done their work. It never goes back, so compare times with `stage.now()`.
`in_time(stage, condition)` moves it until the condition holds. Credentials, and a wait for a rate
limit, keep the machine's time.

People: admin, maintainer, developer, reviewer, reviewer2, triager, outsider, and the App ci.
Teams: acme/qa is reviewer; acme/core is reviewer and reviewer2. `github.set_team` changes one.

`r.sim` has the switches (simulator/switches.py): `.ci`, `.quirks`, `.requests`, `.webhooks(mode)`,
`.fail`, `.hang`, `.rate_limit`, `.before`, `.after` and `.chaos`. CI follows the repository's
workflows; `workflow()` writes one.

A test fails if the App logs an error, unless it is marked `@pytest.mark.faults`. A failing test
shows the App's log.
"""

import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path

import pytest

from simulator.behaviour import installations
from simulator.state.world import REQUESTS_PER_HOUR

TEAMS = {"qa": ["reviewer"], "core": ["reviewer", "reviewer2"]}
PACED = {"FOUREYES_WRITE_INTERVAL": "0.1"}
CLEARING_SECONDS = 45
LOG_CHARACTERS_SHOWN = 30_000
ERROR_CHARACTERS_SHOWN = 1000
WATCHED = pytest.StashKey[dict]()


def workflow(*jobs, on="pull_request", name="ci"):
    """Files for a workflow whose jobs become checks of those names. `on` is as in its YAML."""
    from github_app.trial.people.organisation import as_yaml

    jobs = {
        key: {"runs-on": "ubuntu-latest", "steps": [{"uses": "actions/checkout@v4"}]}
        for key in jobs or [name]
    }
    return {f".github/workflows/{name}.yml": as_yaml({"name": name, "on": on, "jobs": jobs})}


def bot(stage, slug):
    """Installs another App, which may do what `ci` may. Gives the name to act by."""
    github, world = stage.github, stage.github.world
    with world.lock:
        if slug not in world.apps:
            app = world.add_app(
                world.next_id(), slug, github.organisation, world.apps["ci"].permissions
            )
            home = installations.install(world, app, github.organisation, world.account("admin"))
            github.tokens[slug] = world.add_token("ghs_", app.bot, installation=home).text
    return slug


def in_time(stage, condition, seconds=120):
    """Like `until`, but it moves the clock from timer to timer, and so sleeps through none."""
    deadline = stage.now() + timedelta(seconds=seconds)
    stage.settle()
    while not (result := condition()):
        assert stage.reach_timer(deadline - stage.now()), "It did not happen in time."
        stage.settle()
    return result


def populate(github):
    github.add_user("reviewer2")
    github.add_user("maintainer", "maintain")
    reset(github)


def reset(github, seconds_ahead=0):
    """Undoes what a test may have changed beyond its own repositories."""
    github.switches.calm()
    github.organisation.teams.clear()
    for slug, members in TEAMS.items():
        github.set_team(slug, members)
    github.world.seconds_ahead = seconds_ahead
    github.world.requests_per_hour = REQUESTS_PER_HOUR
    installation = github.install()
    installation.permissions = dict(github.app.permissions)
    installation.window_ends = 0
    if installation.suspended_at:
        github.suspend(False)


def restart_periods(stage):
    """Or a sweep that earlier tests set going would fall at any moment of the next one."""
    from sqlalchemy import update

    from handlers.sweep.app import APP_SWEEP_SECONDS
    from handlers.sweep.watch import WATCH_SECONDS
    from ledger.schedule import Job

    with stage.store.write() as db:
        for key, seconds in (("watch", WATCH_SECONDS), ("app", APP_SWEEP_SECONDS)):
            timer = update(Job).filter_by(key=key).where(Job.timer_at.is_not(None))
            db.execute(timer.values(timer_at=stage.now() + timedelta(seconds=seconds)))


@contextmanager
def running_stage(env=None, workers=1):
    from github_app.trial.stage import Stage
    from tests.support.stores import empty_database

    with ExitStack() as stack:
        # Short, because the paths of Unix sockets under it are limited.
        directory = Path(tempfile.mkdtemp(prefix="fe-"))
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        url = stack.enter_context(empty_database(directory))
        database = {} if url.startswith("sqlite") else {"FOUREYES_DATABASE_URL": url}
        stage = Stage(directory, {"FOUREYES_DRAIN_SECONDS": "5"} | database | (env or {}), workers)
        populate(stage.github)
        stack.enter_context(stage)
        stage.settle()
        yield stage


class SharedStage(ExitStack):
    """Started on first use, and again after a test has left it unable to settle."""

    def __init__(self, env=None):
        super().__init__()
        self.env, self.stage = env, None

    def get(self):
        if self.stage is None:
            self.stage = self.enter_context(running_stage(self.env))
        return self.stage

    def clear(self, kept_repo_ids):
        stage, github = self.stage, self.stage.github
        reset(github, stage.clock.seconds_ahead())
        # Otherwise every later sweep would pay for this test's repositories.
        with stage.people.unsettled(settle=False):
            for id in set(github.world.repos) - kept_repo_ids:
                stage.people.repo(id).sim.calm()
                stage.people.repo(id).api("DELETE", "")
        try:
            stage.start()
            stage.settle(CLEARING_SECONDS)
        except BaseException:
            self.stage = None
            self.close()
            raise
        github.requests.clear()
        github.webhooks.log.clear()


@pytest.fixture(scope="session")
def stage_keepers():
    with ExitStack() as stack:
        yield cache(lambda settings: stack.enter_context(SharedStage(dict(settings))))


@pytest.fixture
def stage_with(stage_keepers, request):
    def borrow(env):
        keeper = stage_keepers(frozenset(env.items()))
        stage = _watch(request, keeper.get())
        restart_periods(stage)
        stack.callback(keeper.clear, set(stage.github.world.repos))
        return stage

    with ExitStack() as stack:
        yield borrow


@pytest.fixture
def stage(stage_with):
    return stage_with({})


@pytest.fixture
def paced_stage(stage_with):
    return stage_with(PACED)


@pytest.fixture
def new_stage(request):
    with ExitStack() as stack:
        yield lambda env=None, workers=1: _watch(
            request, stack.enter_context(running_stage(env, workers)), start=0
        )


@pytest.fixture
def repo(request):
    def create(files=None, policy=None, rules=None, stage=None, **settings):
        stage = stage or request.getfixturevalue("stage")
        return stage.people.create_repo(files, policy, rules, **settings)

    return create


@pytest.fixture
def github(tmp_path):
    from github_app.trial.people import People
    from github_app.trial.simulate import Simulation

    with Simulation(tmp_path / "simulation") as simulation:
        # Nothing listens at the App's address, so webhooks are logged and not sent.
        simulation.people = People(simulation, simulation.settle)
        populate(simulation)
        simulation.switches.webhooks("drop")
        yield simulation
        simulation.people.close()
    assert not simulation.crashes, "\n".join(simulation.crashes)


def _watch(request, stage, start=None):
    start = stage.log_path.stat().st_size if start is None else start
    request.node.stash.setdefault(WATCHED, {})[stage] = start
    stage.github.crashes.clear()
    stage.skips_pauses = True
    return stage


def pytest_configure(config):
    config.addinivalue_line("markers", "faults: the App is expected to log errors")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
        for stage, start in item.stash.get(WATCHED, {}).items():
            assert not stage.github.crashes, "\n".join(stage.github.crashes)
            if (errors := stage.errors(start)) and not item.get_closest_marker("faults"):
                first = str(errors[0].get("exception") or errors[0])[-ERROR_CHARACTERS_SHOWN:]
                pytest.fail(f"The App logged {len(errors)} error(s): {first}", pytrace=False)
    except BaseException:
        for stage, start in item.stash.get(WATCHED, {}).items():
            item.add_report_section(
                "call", "log of the App", stage.log(start)[-LOG_CHARACTERS_SHOWN:]
            )
            if errors := stage.errors(start):
                first = "\n".join(f"{key}: {value}" for key, value in errors[0].items())
                item.add_report_section("call", "first error of the App", first)
            item.add_report_section(
                "call", "crashes of the simulator", "\n".join(stage.github.crashes)
            )
        raise
    return result
