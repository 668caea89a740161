"""`doctor --live` as its operator runs it. The test does only what the output asks of people."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from json import loads
from pathlib import Path

import pytest

from github_app.doctor.live.record import EXPECTED
from github_app.trial.people import Pull
from github_app.trial.people.issues import Issue
from tests.support.containers import IMAGE


class Operator:
    def __init__(self, stage, directory):
        self.stage, self.directory = stage, directory
        self.repo = stage.people.create_empty_repo()
        self.output = ""

    @contextmanager
    def started(self, *options):
        command = [sys.executable, "-m", "github_app", "doctor", "--live", self.repo.full_name]
        with subprocess.Popen(
            [*command, "--wait", "2", *options],
            env=self.stage.env,
            cwd=self.directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as self.process:
            self.output = ""
            try:
                yield
                self.output += self.process.stdout.read()
                self.process.wait()
            finally:
                self.process.kill()
                print(self.output)

    def run(self, *options):
        with self.started(*options):
            pass
        return self.process.returncode

    def request(self):
        """The next thing that it asks of a person."""
        start = len(self.output)
        while not (found := re.search(r"(?s)Your turn\. (.*?)\n\n", self.output[start:])):
            line = self.process.stdout.readline()
            assert line, "It ended without asking."
            self.output += line
        return found[1]

    def prepare(self, *options):
        assert self.run("--reviewer", "reviewer", "--image", IMAGE, *options) == 2
        assert self.repo.branches == []
        _, git_dir, _, *where = shlex.split(re.search(r"git --git-dir.* push .*", self.output)[0])
        self.repo.git(Path(git_dir.partition("=")[2]), "push", *where)
        rules = Path(re.search(r"/\S+\.json", self.output)[0])
        self.repo.api("POST", "/rulesets", loads(rules.read_text()))

    def label(self, by="developer"):
        request = self.request()
        with self.repo.unsettled(settle=False):
            self.linked_issue(request).label("foureyes:hold", by=by)
            for number in reversed(re.findall(r"#(\d+)", request)):
                Issue(self.repo, int(number)).label("foureyes:build", by=by)

    def approve(self):
        numbers = re.findall(r"/pull/(\d+)", self.request())
        with self.repo.unsettled(settle=False):
            for number in numbers:
                Pull(self.repo, int(number)).approve("reviewer")

    def linked_issue(self, request):
        return Issue(self.repo, int(re.search(r"/issues/(\d+)", request)[1]))

    @property
    def record(self):
        return Path(re.search(r"The record is (.*)", self.output)[1]).read_text()

    @property
    def reached(self):
        rows = re.findall(r"(?m)^\| (.+?) \|.*\| (pass|FAIL) \|$", self.record)
        return dict(rows)

    @property
    def leftovers(self):
        self.stage.settle()
        still_open = [one for one in (*self.repo.issues, *self.repo.pulls) if one.state == "open"]
        return still_open + sorted(set(self.repo.branches) - {"main", "foureyes/audit"})


@pytest.fixture
def operator(stage, tmp_path):
    return Operator(stage, tmp_path)


def test_a_rehearsal_passes_and_run_again_fails_when_a_control_does(operator, stage):
    repo = operator.repo
    operator.prepare()

    with operator.started():
        operator.label()
        operator.approve()
        held = operator.linked_issue(operator.request())
        assert len(repo.merged) == 1
        repo.sim.ci.hold()  # Or one candidate might pass before the next is made.
        held.unlabel("foureyes:hold")
        repo.sim.ci.release()

    assert operator.process.returncode == 0
    assert operator.reached == dict.fromkeys(EXPECTED, "pass")
    record = operator.record
    assert "**Passed.**" in record and "a simulator, which shows nothing about real" in record
    assert "| No: it moved for 0 of " in record
    assert "just made through the API, was fetched" in record
    assert "| Yes, in this one try" in record
    assert record.count("| Not tried. ") == 3
    folders = sorted(path.split("/")[0] for path in repo.files() if ".txt" in path)
    assert folders == ["guarded"] + ["work"] * 4
    kinds = [one["activity_type"] for one in repo.items("/activity?ref=refs/heads/main")]
    assert kinds == ["pr_merge"] * 5 + ["branch_creation"]
    assert operator.leftovers == []
    secrets = [stage.env["FOUREYES_WEBHOOK_SECRET"], stage.env["FOUREYES_CLIENT_SECRET"]]
    secrets += [*stage.github.private_key.splitlines(), *stage.github.world.tokens]
    assert not [secret for secret in secrets if secret in record + operator.output]

    # Its own landings are no foreign history.
    with operator.started():
        operator.label()
        operator.request()
        [rules] = repo.items("/rulesets")
        repo.api("DELETE", f"/rulesets/{rules['id']}")
        sealed = repo.issues[-1].pull
        with repo.unsettled(settle=False):
            sealed.merge()

    assert operator.process.returncode == 1
    assert f"admin merged #{sealed.number}." in operator.output
    assert "**Failed.**" in operator.record
    assert operator.reached == {
        **dict.fromkeys(["Set-up", "Build", "Tidying"], "pass"),
        "Protected path, refused": "FAIL",
    }
    assert operator.leftovers == []


def test_ctrl_c_leaves_a_record_and_the_next_run_clears_up_after_kill_9(operator):
    operator.prepare()
    with operator.started():
        operator.request()
        operator.process.kill()
    [unfinished] = operator.directory.glob("*/rehearsal-*.md")
    assert "**Unfinished.**" in unfinished.read_text()
    assert len(operator.leftovers) == 6

    with operator.started():
        operator.request()
        assert [issue.state for issue in operator.repo.issues] == ["closed"] * 6 + ["open"] * 6
        operator.process.send_signal(signal.SIGINT)

    assert operator.process.returncode == 130
    assert "**Interrupted.**" in operator.record
    assert operator.reached == {"Set-up": "pass", "Tidying": "pass"}
    assert operator.leftovers == []


def test_it_tidies_alone_if_the_app_stops_and_the_app_undoes_none_of_that(operator, stage):
    operator.prepare()
    with operator.started():
        operator.label()
        operator.request()
        stage.app.stop()

    assert operator.process.returncode == 1
    assert "The App is not running" in operator.record
    stage.start()
    assert operator.leftovers == []
