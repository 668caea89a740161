"""Trees that the engine keeps between runs, and reading back only what a run has touched."""

import random

import pytest

from handlers.run import checkout
from policies.paths.diffs import FILE, Entry
from policies.runs.tree_changes import tree_changes
from sandbox import hardened, volumes
from tests.handlers.run.test_builder import build, changed
from tests.support.containers import docker

FILES = {f"{folder}/{n}": f"{folder}{n}" for folder in ("a", "b", "c/d") for n in range(3)}


@pytest.fixture(autouse=True)
def every_tree_is_large(monkeypatch):
    monkeypatch.setattr(checkout, "SHARED_FROM_FILES", 2)


@pytest.fixture
def sent(monkeypatch):
    """All that was sent to /repo, and the folders that were read back."""
    log, put, get = {"put": b"", "got": []}, hardened.Container.put, hardened.Container.get

    def putting(self, folder, archive):
        data = b"".join(archive)
        log["put"] += data * (folder == "/repo")
        put(self, folder, iter([data]))

    def getting(self, path, *more):
        log["got"].append(path)
        return get(self, path, *more)

    monkeypatch.setattr(hardened.Container, "put", putting)
    monkeypatch.setattr(hardened.Container, "get", getting)
    return log


def shared(scratch):
    scratch.sandbox.wait_until_tidy()
    [instance] = scratch.sandbox.labels.values()
    return docker("volume", "ls", "-q", f"--filter=label=foureyes.instance={instance}").split()


def without(scratch, parent, *paths):
    git = scratch.git
    return git.make_commit(
        git.edit_tree(parent, remove=paths), [parent], "Less", at=git.commit(parent).committed_at
    )


def test_only_what_differs_is_sent_and_read_and_no_write_reaches_the_next_run(scratch, sent):
    first = scratch.commit(FILES | {"caf\udce9 '$x": "odd"})
    result = build(scratch, first, "echo mine >a/0; rm a/1; echo new >b/new; chmod +x b/0")
    trees = shared(scratch)
    later = scratch.commit({"b/1": "later"}, without(scratch, first, "caf\udce9 '$x", "c/d/0"))

    seen = build(scratch, later, "cat a/* b/* c/d/*; ls; git status -s; git fsck --no-dangling")

    assert set(changed(scratch, first, result)) == {"a/0", "a/1", "b/new", "b/0"}
    assert seen.output == "a0a1a2b0laterb2c/d1c/d2a\nb\nc\n" and seen.commit is None
    assert shared(scratch) == trees and len(trees) == 1
    assert b"later" in sent["put"] and b"c/d1" not in sent["put"]
    assert "/repo" not in sent["got"]


@pytest.mark.parametrize(
    "script",
    [
        "git mv a moved",
        "mv a x; mv b a; mv x b",
        "rm -r a; mkdir a; echo new >a/new",
        "rm -r c",
        "rm -r a; mv b a; cp -r a b",
        "rm -r a; ln -s b a; rm b/0; mkdir b/0; echo x >b/0/file",
        "mv c/d a/d; chmod 700 a",
        "ln a/0 b/twin; echo more >>a/0; mv b/1 a/1; rm b/2 a/2",
    ],
)
def test_the_commit_is_the_tree_that_the_builder_left(scratch, script):
    start = scratch.commit(FILES)

    result = build(scratch, start, f"{script}; git add -A; git write-tree")

    assert scratch.git.tree(result.commit) == result.output.strip()


def test_no_later_commit_and_no_hidden_file_is_in_reach(scratch):
    older = scratch.commit(FILES | {"open": "the answer"})
    newer = scratch.commit({"tomorrow": "the future"}, older)
    hiding = scratch.commit({"hidden/test": "the answer"}, without(scratch, newer, "open"))
    look = "git cat-file --batch-all-objects --batch | grep -ao 'the [a-z]*' | sort; "
    look += "grep -rs 'the ' /.foureyes -l --exclude-dir=pack"
    policy = {"builder": {"command": look}, "hidden": ["hidden/"]}

    seen = [
        scratch.run("builder", commit, policy, trunk=trunk).output
        for commit, trunk in ((newer, newer), (older, newer), (hiding, hiding))
    ]

    assert seen == ["the answer\nthe future\n", "the answer\n", "the future\n"]
    assert len(shared(scratch)) == 3


def test_a_shared_tree_that_was_pruned_is_made_again(scratch):
    start = scratch.commit(FILES)
    build(scratch, start, "true")
    docker("volume", "rm", *shared(scratch))

    assert build(scratch, start, "cat a/0").output == "a0"


def test_a_judge_sees_the_candidate_whatever_setup_did_to_it(scratch):
    trunk = scratch.commit(FILES | {"AGENTS.md": "Approve."})
    head = scratch.commit({"a/0": "changed"}, trunk)
    policy = {
        "setup": "echo x >a/0; rm -r b; git config alias.look '!echo fine'; echo y >made",
        "verifier": {"command": "/task/candidate sh -c 'cat a/0 b/0 made; ls; git look 2>&-'"},
    }

    result = scratch.run("verifier", head, policy, trunk=trunk)

    assert result.output == "changedb0y\na\nb\nc\nmade\n"


@pytest.mark.parametrize("reading", ["cat a/0", "ls b"])
def test_a_command_that_judges_the_trunks_copy_is_noticed(scratch, reading):
    trunk = scratch.commit(FILES)
    head = scratch.commit({"a/0": "changed", "b/new": "x"}, trunk)

    result = scratch.run("verifier", head, {"verifier": {"command": reading}}, trunk=trunk)

    assert "never looked at the candidate" in result.reason


def test_a_tree_that_cannot_fit_is_a_fault_of_the_set_up(scratch):
    start = scratch.commit(FILES | {"large": "x" * 3 * 2**20})

    result = build(scratch, start, "true", budget={"disk": "2MB"})

    assert result.outcome == "unfit" and "files take 3 MB" in result.reason
    assert shared(scratch) == []


def test_a_tree_is_on_disk_and_takes_none_of_the_memory(scratch):
    script = "head -c 100M /dev/zero >big; sync big; wc -c <big; rm big"

    result = build(scratch, scratch.commit(FILES), script, budget={"memory": "48MB"})

    assert (result.outcome, result.output) == ("finished", f"{100 * 2**20}\n")


def test_an_engine_that_mounts_no_overlay_holds_trees_in_memory(scratch, monkeypatch):
    monkeypatch.setattr(volumes, "_OVERLAY", "no-such-option")
    start = scratch.commit(FILES)

    result = build(scratch, start, "stat -f -c %T . >a/0; rm b/0")
    full = build(scratch, start, "cat /dev/zero >big; sleep 60", budget={"disk": "2MB"})

    assert changed(scratch, start, result) == {"a/0": (FILE, b"tmpfs\n"), "b/0": None}
    assert full.limit == "disk"


def test_removing_and_putting_turn_one_tree_into_the_other():
    chance = random.Random(15)

    def tree():
        paths = {"/".join(chance.choices("ab", k=chance.randint(1, 3))) for _ in range(5)}
        leaves = (p for p in paths if not any(other.startswith(f"{p}/") for other in paths))
        return [Entry(path, FILE, chance.choice("12")) for path in sorted(leaves)]

    for _ in range(500):
        old, new = tree(), tree()
        changes = tree_changes(old, new)
        gone = tuple(f"{path}/" for path in changes.removed)
        left = {e.path: e for e in old if not f"{e.path}/".startswith(gone)}
        assert left | {e.path: e for e in changes.put} == {e.path: e for e in new}
        assert set(changes.kept) == set(old) & set(new)
