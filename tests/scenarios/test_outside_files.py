"""What a tree names and does not hold: submodules, files under Git LFS, and tags."""

import hashlib
import json

import httpx

from github_app.trial.people import Submodule
from tests.support.builds import BUILD, agents, task

LOOK = "mkdir -p src; cp /task/prompt.md src/; "
GRANTS = json.dumps({"acme/granted-app": {"submodules": ["Acme/Granted"]}})


def pointer(content):
    oid = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


def upload(stage, r, content):
    asked = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content)}
    [told] = httpx.post(
        f"{r.clone_url}/info/lfs/objects/batch",
        json={"operation": "upload", "objects": [asked]},
        headers={"Accept": "application/vnd.git-lfs+json"},
        auth=("admin", stage.github.tokens["admin"]),
    ).json()["objects"]
    link = told["actions"]["upload"]
    httpx.put(link["href"], content=content, headers=link["header"]).raise_for_status()


def test_only_submodules_that_are_public_or_granted_are_filled(repo, stage_with):
    stage = stage_with({"FOUREYES_GRANTS": GRANTS})
    others = {
        name: repo({"name": name}, stage=stage, name=name, private=name != "open")
        for name in ("open", "granted", "closed")
    }
    urls = {"open": others["open"].clone_url, "granted": "../granted.git", "closed": "../closed"}
    urls["elsewhere"] = "https://elsewhere.invalid/acme/open.git"
    files = {name: Submodule(others.get(name, others["open"]).tip()) for name in urls}
    files[".gitmodules"] = "".join(
        f'[submodule "{name}"]\n\tpath = {name}\n\turl = {url}\n' for name, url in urls.items()
    )
    look = LOOK + "cat */name >src/seen; git status -s -uno >>src/seen; echo mine >open/name"
    policy = agents(look, tests={"unit": "test ! -e src || grep -qx open open/name"})
    r = repo(files, policy, stage=stage, name="granted-app")

    pull = task(r).label(BUILD).pull

    seen = r.files(pull.branch)
    assert pull.changed_files == ["src/prompt.md", "src/seen"]
    assert seen["src/seen"] == "grantedopen"
    empty = [line.split()[0] for line in seen["src/prompt.md"].splitlines() if "is empty" in line]
    assert empty == ["closed", "elsewhere"]


def test_large_files_are_filled_from_the_repositorys_own_store_and_stay_pointers(repo, stage):
    stored = {"a.dat": b"first\n", "src/b.dat": b"second\n"}
    files = {path: pointer(content) for path, content in (stored | {"lost.dat": b"x"}).items()}
    files[".gitattributes"] = "*.dat filter=lfs diff=lfs merge=lfs -text\n"
    look = "git status -s >/tmp/s; " + LOOK + "cat /tmp/s a.dat >src/seen; mv src/b.dat src/c.dat"
    r = repo(files, agents(look, tests={"unit": "grep -qx second src/*.dat"}), private=True)
    for content in stored.values():
        upload(stage, r, content)

    pull = task(r).label(BUILD).pull

    seen = r.files(pull.branch)
    assert (seen["src/seen"], seen["src/c.dat"]) == ("first\n", files["src/b.dat"])
    assert seen["a.dat"] == files["a.dat"]
    assert "```\nlost.dat holds only a pointer to Git LFS\n```" in seen["src/prompt.md"]


def test_git_describe_names_the_last_tag_of_the_runs_own_history(repo):
    r = repo({"src/a": "x"}, agents("{ git describe; git for-each-ref | wc -l; } >src/a"))
    tagged = r.tip()
    r.commit({"src/b": "x"})
    other = r.open_pull({"src/c": "x"})
    for name, commit in (("v1.2.0", tagged), ("v9.0.0", other.head)):
        r.api("POST", "/git/refs", {"ref": f"refs/tags/{name}", "sha": commit})

    described, refs = r.files(task(r).label(BUILD).pull.branch)["src/a"].split()

    assert described.startswith("v1.2.0-1-g") and refs == "2"
