"""The blast radius, protected paths and contracts, on people's pull requests."""

import os

from github_app.trial.people.files import Executable, Link, Submodule
from tests.support.harness import workflow
from tests.support.path_checks import (
    APPROVED,
    DECISION,
    MERGE,
    PROTECTED,
    RADIUS,
    READY,
    STACK,
    UNTOUCHED,
    WAITING,
    annotated,
    guarding,
    said,
    verdict,
    within,
)

STOWAWAY = ("action_required", "It also holds work that is not its own and has not landed")


def test_a_fork_is_told_what_it_broke_and_what_to_do(repo):
    r = repo(policy=guarding("@acme/qa"), private=False)
    files = {"src/a.py": "1", DECISION: "Yes."}
    pull = r.open_pull(files, author="outsider", fork=True, body=within("src/"))

    assert verdict(pull, RADIUS) == ("failure", "1 path is outside the blast radius")
    assert said(pull, RADIUS).startswith(
        "- `docs/decisions/007.md` is outside the blast radius\n\nUndo those changes, or widen the"
        " blast radius in the description. Widening lapses approvals."
    )
    assert verdict(pull) == WAITING
    assert said(pull) == (
        "`docs/decisions/`: needs 1 approval from `acme/qa`. Can still approve: `reviewer`.\n\n"
        "- `docs/decisions/007.md`\n\n"
        "Their review is requested. This check runs again by itself when they answer."
    )
    notes = pull.check(RADIUS).annotations + pull.check(PROTECTED).annotations
    assert [(note["path"], note["message"]) for note in notes] == [
        (DECISION, "This is outside the blast radius: src/"),
        (DECISION, "This is under docs/decisions/, which needs 1 approval from acme/qa."),
    ]

    pull.approve()
    pull.label(MERGE)
    assert (verdict(pull), annotated(pull)) == (APPROVED, [])
    assert not pull.merged
    assert "It changes `docs/decisions/007.md`, outside its blast radius." in said(pull, READY)

    pull.push({DECISION: None})
    assert verdict(pull, RADIUS) == ("success", "1 path is inside the blast radius")
    assert verdict(pull) == UNTOUCHED
    pull.approve()
    assert pull.merged


def test_every_kind_of_change_is_a_change_to_its_path(repo):
    before = {"moved": "Text to move.", "deleted": "2", "mode": "3", "linked": "4"}
    before |= {"link": Link("a"), "module": Submodule("1" * 40), "untouched": "5"}
    after = {"moved": None, "deleted": None, "mode": Executable("3"), "linked": Link("../../src")}
    after |= {"link": Link("b"), "module": Submodule("2" * 40)}
    before, after = ({f"docs/decisions/{k}": v for k, v in f.items()} for f in (before, after))
    r = repo(before, guarding())
    allowed = {"src/moved": "Text to move.", "src/link": Link("../docs/decisions/untouched")}

    pull = r.open_pull(after | allowed, body=within("src/"))

    assert verdict(pull) == ("action_required", "6 protected paths need approval")
    assert annotated(pull) == annotated(pull, RADIUS) == sorted(after)


def test_the_size_of_a_pull_request_hides_nothing(repo):
    r = repo(policy=guarding())
    many = {f"assets/{'long-name-' * 20}{n}": "" for n in range(3000)}
    pull = r.open_pull(many | {DECISION: "Number 3,001."}, body=within("assets/"))
    assert annotated(pull) == annotated(pull, RADIUS) == [DECISION]

    pull.edit(body=within("docs/"))
    assert verdict(pull, RADIUS) == ("failure", "3,000 paths are outside the blast radius")
    assert "- and 2,950 more\n\nUndo those changes" in said(pull, RADIUS)
    assert len(annotated(pull, RADIUS)) == 200


def test_odd_names_of_branches_and_files_stay_text(repo, tmp_path):
    r = repo(policy=guarding())
    branch = f"-x;touch${{IFS}}{tmp_path}/ran;$(id)`id`'\"#%20&"
    pull = r.open_pull({"src/a.py": "1"}, branch=branch)
    clone = r.clone(tmp_path / "clone")
    r.git(clone, "switch", "--detach", pull.head)
    (clone / "docs/decisions").mkdir(parents=True)
    (clone / os.fsdecode(b"docs/decisions/caf\xe9\n@admin `.md")).write_text("1")
    r.git(clone, "add", ".")
    r.git(clone, "commit", "-m", "Add an odd name")
    r.git(clone, "push", "origin", f"HEAD:refs/heads/{branch}", by="developer")
    assert verdict(pull) == WAITING
    assert r"- `` docs/decisions/caf\xe9\n@admin `.md ``" in said(pull)

    r.commit({"b.py": "1"})
    pull.approve()
    pull.label(MERGE)
    assert pull.merged
    assert not (tmp_path / "ran").exists()


def test_an_emptied_workflow_needs_a_maintainer(repo):
    r = repo(workflow("lint"), guarding(required_checks=["lint"]))
    emptied = "on: pull_request\njobs: {lint: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}"
    pull = r.open_pull({".github/workflows/ci.yml": emptied})
    assert sorted(pull.requested_reviewers) == ["admin", "maintainer"]
    pull.label(MERGE).approve()
    assert not pull.merged
    assert said(pull).startswith(
        "`.github/` and `CODEOWNERS`: needs 1 approval from a maintainer or an admin."
        " Can still approve: `admin` and `maintainer`."
    )
    pull.approve(by="maintainer")
    assert pull.merged


