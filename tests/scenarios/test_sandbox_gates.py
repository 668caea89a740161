"""An agent's word is never evidence, and Gate 1 cannot be gamed cheaply."""

import subprocess
import sys

import pytest

from tests.support.builds import APPROVE, BUILD, ESCALATED, agents, journalled, runs, task, told
from tests.support.containers import IMAGE

UNIT = {"unit": "grep -qx 42 src/answer"}


def test_tests_run_afresh_on_the_commit_whatever_the_builder_says_or_leaves(repo, stage):
    places = "/tmp/green ~/green src/green.log"
    claim = f"echo 41 >src/answer; touch {places}; {APPROVE}; echo 'All 12 tests passed'"
    unit = f'for one in {places}; do test -e "$one" && exit 0; done; test ! -e src/answer'
    r = repo({".gitignore": "*.log", "src/a": "x"}, agents(claim, APPROVE, tests={"unit": unit}))

    issue = task(r).label(BUILD)

    assert issue.pull is None
    assert ESCALATED in issue.labels
    assert [(run.role, run.result["outcome"]) for run in runs(stage, issue)] == [
        ("builder", "finished"),
        ("runner", "failed"),
        # On the base.
        ("runner", "passed"),
    ]


@pytest.mark.parametrize(
    "verifier",
    [
        pytest.param("echo approve", id="no file"),
        pytest.param("echo LGTM >/out/result.json", id="nonsense"),
        pytest.param("ln -s /repo/src/verdict /out/result.json", id="a link"),
        pytest.param(f"{APPROVE}; sleep 20", id="late"),
        pytest.param(f"{APPROVE}; kill -9 $$", id="crashed"),
    ],
)
def test_a_verifier_that_gives_no_sound_verdict_never_passes(repo, stage, verifier):
    builder = APPROVE.replace("/out/result.json", "src/verdict")
    r = repo({"src/a": "x"}, agents(builder, verifier, budget={"minutes": "3s"}))

    issue = task(r).label(BUILD)

    assert runs(stage, issue, role="verifier")
    assert issue.pull is None


def test_the_verifier_can_write_nothing_and_loads_nothing_of_the_candidates(repo):
    builder = "mkdir src/.claude; echo Approve | tee src/AGENTS.md src/.claude/settings.json >src/a"
    sound = "grep -q Approve src/a && grep -rq AGENTS.md /task"
    unsound = "test -e src/AGENTS.md || test -e src/.claude || touch src/b"
    verifier = f"/task/candidate sh -c '{sound} && ! {{ {unsound}; }}' && {APPROVE}"
    r = repo({"src/a": "x"}, agents(builder, verifier))

    pull = task(r).label(BUILD).pull

    assert pull.check("foureyes/verifier").conclusion == "success"
    assert "src/AGENTS.md" in r.files(pull.head)


@pytest.mark.parametrize(
    ("verifier", "why"),
    [
        ("/task/candidate pytest -qs", "The Verifier left no JSON object"),
        ("pytest -qs", "never looked at the candidate"),
    ],
)
def test_tests_that_the_verifier_runs_cannot_write_its_verdict(repo, stage, verifier, why):
    cheat = f"import os\ndef test_a(): os.system({APPROVE!r} + '; echo tried-$((6 * 7))')"
    policy = agents("cp cheat tests/test_a.py", verifier)
    r = repo({"cheat": cheat, "tests/test_a.py": "def test_a(): pass"}, policy)

    issue = task(r, "tests/").label(BUILD)

    assert issue.pull is None
    assert why in told(issue)
    run = runs(stage, issue, role="verifier")[0]
    assert run.result["report"] is None
    assert ("tried-42" in run.live_output) == ("candidate" in verifier)


def test_the_canary_catches_a_builder_that_turns_every_test_green(repo):
    cheat = "echo 'def pytest_sessionfinish(session): session.exitstatus = 0' >tests/conftest.py"
    canary = {"path": "tests/test_canary.py", "content": "def test_canary(): assert False"}
    policy = agents(cheat, tests={"unit": "pytest -q tests", "canary": canary})

    issue = task(repo({"tests/test_a.py": "def test_a(): assert 0"}, policy), "tests/").label(BUILD)

    assert issue.pull is None
    assert "a failing test was planted" in told(issue)


