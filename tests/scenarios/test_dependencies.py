"""A Builder asks for a dependency, a person allows it, and the Builder goes on."""

import pytest

from tests.support.builds import APPROVE, BUILD, agents, runs, task, told
from tests.support.containers import IMAGE, staging
from tests.support.nodes import BLOCKED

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