def test_only_the_branchs_own_change_is_judged(repo):
    r = repo(policy=guarding())
    pull = r.open_pull({"src/a.py": "1"}, body=within("src/"))
    r.commit({DECISION: "Decided meanwhile."})
    for move in (lambda: pull.push({"src/a.py": "2"}), pull.update_branch):
        move()
        assert verdict(pull, RADIUS) == ("success", "1 path is inside the blast radius")
        assert verdict(pull) == UNTOUCHED

    # Having taken it in, the branch cannot quietly take it out.
    pull.push({DECISION: None})
    assert verdict(pull) == WAITING


def test_a_radius_follows_the_description(repo):
    r = repo(policy=guarding(components={"watcher": ["src/watcher/", "tests/watcher/"]}))
    pull = r.open_pull({"src/watcher/a.py": "1", "tests/watcher/test_a.py": "1"})
    assert verdict(pull, RADIUS) == ("success", "No blast radius declared")

    pull.edit(body="**blast Radius**\r\n- [x] `watcher`\r\n- [x] `scr/`\r\n")
    assert verdict(pull, RADIUS) == ("success", "2 paths are inside the blast radius")
    assert "1 pattern matches no file. Check the spelling:\n\n- `scr/`" in said(pull, RADIUS)

    pull.edit(body=within("../other/"))
    assert verdict(pull, RADIUS) == ("failure", "The blast radius cannot be read")
    assert "`../other/`" in said(pull, RADIUS)
    pull.label(MERGE).approve()
    assert not pull.merged


def test_a_word_on_risk_declares_no_radius_and_lapses_no_approval(repo):
    r = repo({"docs/a.md": "1"}, guarding())
    pull = r.open_pull({"src/a.py": "1"}, body="**Blast radius:** docs")
    assert verdict(pull, RADIUS)[0] == "failure"

    pull.edit(body="**Blast radius:** low")
    assert verdict(pull, RADIUS) == ("success", "No blast radius declared")
    pull.label(MERGE).approve()

    assert pull.merged


def test_a_rerun_judges_afresh(repo, stage):
    pull = repo(policy=guarding("@acme/qa")).open_pull({DECISION: "Yes."})
    pull.approve(by="reviewer2")
    assert verdict(pull) == WAITING
    pull.rerun(PROTECTED)
    assert (verdict(pull), annotated(pull)) == (WAITING, [DECISION])

    stage.github.set_team("qa", ["reviewer2"])
    pull.rerun(PROTECTED)
    assert verdict(pull) == APPROVED


def test_a_contract_changes_only_with_a_higher_version(repo):
    policy = guarding(contracts=[{"paths": ["schemas/"], "version_key": "version"}])
    r = repo({"schemas/a.json": '{"version": "1.9"}', "schemas/b.yml": "version: 1\n"}, policy)
    pull = r.open_pull({"schemas/a.json": '{"version": "1.9", "x": 1}', "schemas/b.yml": "x: 1"})
    pull.label(MERGE).approve(by="admin")
    assert not pull.merged
    assert verdict(pull) == ("failure", "2 contracts changed without a higher version")
    assert said(pull) == (
        "- `schemas/a.json` changed, but its `version` is still 1.9; raise it\n"
        "- `schemas/b.yml` is a contract, but has no `version`; add one\n\n"
        "Mend each, and push. No approval lifts this."
    )
    assert annotated(pull) == ["schemas/a.json", "schemas/b.yml"]

    pull.push({"schemas/a.json": '{"version": "1.10", "x": 1}', "schemas/b.yml": "version: 2"})
    pull.approve()
    assert pull.merged


def test_a_twin_aimed_elsewhere_cannot_turn_the_checks_green(repo):
    r = repo(policy=guarding())
    r.create_branch("scratch")
    r.commit({DECISION: "Slipped in."}, branch="scratch", by="developer")
    twin = r.open_pull({"src/a.py": "1"}, on="scratch")
    assert verdict(twin) == UNTOUCHED
    r.create_branch("real", twin.head)
    fields = {"title": "Real", "head": "real", "base": "main"}
    r.api("POST", "/pulls", fields, "developer")
    real = r.pull_from("real")
    assert verdict(real) == WAITING

    twin.approve(by="maintainer")
    twin.rerun(PROTECTED)
    assert verdict(real) == WAITING

    # Nor while the real one is away from that commit.
    shared = real.head
    real.push({"src/a.py": "2"})
    twin.rerun(PROTECTED)
    assert verdict(twin) == UNTOUCHED
    r.api("PATCH", "/git/refs/heads/real", {"sha": shared, "force": True}, "developer")
    assert verdict(real) == WAITING


def test_a_parent_that_never_reached_the_trunk_does_not_ride_along(repo):
    r = repo(policy=guarding())
    r.create_branch("scratch")
    parent = r.open_pull({DECISION: "Slipped in."}, on="scratch")
    child = r.open_pull({"src/a.py": "1"}, on=parent)
    child.approve()
    parent.merge(by="developer")
    child.retarget("main")
    assert verdict(child, STACK) == STOWAWAY

    child.label(MERGE)
    assert child.merged, said(child, READY)
    assert DECISION not in r.tree()


def test_a_reverted_parent_does_not_come_back_with_its_child(repo):
    r = repo(policy=guarding())
    parent = r.open_pull({DECISION: "Soon regretted."})
    child = r.open_pull({"src/a.py": "1"}, on=parent)
    parent.merge()
    child.retarget("main")
    assert (verdict(child), verdict(child, STACK)[0]) == (UNTOUCHED, "success")

    r.commit({DECISION: None}, "Revert")
    child.approve()
    assert verdict(child, STACK) == STOWAWAY
    child.label(MERGE)
    assert child.merged, said(child, READY)
    assert DECISION not in r.tree()
