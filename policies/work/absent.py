"""What a tree names and a container does not get: submodules, and files under Git LFS."""

from collections.abc import Sequence

from policies.model.graph import Graph
from policies.paths.diffs import SUBMODULE
from policies.paths.rules import PathSet
from policies.stacks.workflows import decoded

MAX_LISTED = 30


def absent_files(git: Graph, commit: str, hidden: Sequence[str]) -> list[str]:
    """A line for each submodule, and for each pattern of the attributes."""
    unseen, found = PathSet(hidden), []
    for entry in git.entries(commit):
        folder, _, name = entry.path.rpartition("/")
        if (entry.mode != SUBMODULE and name != ".gitattributes") or unseen.covers(entry.path):
            continue
        if entry.mode == SUBMODULE:
            found.append(f"{entry.path} is a submodule, and is empty")
            continue
        rules = (line.split() for line in decoded(git.blob(entry.blob)).splitlines())
        where = f" under {folder}/" if folder else ""
        patterns = (words[0] for words in rules if "filter=lfs" in words[1:])
        found += (
            f"{one}{where} holds only a pointer to Git LFS" for one in patterns if one[0] != "#"
        )
    return found[:MAX_LISTED] + [f"and {len(found) - MAX_LISTED} more"] * (len(found) > MAX_LISTED)
