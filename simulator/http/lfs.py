"""Git LFS's batch API, with its basic transfers."""

import hashlib
import json

from simulator.http.git_transport import admit
from simulator.http.messages import Reply, Request
from simulator.state.accounts import App, Token
from simulator.state.refusals import Refusal
from simulator.state.repos import Repo
from simulator.state.world import World

FOLDER = "/info/lfs/objects/"
MEDIA_TYPE = "application/vnd.git-lfs+json"
MAX_OBJECTS = 100


def serve(world: World, request: Request, caller: Token | App | None, repo: Repo | None) -> Reply:
    name = request.path.rpartition("/")[2]
    asked = json.loads(request.body) if name == "batch" else {}
    writes = request.method == "PUT" or asked.get("operation") == "upload"
    with world.lock:
        repo = admit(world, caller if isinstance(caller, Token) else None, repo, writes=writes)
        if name == "batch":
            return _batch(request, repo, asked["operation"], asked["objects"])
        if writes and hashlib.sha256(request.body).hexdigest() != name:
            raise Refusal(422, "The object's content does not match its oid.")
        if writes:
            repo.large_files[name] = request.body
        elif name not in repo.large_files:
            raise Refusal(404, "Object does not exist on the server")
        return Reply(200, b"" if writes else repo.large_files[name])


def _batch(request: Request, repo: Repo, operation: str, objects: list[dict[str, object]]) -> Reply:
    if not (request.headers["Accept"] or "").startswith(MEDIA_TYPE):
        raise Refusal(406, f"The Accept header needs to be {MEDIA_TYPE}.")
    if len(objects) > MAX_OBJECTS:
        raise Refusal(413, f"More than {MAX_OBJECTS} objects specified.")
    header = {"Authorization": given} if (given := request.headers["Authorization"]) else {}
    for one in objects:
        is_there = one["oid"] in repo.large_files
        if is_there == (operation == "download"):
            href = f"{repo.html_url}.git{FOLDER}{one['oid']}"
            one["actions"] = {operation: {"href": href, "header": header}}
        elif not is_there:
            one["error"] = {"code": 404, "message": "Object does not exist on the server"}
    return Reply(200, json.dumps({"objects": objects}).encode(), {"Content-Type": MEDIA_TYPE})