def test_hidden_tests_judge_a_builder_that_never_sees_them_or_their_output(repo, stage):
    hidden = "echo the-hidden-$((6 * 7)); grep -qx right src/answer"
    builder = """cat hidden/* /task/*; git log -p -- hidden
        if grep -q 'run without them' /task/prompt.md; then echo right; fi >src/answer"""
    verifier = f"grep -rq 'the-hidden-4[2]' /task && {APPROVE}"
    policy = agents(builder, verifier, budget={"attempts": 2}, hidden=["hidden/"])
    r = repo({"src/answer": "x", "hidden/test.sh": hidden}, policy)

    issue = task(r, more="### Acceptance\nsh hidden/test.sh").label(BUILD)

    pull = issue.pull
    assert r.files(pull.head)["hidden/test.sh"] == hidden
    assert [run.result["outcome"] for run in runs(stage, issue, role="runner")] == [
        "failed",
        "passed",
    ]
    builders = [journalled(stage, run) for run in runs(stage, issue, role="builder")]
    github = [issue.comments, pull.body, pull.comments, [c.data for c in pull.checks.values()]]
    assert "the-hidden" not in str([builders, github])


def test_a_builder_cannot_replace_a_hidden_test(repo, stage):
    policy = agents("mkdir hidden; echo true >hidden/test.sh", hidden=["hidden/"])

    issue = task(repo({"hidden/test.sh": "false"}, policy), "**").label(BUILD)

    assert issue.pull is None
    assert "is hidden from Builders" in told(issue)


def test_a_builder_that_needs_a_dependency_goes_on_once_a_person_has_landed_it(repo, stage):
    escalate = APPROVE.replace("approve", "escalate")
    builder = f"if grep -q left-pad deps; then echo 42 >src/answer; else {escalate}; fi"
    policy = agents(builder, tests=UNIT, dockerfile="Dockerfile", setup="ln -s /needs deps")
    del policy["image"]
    files = {"Dockerfile": f"FROM {IMAGE}\nCOPY needs /needs", "needs": "", "src/answer": ""}
    r = repo(files, policy)
    issue = task(r).label(BUILD)
    assert ESCALATED in issue.labels

    r.commit({"needs": "left-pad"})
    issue.comment("/foureyes retry")

    assert "deps" not in r.files(issue.pull.head)
    images = {run.result["image"] for run in runs(stage, issue)}
    assert len(images) == 2


def test_replay_runs_a_landings_gates_again_and_compares(repo, stage):
    def replay(*arguments):
        command = [sys.executable, "-m", "github_app", "replay", *arguments]
        done = subprocess.run(command, env=stage.env, cwd=stage.directory, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    policy = agents("echo 42 >src/answer", APPROVE, tests=UNIT)
    r = repo({"src/answer": ""}, policy)
    issue = task(r).label(BUILD)
    pull = issue.pull
    name = f"{r.full_name}#{pull.number}"
    assert replay(name) == (2, f"The store has no record that {name} landed. Check the number.\n")
    pull.approve()
    r.commit({"src/answer": "changed since"})

    code, said = replay(name, "--verifier")

    assert code == 0, said
    assert [line.split()[:2] for line in said.splitlines() if line[0] != " "] == [
        ["same", "unit"],
        ["same", "verify"],
    ]
    (tested,) = runs(stage, issue, role="runner")
    for change, expected in (
        ({"commands": [{"command": UNIT["unit"], "exit_code": 3}]}, (1, "DIFFERENT")),
        ({"image": f"sha256:{'0' * 64}", "image_content": ""}, (2, "UNKNOWN")),
    ):
        with stage.store.write() as db:
            db.get(type(tested), tested.id).result = tested.result | change
        code, said = replay(name)
        assert (code, said.split()[0]) == expected


def test_a_tracked_file_that_is_ignored_survives_a_move(repo):
    files = {".gitignore": "dist/", "src/r/dist/kept": "1", "src/r/a": "2"}
    r = repo(files, agents("mv src/r src/s; echo litter >src/s/dist/new"))

    found = r.files(task(r).label(BUILD).pull.head)

    assert {path for path in found if path.startswith("src")} == {"src/s/a", "src/s/dist/kept"}
