"""What a tree names and does not hold: submodules, and files under Git LFS."""

import posixpath
import re
from dataclasses import dataclass

MAX_POINTER_BYTES = 1024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize ([0-9]{1,15})\s*"
)
_ADDRESS = re.compile(r"(?:[a-z+]+://)?(?:[^@/]+@)?([^/:]+)(?::[0-9]+(?=/))?[:/](.*)")


@dataclass(frozen=True)
class Pointer:
    oid: str
    size: int


def read_pointer(content: bytes) -> Pointer | None:
    found = _POINTER.fullmatch(content)
    return Pointer(found[1].decode(), int(found[2])) if found else None


def submodule_repository(url: str, own: str, host: str) -> str | None:
    """OWNER/NAME, if the address is on this GitHub. `own` is the repository that names it."""
    if url.startswith(("./", "../")):
        path = posixpath.normpath(f"{own}/{url}")
    elif (found := _ADDRESS.fullmatch(url)) and found[1].lower() == host.lower():
        path = found[2]
    else:
        return None
    name = path.strip("/").removesuffix(".git").lower()
    return name if re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII) else None
