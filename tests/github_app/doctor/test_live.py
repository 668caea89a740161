"""What `--live` refuses, and its record. tests/scenarios/test_rehearsal.py has the rehearsal."""

import json
import socket
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from github_app.doctor.live import preparation
from github_app.doctor.live.record import EXPECTED, Record
from github_app.trial.people import Rules
from ledger.base import now
from ledger.schedule import Worker
from ledger.store import Store
from tests.support.containers import IMAGE, derived_image, docker

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def beat(github, at):
    """All that the command sees of the App before it begins."""
    (data := github.directory / "data").mkdir(exist_ok=True)
    with closing(Store(f"sqlite:///{data}/foureyes.db")) as store:
        store.migrate()
        with store.write() as db:
            db.merge(Worker(id="worker", beat_at=at))


@pytest.fixture
def live(github, doctor):
    beat(github, now() + timedelta(hours=1))

    def run(repo, *options, env=None, status=2):
        name = repo if isinstance(repo, str) else repo.full_name
        result = doctor(github.env | (env or {}), "--live", name, *options)
        assert result.exit_code == status, result.output
        assert status != 2 or not [one for one in github.requests if is_a_write(one)]
        return result.output

    return run


def is_a_write(request):
    return request.method != "GET" and request.path.startswith("/repos/")


@pytest.fixture
def pushed(github, live, tmp_path):
    repo = github.people.create_empty_repo()
    live(repo, "--reviewer", "@Reviewer", "--image", IMAGE)
    repo.git(tmp_path / "foureyes-rehearsal/first-commit.git", "push", repo.clone_url, "main")
    return repo


@pytest.fixture
def ready(pushed, tmp_path):
    rules = json.loads((tmp_path / "foureyes-rehearsal/ruleset.json").read_text())
    pushed.api("POST", "/rulesets", rules)
    return pushed


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--live", "shop"], "as OWNER/NAME"),
        (["--live", ""], "as OWNER/NAME"),
        (["--live", "a/b", "--drill"], "does not go with --live"),
        (["--live", "a/b", "--reviewer", 'a"], b: ['], "one person's login"),
        (["--live", "a/b", "--image", "debian\nRUN id"], "name an image"),
        (["--live", "a/b", "--wait", "nan"], "more than 0 minutes"),
        (["--solo"], "only for --live"),
        (["--live", "a/b"], "FOUREYES_APP_ID is not set"),
    ],
)
def test_bad_options_are_named(doctor, arguments, said):
    result = doctor({}, *arguments)

    assert result.exit_code == 2 and said in result.output


def test_what_it_needs_first_is_named(github, live, tmp_path):
    repo = github.people.create_empty_repo()
    (tmp_path / "file").touch()

    assert "does not work on acme/other" in live("acme/other")
    assert "--reviewer LOGIN" in live(repo)
    assert "triager may not write" in live(repo, "--reviewer", "triager")
    assert "--dir: cannot write" in live(repo, "--dir", "file")
    assert "holds the base policy" in live(repo, env={"FOUREYES_BASE_POLICY": repo.full_name})
    assert "run in containers" in live(repo, env={"DOCKER_HOST": f"unix://{tmp_path}/none"})
    beat(github, now() - timedelta(minutes=5))
    assert "The App is not running" in live(repo)


def test_a_base_policy_that_would_call_a_model_or_forbids_solo_is_refused(github, live):
    base = {"version": 1, "image": IMAGE, "builder": {"agent": "codex", "model": "m"}}
    env = {"FOUREYES_BASE_POLICY": github.people.create_repo({}, base).full_name}
    repo = github.people.create_empty_repo()

    assert "brings its own Verifier" in live(repo, "--reviewer", "reviewer", env=env)
    assert "allows no self-approval" in live(repo, "--reviewer", "reviewer", "--solo", env=env)


def test_it_asks_only_for_what_is_still_missing(pushed, live):
    said = live(pushed)

    assert "1. Import the rules" in said and " push " not in said
    assert "prepared with --reviewer reviewer" in live(pushed, "--solo")


