"""Blobs, trees, commits and refs."""

import base64
import binascii
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from simulator.behaviour import refs
from simulator.http.messages import Reply
from simulator.http.routing import Call, field, found, route
from simulator.state import trees
from simulator.state.git import EMPTY_TREE, OWN_KEY, SHA, ZERO, Entry, GitError, Identity, encode
from simulator.state.refusals import Json, Refusal, not_found
from simulator.views import repos as views

MODES = ("100644", "100755", "120000", "040000", "160000")


@contextmanager
def known_objects(refusal: Refusal) -> Iterator[None]:
    try:
        yield
    except GitError:
        raise refusal from None


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except (binascii.Error, ValueError):
        raise Refusal(422, "content is not valid Base64") from None


def check_path(path: str) -> str:
    if any(part.lower() in ("", ".", "..", ".git") or "\0" in part for part in path.split("/")):
        raise Refusal(422, "path contains a malformed path component")
    return path


def _refuse_if_empty(call: Call) -> None:
    if not call.repo.refs:
        raise Refusal(409, "Git Repository is empty.")


def write_commit(call: Call, tree: str, parents: list[str], may_sign: bool) -> str:
    """GitHub signs only a commit whose author and committer it chose itself."""

    def identity(key: str, default: Identity) -> Identity:
        if not (given := call.field(key, dict, None)):
            return default
        when = datetime.fromisoformat(given.get("date", default.date))
        return Identity(
            field(given, "name", str), field(given, "email", str), int(when.timestamp())
        )

    by_github = may_sign and not any(map(call.body.get, ("author", "committer", "signature")))
    by_person = call.token.app is None and call.body.get("signature") == OWN_KEY
    author = identity("author", call.world.identity(call.actor))
    committer = identity("committer", call.world.identity(None) if by_github else author)
    message = call.field("message", str)
    return call.repo.git.write_commit(
        tree, parents, message, author, committer, by_github or by_person
    )


@route("POST ~/git/blobs", "contents:write")
def create_blob(call: Call) -> Json:
    _refuse_if_empty(call)
    content = call.field("content", str)
    is_base64 = call.choice("encoding", ("utf-8", "base64"), "utf-8") == "base64"
    sha = call.repo.git.write("blob", from_base64(content) if is_base64 else encode(content))
    return {"sha": sha, "url": f"{call.repo.url}/git/blobs/{sha}"}


@route("GET ~/git/blobs/{sha}", "contents:read")
def get_blob(call: Call) -> Json:
    sha = call.params["sha"]
    with known_objects(not_found()):
        data = call.repo.git.read(sha, "blob")
    return {
        "sha": sha,
        "node_id": f"B_{sha}",
        "url": f"{call.repo.url}/git/blobs/{sha}",
        "size": len(data),
        "encoding": "base64",
        "content": base64.encodebytes(data).decode(),
    }


def _tree_named(call: Call, name: str) -> str:
    commit = call.repo.resolve(name)
    return call.repo.git.commit(commit).tree if commit else name


def _tree(call: Call, sha: str, recursive: bool) -> Json:
    git, url = call.repo.git, f"{call.repo.url}/git"
    listed = trees.walk(git, sha) if recursive else trees.entries(git, sha).items()
    rows = [{"path": path, "mode": e.mode, "type": e.type, "sha": e.sha} for path, e in listed]
    return {"sha": sha, "url": f"{url}/trees/{sha}", "truncated": False, "tree": rows}


@route("GET ~/git/trees/{*name}", "contents:read")
def get_tree(call: Call) -> Json:
    _refuse_if_empty(call)
    with known_objects(not_found()):
        return _tree(call, _tree_named(call, call.params["name"]), "recursive" in call.query)


