import os

import pytest

from github_app.trial.people import Executable, GitFailed, Link, Rules, Submodule
from tests.support.harness import workflow


@pytest.fixture
def commit(github):
    def commit(clone, path, content=b"text\n"):
        (clone / path).parent.mkdir(parents=True, exist_ok=True)
        (clone / path).write_bytes(content)
        github.people.git(clone, "add", "--all")
        github.people.git(clone, "commit", "-m", f"Add {path}")
        return github.people.git(clone, "rev-parse", "HEAD")

    return commit


def test_a_push_is_announced_with_its_pusher_not_its_author(r, commit, sent, tmp_path):
    clone = r.clone(tmp_path / "clone")
    sha = commit(clone, "b.txt")
    r.git(clone, "push", "origin", "HEAD:refs/heads/-$(odd)/name", by="reviewer")

    push = sent("push")[-1]
    assert (push["ref"], push["after"], push["created"]) == ("refs/heads/-$(odd)/name", sha, True)
    assert (push["sender"]["login"], push["commits"][0]["author"]["name"]) == ("reviewer", "admin")
    assert r.items("/activity")[0]["actor"]["login"] == "reviewer"


def test_a_large_history_fills_an_empty_repository(github, commit, tmp_path):
    r = github.people.create_empty_repo()
    r.git(tmp_path, "init", "-b", "trunk", "work")
    for number in range(150):
        (tmp_path / "work" / f"{number}.txt").write_text(str(number))
    # Past git's buffer, so that the request is chunked.
    commit(tmp_path / "work", "large.bin", os.urandom(2_000_000))
    r.git(tmp_path / "work", "tag", "-a", "v1", "-m", "First")
    r.git(tmp_path / "work", "push", r.clone_url, "trunk", "v1")

    assert r.trunk == "trunk"
    assert len(r.tree("v1")) == 151
    assert (r.clone(tmp_path / "again") / "7.txt").read_text() == "7"


def test_objects_made_through_the_api_are_sound(make, tmp_path):
    files = {
        "a/x": "1",
        "a.b": b"\0\xff",
        "a0": Executable("x"),
        "l": Link("a"),
        "s": Submodule("1" * 40),
    }
    r = make(files)
    r.commit({"a/x": None})
    clone = r.clone(tmp_path / "clone")

    r.git(clone, "fsck", "--strict")
    modes = [line.split()[0] for line in r.git(clone, "ls-tree", "HEAD").splitlines()]
    assert modes == ["100644", "100644", "100755", "120000", "160000"]


def test_a_fork_is_fetched_through_its_pull_ref_and_a_lost_commit_by_sha(r, tmp_path):
    clone = r.clone(tmp_path / "clone")
    pull = r.open_pull({"b.txt": "1"}, author="outsider", fork=True)
    first = pull.head
    pull.push({"b.txt": "2"}, force=True)

    r.git(clone, "fetch", "origin", "refs/pull/1/head")
    assert r.git(clone, "show", "FETCH_HEAD:b.txt") == "2"
    r.git(clone, "fetch", "origin", first)
    assert r.git(clone, "show", f"{first}:b.txt") == "1"
    with pytest.raises(GitFailed, match="not our ref"):
        r.git(clone, "fetch", "origin", "2" * 40)
    with pytest.raises(GitFailed, match="hidden ref"):
        r.git(clone, "push", "--force", "origin", "HEAD:refs/pull/1/head")


def test_who_may_fetch_and_push(make, app, github, commit, tmp_path):
    r = make(private=True)
    clone = r.clone(tmp_path / "clone")
    commit(clone, "b.txt")
    reader = app.mint(permissions={"contents": "read"}).json()["token"]

    with pytest.raises(GitFailed, match="not found"):
        r.git(clone, "fetch", by="outsider")
    with pytest.raises(GitFailed, match="denied to triager"):
        r.git(clone, "push", by="triager")
    with pytest.raises(GitFailed, match="denied to foureyes"):
        app.git(clone, "push", token=reader)
    app.git(clone, "push")
    assert "b.txt" in r.files()
    github.expire_tokens()
    with pytest.raises(GitFailed, match=r"Authentication failed|could not read Username"):
        app.git(clone, "fetch")


@pytest.mark.parametrize("classic", [False, True])
def test_rules_apply_to_a_push(make, commit, tmp_path, classic):
    r = make(rules=Rules(checks=["ci"], approvals=1, signatures=True, classic=classic))
    clone = r.clone(tmp_path / "clone")
    commit(clone, "b.txt")

    with pytest.raises(GitFailed) as failure:
        r.git(clone, "push", "--atomic", "origin", "main", "main:other", by="developer")
    for reason in ("GH013", "through a pull request", '"ci" is expected', "verified signatures"):
        assert reason in str(failure.value)
    assert r.branches == ["main"]
    r.git(clone, "push", by="admin")
    with pytest.raises(GitFailed, match="Cannot force-push"):
        r.git(clone, "push", "--force", "origin", "HEAD~1:main", by="developer")


def test_taking_in_a_changed_workflow_needs_the_permission(r, app, tmp_path):
    pull = r.open_pull({"b.txt": "1"})
    r.commit(workflow())
    clone = r.clone(tmp_path / "clone")
    r.git(clone, "merge", "--no-edit", f"origin/{pull.branch}")
    without = app.mint(permissions={"contents": "write"}).json()["token"]

    with pytest.raises(GitFailed, match=r"ci.yml` without `workflows` permission"):
        app.git(clone, "push", "origin", f"HEAD:{pull.branch}", token=without)
    app.git(clone, "push", "origin", f"HEAD:{pull.branch}")
    assert len(pull.commits) == 2


def test_a_branch_that_moves_during_a_push_is_not_overwritten(r, app, commit, tmp_path):
    clone = r.clone(tmp_path / "clone")
    commit(clone, "mine.txt")
    r.sim.before("POST", "git-receive-pack", lambda: r.commit({"theirs.txt": "1"}))

    with pytest.raises(GitFailed, match="but expected"):
        app.git(clone, "push", "--force-with-lease")
    assert "theirs.txt" in r.files()


def test_a_branch_cannot_be_a_directory_of_another(r, tmp_path):
    r.create_branch("foureyes")
    clone = r.clone(tmp_path / "clone")

    with pytest.raises(GitFailed, match="cannot lock ref"):
        r.git(clone, "push", "origin", "HEAD:refs/heads/foureyes/node-1")
    r.git(clone, "push", "origin", ":foureyes")
    r.git(clone, "push", "origin", "HEAD:refs/heads/foureyes/node-1")
    r.delete_branch("foureyes/node-1")
    r.create_branch("foureyes")
    assert r.branches == ["foureyes", "main"]
