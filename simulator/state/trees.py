"""Reading and editing git trees."""

import re
from collections.abc import Iterator, Mapping

from simulator.state.git import EMPTY_TREE, TREE_MODE, Entry, Git, decode, encode

ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


def entries(git: Git, tree: str) -> dict[str, Entry]:
    content = b"" if tree == EMPTY_TREE else git.read(tree, "tree")
    return {
        decode(name): Entry(mode.decode().zfill(6), sha.hex())
        for mode, name, sha in ENTRY.findall(content)
    }


def walk(git: Git, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
    for name, entry in entries(git, tree).items():
        yield prefix + name, entry
        if entry.type == "tree":
            yield from walk(git, entry.sha, f"{prefix}{name}/")


def find(git: Git, tree: str, path: str) -> Entry | None:
    found: Entry | None = Entry(TREE_MODE, tree)
    for name in filter(None, path.split("/")):
        if found is None or found.type != "tree":
            return None
        found = entries(git, found.sha).get(name)
    return found


def edit(git: Git, tree: str, changes: Mapping[str, Entry | None]) -> str:
    """Writes `tree` with each path set, or removed where its value is None."""
    held = entries(git, tree)
    below: dict[str, dict[str, Entry | None]] = {}
    for path, entry in changes.items():
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = entry
        elif entry:
            held[name] = entry
        else:
            held.pop(name, None)
    for name, nested in below.items():
        is_directory = name in held and held[name].type == "tree"
        subtree = edit(git, held[name].sha if is_directory else EMPTY_TREE, nested)
        if subtree != EMPTY_TREE:
            held[name] = Entry(TREE_MODE, subtree)
        elif is_directory:
            del held[name]
    # Git sorts a directory as if its name ended in a slash.
    order = sorted(held, key=lambda name: encode(name + "/" * (held[name].type == "tree")))
    rows = (
        encode(f"{held[name].mode.lstrip('0')} {name}\0") + bytes.fromhex(held[name].sha)
        for name in order
    )
    return git.write("tree", b"".join(rows))
