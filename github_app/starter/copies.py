"""The COPY instructions that bring a project's manifests into a build."""

import json
import posixpath
import re
from collections.abc import Iterable

from github_app.starter.project import UnreadableProject

# Each is a layer, and an image can have about 125.
MOST_IN_A_STAGE = 60
_SPECIAL = re.compile(r"""[$*?\[\\"']|^-""")


def copies(paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """Stages to put first, if there are too many folders for one, and the instructions."""
    folders: dict[str, list[str]] = {}
    for path in sorted(paths):
        if _SPECIAL.search(path) or not path.isprintable():
            raise UnreadableProject(ascii(path), "Docker would take its name for a pattern")
        folders.setdefault(f"{posixpath.dirname(path) or '.'}/", []).append(path)
    lines = [
        f"COPY {json.dumps([*files, folder], ensure_ascii=False)}"
        for folder, files in sorted(folders.items())
    ]
    if len(lines) <= MOST_IN_A_STAGE:
        return [], lines
    starts = range(0, len(lines), MOST_IN_A_STAGE)
    stages = [
        "\n".join([f"FROM scratch AS manifests-{n}", "WORKDIR /manifests", *some])
        for n, some in enumerate(lines[start : start + MOST_IN_A_STAGE] for start in starts)
    ]
    return stages, [f"COPY --from=manifests-{n} /manifests ./" for n in range(len(stages))]
