"""A Builder asks for a dependency, a person allows it, and the Builder goes on."""

import pytest

from policies.messages.dependencies import asked
from tests.support.builds import APPROVE, BUILD, agents, runs, task, told
from tests.support.containers import IMAGE, staging
from tests.support.nodes import BLOCKED, team

# The registry is a listener on a network of the test's own.
FILES = {
    "Dockerfile": f"FROM {IMAGE}\nCOPY wanted locked get /deps/\n"
    "RUN cp /deps/locked /installed; ! grep -q broken /deps/wanted\n",
    "get": "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | socat -t 5 - TCP:staging:8000 | tail -n 1",
    "wanted": "old\n",
    "locked": "old 1\n",
    "src/a": "x",
}
LOCK = """version=$(sh get) && ! grep -q unknown wanted && ls -A && touch litter \
    && sed "s/$/ $version/" wanted >locked"""
ASK = """echo '{"outcome": "dependency", "reason": "For @everyone."}' >/out/result.json; exit"""
BUILDER = f"""
    name=$(sed -n 's/^NEEDS //p' /task/prompt.md | tail -n 1)
    grep -q $name /installed || {{ echo $name >>wanted; echo begun >src/early; {ASK}; }}
    git apply /task/previous.diff; cp /installed src/$name; sh get >src/reached 2>&-; %s"""


@pytest.fixture(scope="module")
def registry():
    with staging("2") as network:
        yield network


@pytest.fixture
def stage(stage_with, registry):
    return stage_with({"FOUREYES_REGISTRY_NETWORK": registry})


def project(repo, then="true", **more):
    verifier = f"! /task/candidate grep -q new /installed && ! grep -q new /installed && {APPROVE}"
    policy = agents(BUILDER % then, verifier, lock=LOCK, dockerfile="Dockerfile", **more)
    return repo(FILES, policy | {"image": None, "tests": {"unit": "cmp locked /installed"}})


def needing(r, name, more=""):
    return task(r, more=f"### Notes\nNEEDS {name}\n{more}").label(BUILD)


def test_a_dependency_that_was_allowed_can_be_taken_out_again(repo):
    drop = "echo old >wanted; echo 'old 1' >locked"
    r = project(repo, f"if grep -q 'Drop it' /task/prompt.md; then {drop}; fi")
    issue = needing(r, "new")
    issue.comment("/foureyes allow")

    issue.comment("/foureyes modify Drop it")

    assert not {"wanted", "locked"} & set(issue.pull.changed_files), told(issue)


def test_a_dependency_is_shown_allowed_locked_installed_and_lands(repo, stage, auditor):
    r = project(repo)
    issue = needing(r, "new")
    assert BLOCKED in issue.labels and " old\n+new\n" in told(issue)
    assert "@everyone" not in told(issue) and "begun" not in told(issue)

    r.set_role("reviewer2", "read")
    issue.comment("/foureyes allow", by="reviewer2")
    assert [run.purpose for run in runs(stage, issue)] == ["build"]

    issue.comment("/foureyes allow")

    [lock] = runs(stage, issue, purpose="lock")
    assert lock.result["commands"][0]["output"].split() == [".git", "get", "locked", "wanted"]
    pull, files = issue.pull, r.files(issue.pull.head)
    assert set(pull.changed_files) == {"locked", "src/early", "src/new", "src/reached", "wanted"}
    assert files["locked"] == files["src/new"] == "old 2\nnew 2\n"
    assert files["src/reached"] == ""
    assert {run.attempt for run in runs(stage, issue)} == {1}

    child = needing(r, "new", f"### Stacked on\n#{issue.number}")
    assert "asks for" not in told(child) and not runs(stage, child, purpose="lock")

    pull.approve()
    pull.label("foureyes:merge")
    assert pull.merged
    verified = auditor(r)("audit", "verify", "--key", "key.pub")
    assert verified.returncode == 0, verified.stdout


