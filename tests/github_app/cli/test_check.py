import json
import shutil

import pytest

from tests.support.desk import Desk

POLICY = ".github/foureyes.yml"
FILES = {
    POLICY: "protected: [{paths: [docs/], approvers: ['@acme/qa']}]\n"
    "components: {core: [src/]}\ncontracts: [{paths: [schemas/]}]\n",
    ".gitignore": "*.log\n",
    "src/a.py": "a\n",
    "docs/a.md": "a\n",
    "schemas/a.json": '{"version": 1}',
}


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "clone", FILES)
    desk.git("switch", "-qc", "work")
    return desk


def verdict(desk, *arguments):
    done = desk.foureyes("check", "--json", *arguments)
    return done.returncode, json.loads(done.stdout)


def test_only_the_branchs_own_change_is_judged(desk):
    desk.commit({"src/a.py": "b\n"})
    desk.git("switch", "-q", "main")
    desk.commit({"docs/a.md": "moved on\n"})
    desk.git("switch", "-q", "work")
    done = desk.foureyes("check", "--radius", "core", "--radius", "tset/", inside="src")
    assert done.returncode == 0
    assert done.stdout == (
        "1 path changed since main; the policy on main.\n\n"
        "ok    blast radius: all inside\n"
        "        note: tset/ matches no file\n"
        "ok    protected paths: none touched\n"
    )


def test_uncommitted_work_counts_and_is_left_as_it_was(desk):
    desk.git("mv", "docs/a.md", "src/a.md")
    desk.write({"new\x1b.txt": "x", "ignored.log": "x", "schemas/a.json": '{"version": 1, "a": 2}'})
    before = desk.git("status", "--porcelain")
    done = desk.foureyes("check", "--radius", "src", "--radius", "schemas")
    assert done.returncode == 1
    assert done.stdout.splitlines()[2:] == [
        "FAIL  blast radius",
        "        docs/a.md is outside the blast radius",
        "        new\\x1b.txt is outside the blast radius",
        "FAIL  protected paths",
        "        schemas/a.json changed, but its `version` is still 1; raise it",
        "        docs/a.md needs 1 approval from @acme/qa (docs/)",
    ]
    assert desk.git("status", "--porcelain") == before
    assert verdict(desk, "--committed")[0] == 0


@pytest.mark.parametrize("branch", ["work", "main"])
def test_a_change_cannot_relax_its_own_policy(desk, branch):
    desk.git("switch", "-q", branch)
    desk.commit({POLICY: "version: 1", "docs/a.md": "b"})
    code, found = verdict(desk, "--base", "HEAD~1")
    assert (code, [hit["paths"] for hit in found["protected"]]) == (1, [[POLICY], ["docs/a.md"]])


def test_a_stacked_change_is_judged_by_the_trunks_policy(desk):
    desk.commit({POLICY: "version: 1"})
    desk.git("switch", "-qc", "child")
    desk.commit({"docs/a.md": "b"})
    code, found = verdict(desk, "--base", "work")
    assert (code, found["policy_from"], found["changed"]) == (1, "main", 1)


def test_a_broken_policy_is_a_violation_when_proposed_and_bad_input_on_the_trunk(desk):
    desk.commit({POLICY: "hiden: a"})
    code, found = verdict(desk)
    assert (code, found["policy_mistakes"][0]["nearest"]) == (1, "hidden")
    desk.git("branch", "-f", "main")
    code, found = verdict(desk)
    assert (code, "on main, line 1: hiden" in found["error"]) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["--base=--all"], "names no commit"), (["--radius", "../x"], "leaves the repository")],
)
def test_bad_input(desk, arguments, says):
    done = desk.foureyes("check", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr


def test_with_no_policy_or_no_repository_it_says_how_to_begin(tmp_path):
    desk = Desk(tmp_path, {"a": "a"})
    assert "foureyes init" in verdict(desk)[1]["error"]
    shutil.rmtree(tmp_path / ".git")
    assert "not in a git work tree" in verdict(desk)[1]["error"]


@pytest.mark.parametrize(("key", "code"), [("codeowners: required\n", 1), ("", 0)])
def test_it_names_the_owners_that_the_base_has(tmp_path, key, code):
    owners = {"CODEOWNERS": "/src/ @acme/core dev@example.com\n", POLICY: FILES[POLICY] + key}
    desk = Desk(tmp_path / "owned", FILES | owners)
    desk.write({"src/a.py": "b\n"})
    done = desk.foureyes("check")
    assert done.returncode == code
    assert "src/a.py needs 1 approval from @acme/core, dev@example.com (CODEOWNERS)" in done.stdout
