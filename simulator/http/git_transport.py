"""Git's smart HTTP. Git serves fetches; pushes are received here, so that rules apply to them."""

from functools import lru_cache

from simulator.behaviour import refs
from simulator.http import credentials
from simulator.http.messages import Reply, Request
from simulator.state.accounts import App, Token, at_least
from simulator.state.git import ZERO, GitError, decode, encode
from simulator.state.refusals import Refusal
from simulator.state.repos import Repo
from simulator.state.world import World

FLUSH = b"0000"
VERSION_2 = "version=2"
CAPABILITIES = "report-status delete-refs side-band-64k quiet atomic ofs-delta object-format=sha1"
# As git's own transfer.unpackLimit: smaller packs become loose objects.
UNPACK_LIMIT = 100
SIDEBAND_BYTES = 65000


def packet(data: bytes) -> bytes:
    return f"{len(data) + 4:04x}".encode() + data


def refusal(why: Refusal) -> Reply:
    challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'} if why.status == 401 else {}
    return Reply(why.status, encode(why.message), {"Content-Type": "text/plain", **challenge})


def serve(world: World, request: Request, caller: Token | App | None, repo: Repo | None) -> Reply:
    service = request.query.get("service") or request.path.rpartition("/")[2]
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise Refusal(403, "Please upgrade your git client.")
    token, pushing = caller if isinstance(caller, Token) else None, service == "git-receive-pack"
    with world.lock:
        repo = admit(world, token, repo, writes=pushing)
        if token and pushing:
            body = (
                _advertise(repo) if request.method == "GET" else _push(world, repo, token, request)
            )
    if not pushing:
        body = _fetch(repo, request)
    kind = "advertisement" if request.method == "GET" else "result"
    if request.method == "GET" and not body.startswith(packet(b"version 2\n")):
        body = packet(f"# service={service}\n".encode()) + FLUSH + body
    return Reply(200, body, {"Content-Type": f"application/x-{service}-{kind}"})


def admit(world: World, token: Token | None, repo: Repo | None, *, writes: bool) -> Repo:
    if token is None and (writes or repo is None or repo.private):
        raise Refusal(401, "Invalid username or token.")
    if repo is None or not credentials.can_see(world, token, repo):
        raise Refusal(404, "Repository not found.")
    if token and not _may(token, repo, "write" if writes else "read"):
        raise Refusal(403, f"Permission to {repo.full_name}.git denied to {token.actor.login}.")
    return repo


def _may(token: Token, repo: Repo, level: str) -> bool:
    if level == "write" and repo.settings["archived"]:
        return False
    if token.installation:
        is_open = level == "read" and not repo.private
        return is_open or (token.covers(repo.id) and token.grants("contents", level))
    return at_least(repo.role_of(token.actor), level)


def _fetch(repo: Repo, request: Request) -> bytes:
    protocol = request.headers["Git-Protocol"] or ""
    if protocol == VERSION_2 and request.body[4:].startswith(b"command=ls-refs"):
        return _listing(repo, request.body, repo.git.moves)
    if request.method != "GET":
        return _upload_pack(repo, protocol, stdin=request.body)
    if protocol == VERSION_2:
        return _capabilities(repo)
    return _upload_pack(repo, protocol, "--advertise-refs")


@lru_cache
def _capabilities(repo: Repo) -> bytes:
    """Version 2 opens with these and no refs, so git need be asked only once."""
    return _upload_pack(repo, VERSION_2, "--advertise-refs")


@lru_cache
def _listing(repo: Repo, command: bytes, _moves: int) -> bytes:
    return _upload_pack(repo, VERSION_2, stdin=command)


def _upload_pack(repo: Repo, protocol: str, *flags: str, stdin: bytes = b"") -> bytes:
    return repo.git.run(
        *("upload-pack", "--stateless-rpc", *flags, str(repo.git.path)),
        stdin=stdin,
        env={"GIT_PROTOCOL": protocol},
        ok=128,  # it has told the client why, as for an unknown SHA
    )


def _advertise(repo: Repo) -> bytes:
    lines = [f"{sha} {ref}" for ref, sha in sorted(repo.refs.items())]
    lines = lines or [f"{ZERO} capabilities^{{}}"]
    lines[0] += f"\0{CAPABILITIES}"
    return b"".join(packet(encode(f"{line}\n")) for line in lines) + FLUSH


def _push(world: World, repo: Repo, token: Token, request: Request) -> bytes:
    lines, at = [], 0
    while size := int(request.body[at : at + 4] or FLUSH, 16):
        lines.append(decode(request.body[at + 4 : at + size]).rstrip("\n"))
        at += size
    lines = [line for line in lines if not line.startswith("shallow ")]
    if not lines:
        return b""  # git's probe before a large push
    lines[0], _, wanted = lines[0].partition("\0")
    commands = {ref: (old, new) for old, new, ref in (line.split(" ", 2) for line in lines)}
    unpacked = _unpack(repo, request.body[at + 4 :])
    reasons = {
        ref: _objection(repo, token, ref, *shas) if unpacked == "ok" else "unpacker error"
        for ref, shas in commands.items()
    }
    if "atomic" in wanted.split() and any(reasons.values()):
        reasons = {ref: why or "atomic transaction failed" for ref, why in reasons.items()}
    report, notes = packet(encode(f"unpack {unpacked}\n")), ""
    for ref, why in reasons.items():
        if why and "\n" in why:
            notes += f"error: GH013: {why.replace(' found', f' found for {ref}.', 1)}\n"
            why = "push declined due to repository rule violations"
        report += packet(encode(f"ng {ref} {why}\n" if why else f"ok {ref}\n"))
        if not why:
            refs.move(world, repo, ref, commands[ref][1], token.actor)
    if "side-band-64k" not in wanted.split():
        return report + FLUSH
    return _band(b"\2", encode(notes)) + _band(b"\1", report + FLUSH) + FLUSH


def _band(number: bytes, data: bytes) -> bytes:
    starts = range(0, len(data), SIDEBAND_BYTES)
    return b"".join(packet(number + data[at : at + SIDEBAND_BYTES]) for at in starts)


def _unpack(repo: Repo, pack: bytes) -> str:
    count = int.from_bytes(pack[8:12])
    small = ("unpack-objects", "-q", "--strict")
    large = ("index-pack", "--stdin", "--fix-thin", "--strict")
    try:
        if count:
            repo.git.run(*(small if count < UNPACK_LIMIT else large), stdin=pack)
    except GitError as error:
        return f"index-pack failed: {' '.join(str(error).split())}"
    return "ok"


def _objection(repo: Repo, token: Token, ref: str, old: str, new: str) -> str | None:
    if (actual := repo.refs.get(ref, ZERO)) != old:
        return f"cannot lock ref '{ref}': is at {actual} but expected {old}"
    if new != ZERO and ref.startswith("refs/heads/") and repo.resolve(new) != new:
        return "missing necessary objects"
    try:
        refs.admit(repo, token, ref, new)
    except Refusal as why:
        return why.message
    return None
