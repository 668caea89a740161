"""Files from a repository's own Git LFS store. They are kept beside its mirror."""

import hashlib
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import httpx

from forge.mirror import LARGE_FILES, STALL_SECONDS, Mirror, RemoteError
from policies.runs.outside import Pointer

BATCH = 100
_JSON = "application/vnd.git-lfs+json"


def large_files(
    mirror: Mirror, pointers: Collection[Pointer], poll: Callable[[], None]
) -> dict[Pointer, Path]:
    """Those that the store has. `.lfsconfig` is not heeded: it could name any server."""
    (folder := mirror.path / LARGE_FILES).mkdir(exist_ok=True)
    places = {pointer: folder / f"{pointer.oid}-{pointer.size}" for pointer in pointers}
    if missing := [pointer for pointer, place in places.items() if not place.exists()]:
        try:
            with httpx.Client(timeout=STALL_SECONDS) as client:
                for start in range(0, len(missing), BATCH):
                    for pointer, link in _links(client, mirror, missing[start : start + BATCH]):
                        poll()
                        _download(client, link, pointer, places[pointer])
        except (httpx.HTTPError, ValueError, KeyError) as error:
            # Its own words may hold a signed address.
            raise RemoteError(f"Git LFS failed ({type(error).__name__}).") from error
    found = {pointer: place for pointer, place in places.items() if place.exists()}
    for place in found.values():
        place.touch()
    return found


def _links(
    client: httpx.Client, mirror: Mirror, wanted: list[Pointer]
) -> list[tuple[Pointer, Any]]:
    reply = client.post(
        f"{mirror.url}/info/lfs/objects/batch",
        json={"operation": "download", "objects": [vars(pointer) for pointer in wanted]},
        headers={"Accept": _JSON, "Content-Type": _JSON},
        auth=("x-access-token", mirror.token()),
    )
    # LFS is turned off, or its quota is spent.
    if reply.status_code in (403, 404, 422):
        return []
    links = {one["oid"]: one.get("actions") for one in reply.raise_for_status().json()["objects"]}
    return [
        (pointer, links[pointer.oid]["download"]) for pointer in wanted if links.get(pointer.oid)
    ]


def _download(client: httpx.Client, link: Any, pointer: Pointer, place: Path) -> None:
    """What is not as its pointer says is dropped."""
    digest, headers = hashlib.sha256(), link.get("header")
    with (
        tempfile.TemporaryDirectory(dir=place.parent) as folder,
        client.stream("GET", link["href"], headers=headers, follow_redirects=True) as reply,
    ):
        with (part := Path(folder, "part")).open("wb") as file:
            for chunk in reply.raise_for_status().iter_bytes():
                digest.update(chunk)
                if file.write(chunk) and file.tell() > pointer.size:
                    return
        if digest.hexdigest() == pointer.oid:
            part.replace(place)