def test_it_covers_only_the_text_that_was_shown(repo, stage):
    issue = needing(project(repo, then="echo more >>wanted"), "first")
    issue.comment("/foureyes modify instead:\nNEEDS new")
    named = told(issue).rpartition("`/foureyes allow ")[2][:12]

    issue.comment("/foureyes allow")
    issue.comment(f"/foureyes allow {'0' * 12}")
    assert told(issue).count("That allowed nothing") == 2 and not runs(stage, issue, purpose="lock")

    issue.comment(f"/foureyes allow {named}")
    assert runs(stage, issue, purpose="lock")
    assert issue.pull is None and "wanted is outside the blast radius" in told(issue)


@pytest.mark.parametrize(
    ("name", "reason"), [("unknown", "`lock` exited with 1"), ("broken", "does not build with")]
)
def test_a_dependency_that_cannot_be_had_fails_the_attempt(repo, name, reason):
    r = project(repo)
    issue = needing(r, name)

    issue.comment("/foureyes allow")

    assert issue.pull is None and reason in told(issue)


def test_a_command_from_before_the_change_was_shown_allows_nothing(repo, stage):
    r = project(repo)
    with r.unsettled():
        issue = needing(r, "new")
        issue.comment("/foureyes allow")

    assert BLOCKED in issue.labels and not runs(stage, issue, purpose="lock")
    assert "allowed nothing" in told(issue)


def test_one_that_conflicts_with_the_trunk_is_asked_for_again(repo):
    r = project(repo, budget={"attempts": 2})
    issue = needing(r, "new")
    r.commit({"wanted": "old\ntheirs\n", "locked": "old 2\ntheirs 2\n"})

    issue.comment("/foureyes allow")
    issue.pull.approve()
    assert not issue.pull.merged and " theirs\n+new\n" in told(issue)
    issue.comment("/foureyes allow")

    assert r.files(issue.pull.head)["wanted"] == "old\ntheirs\nnew\n"


def test_a_sub_issues_request_never_takes_out_a_siblings_package(repo):
    policy = agents(BUILDER % "rm src/early src/reached", lock=LOCK, dockerfile="Dockerfile")
    r = repo(FILES, policy | {"image": None, "budget": {"attempts": 4}})
    issue, *parts = team(r, *(f"NEEDS {one}\n### Blast radius\nsrc/" for one in ("left", "right")))

    for _ in range(3):
        for part in parts:
            part.comment("/foureyes allow")

    assert not any(f"\n-{one}" in told(part) for part in parts for one in ("left", "right"))
    assert sorted(r.files(issue.pull.head)["wanted"].split()) == ["left", "old", "right"]


def test_tests_do_not_get_a_package_that_the_builder_took_out_again(repo):
    r = project(repo, then="echo old >wanted; echo old 1 >locked")
    issue = task(r, "**", more="### Notes\nNEEDS new\n### Acceptance\n`grep -q new /installed`")

    issue.label(BUILD).comment("/foureyes allow")

    assert issue.pull is None and "1 of 2 commands failed" in told(issue)


def test_a_file_that_is_not_text_is_never_carried_over_corrupted(repo):
    builder = f"""grep -q new /installed || {{ echo new >>wanted; echo begun >src/early
        printf '\\211\\0\\377' >src/image; {ASK}; }}
        git apply /task/previous.diff; grep 'not text' /task/previous.diff >src/said"""
    r = repo(FILES, agents(builder, lock=LOCK, dockerfile="Dockerfile") | {"image": None})
    issue = task(r).label(BUILD)

    issue.comment("/foureyes allow")

    assert set(issue.pull.changed_files) == {"locked", "src/early", "src/said", "wanted"}
    assert "src/image" in r.files(issue.pull.head)["src/said"]


def test_a_carriage_return_cannot_disguise_an_added_line():
    assert "+# needed\\r other\n" in asked("Why.", "+# needed\r other\n", "a" * 40, False)