@pytest.fixture
def out_of_reach():
    """An image whose registry refuses connections."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{port.getsockname()[1]}/base"


def test_an_image_out_of_reach_is_named_before_the_first_commit_and_after(
    github, live, tmp_path, monkeypatch, out_of_reach
):
    monkeypatch.setattr(preparation, "DEFAULT_IMAGE", out_of_reach)
    repo = github.people.create_empty_repo()
    first = tmp_path / "foureyes-rehearsal/first-commit.git"

    assert "Run this again with --image NAME" in live(repo, "--reviewer", "reviewer")
    assert not first.exists()

    docker("tag", IMAGE, out_of_reach)
    try:
        live(repo, "--reviewer", "reviewer")
    finally:
        docker("rmi", out_of_reach)
    repo.git(first, "push", repo.clone_url, "main")
    said = live(repo)

    assert out_of_reach in said and "`docker pull`" in said and "make a new repository" in said


def test_an_image_that_does_not_build_is_not_to_be_mended_on_the_trunk(github, live, tmp_path):
    repo, files = github.people.create_empty_repo(), tmp_path / "foureyes-rehearsal"
    live(repo, "--reviewer", "reviewer", "--image", derived_image("ONBUILD COPY none /"))
    repo.git(files / "first-commit.git", "push", repo.clone_url, "main")
    repo.api("POST", "/rulesets", json.loads((files / "ruleset.json").read_text()))

    said = live(repo, env={"FOUREYES_PUBLIC_URL": None}, status=1)

    assert "does not build. The first commit names the image" in said
    assert "on the trunk" not in said


def test_history_that_it_did_not_make_is_refused(github, pushed, live):
    project = github.people.create_repo({"a.py": "1"}, {"version": 1})
    assert "does not begin with a commit that" in live(project, "--reviewer", "reviewer")

    for branch in ("idea", "foureyes/node-1", "foureyes/line/mine"):
        pushed.create_branch(branch)
        assert f"No rehearsal made the branch {branch}" in live(pushed)
        pushed.delete_branch(branch)

    pushed.commit({"tests.sh": "true"}, amend=True)
    assert "does not begin with a commit that" in live(pushed)


def test_a_later_commit_by_a_person_is_refused(pushed, live):
    sha = pushed.commit({"work/a.txt": "work/a.txt\n"})

    assert f"no rehearsal of this installation landed: {sha[:12]}" in live(pushed)


def test_rules_that_rule_out_a_parallel_line_are_refused(ready, live):
    ready.protect(Rules(checks=["ci"], strict=True))

    assert "cannot test several changes at once" in live(ready)


def test_a_wait_ends_at_its_limit_and_is_recorded(ready, live, tmp_path):
    said = live(ready, "--wait", "0.001", env={"FOUREYES_PUBLIC_URL": None}, status=1)

    [record] = tmp_path.glob("*/rehearsal-*.md")
    assert "Gave up on the App's labels after 0.001 min" in said
    assert "**Failed.**" in record.read_text()
    assert "The App has not made the label foureyes:build" in record.read_text()


def test_the_record_holds_no_secret_and_no_markup(tmp_path):
    secrets = ["hook_secret*1", "postgresql://app:db-password@db/app", "-KEY-\nline-of-a-key\n"]
    told = []
    record = Record(
        tmp_path / "r.md", NOON, {"GitHub": "https://me:proxy-pw@a"}, secrets, told.append
    )
    leak = f"hook_secret*1 db-password line-of-a-key ghs_1_{'tok.' * 9} <img src=x> | `"

    record.observe("Node", False, leak)
    record.answer("fetch", leak)
    record.note("App", leak)
    record.stop(leak.partition("<")[0])

    text = record.path.read_text()
    for part in ("secret", "db-password", "line-of", "tok.", "proxy-pw"):
        assert part not in text + str(told) + str(record.answers())
    assert "<img" not in text and text.count("&lt;img src=x&gt; \\|") == 3


@pytest.mark.parametrize(
    ("last", "outcome"), [(True, "Passed"), (False, "Failed"), (None, "Failed")]
)
def test_only_a_rehearsal_that_observed_everything_passes(tmp_path, last, outcome):
    record = Record(tmp_path / "r.md", NOON, {}, [], lambda finding: None)
    *others, name = EXPECTED
    for other in others:
        record.observe(other, True, "As expected.")
    if last is not None:
        record.observe(name, last, "Something.")

    record.end(NOON, interrupted=False)

    assert f"2027-01-04 12:00:00 UTC\n\n**{outcome}.**" in record.path.read_text()