@route("POST ~/git/trees", "contents:write")
def create_tree(call: Call) -> Json:
    _refuse_if_empty(call)
    git = call.repo.git
    with known_objects(Refusal(422, "tree.sha is not a valid object")):
        base = _tree_named(call, call.field("base_tree", str, EMPTY_TREE))
        changes = {
            check_path(field(row, "path", str)): _entry(call, base, row)
            for row in call.field("tree", list)
        }
        if not changes:
            raise Refusal(422, "Invalid tree info")
        return _tree(call, trees.edit(git, base, changes), recursive=False)


def _entry(call: Call, base: str, row: Json) -> Entry | None:
    git = call.repo.git
    if row.get("mode") not in MODES:
        raise Refusal(422, "Must supply a valid tree.mode")
    if ("content" in row) == ("sha" in row):
        raise Refusal(422, "Must supply either tree.sha or tree.content")
    if "content" in row:
        return Entry(row["mode"], git.write("blob", encode(field(row, "content", str))))
    if row["sha"] is None:
        if trees.find(git, base, row["path"]) is None:
            raise Refusal(422, "GitRPC::BadObjectState")
        return None
    entry = Entry(row["mode"], field(row, "sha", str))
    if entry.type != "commit" or not SHA.fullmatch(entry.sha):
        git.read(entry.sha, entry.type)
    return entry


@route("POST ~/git/commits", "contents:write")
def create_commit(call: Call) -> Json:
    git, tree = call.repo.git, call.field("tree", str)
    with known_objects(Refusal(422, "Tree SHA does not exist")):
        trees.entries(git, tree)
    with known_objects(Refusal(422, "Parent SHA does not exist or is not a commit object")):
        parents = [git.commit(sha).sha for sha in call.field("parents", list, [])]
    sha = write_commit(call, tree, parents, may_sign=call.token.app is not None)
    return views.git_commit(call.repo, git.commit(sha))


@route("GET ~/git/commits/{sha}", "contents:read")
def get_commit(call: Call) -> Json:
    with known_objects(not_found()):
        return views.git_commit(call.repo, call.repo.git.commit(call.params["sha"]))


@route("GET ~/git/refs?/{*ref}", "contents:read")
def get_ref(call: Call) -> Json:
    _refuse_if_empty(call)
    found(call.repo.refs.get(ref := f"refs/{call.params['ref']}"))
    return views.ref(call.repo, ref)


@route("GET ~/git/refs", "contents:read")
@route("GET ~/git/matching-refs/{*ref}", "contents:read")
def list_refs(call: Call) -> Reply:
    prefix = f"refs/{call.params.get('ref', '')}"
    names = sorted(name for name in call.repo.refs if name.startswith(prefix))
    return call.page(names, lambda name: views.ref(call.repo, name))


def move(call: Call, ref: str, sha: str) -> None:
    refs.admit(call.repo, call.token, ref, sha)
    refs.move(call.world, call.repo, ref, sha, call.actor)


def _target(call: Call) -> str:
    with known_objects(Refusal(422, "Object does not exist")):
        return call.repo.git.commit(call.field("sha", str)).sha


def _existing_ref(call: Call) -> str:
    if (ref := f"refs/{call.params['ref']}") not in call.repo.refs:
        raise Refusal(422, "Reference does not exist")
    return ref


@route("POST ~/git/refs", "contents:write")
def create_ref(call: Call) -> Json:
    if (ref := call.field("ref", str)) in call.repo.refs:
        raise Refusal(422, "Reference already exists")
    move(call, ref, _target(call))
    return views.ref(call.repo, ref)


@route("PATCH ~/git/refs/{*ref}", "contents:write")
def update_ref(call: Call) -> Json:
    repo, ref, sha = call.repo, _existing_ref(call), _target(call)
    if not call.body.get("force") and not repo.git.contains(sha, call.commit(ref)):
        raise Refusal(422, "Update is not a fast forward")
    move(call, ref, sha)
    return views.ref(repo, ref)


@route("DELETE ~/git/refs/{*ref}", "contents:write")
def delete_ref(call: Call) -> None:
    move(call, _existing_ref(call), ZERO)
