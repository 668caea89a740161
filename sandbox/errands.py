"""How a command in one container has the App run a program in another, with only a shell."""

from collections.abc import Callable
from importlib.resources import files

from sandbox.workspace import Workspace

PROGRAMS = {"candidate": files("sandbox").joinpath("candidate.sh").read_text()}
BROWSER = "--browser"
WITH_BROWSER = PROGRAMS | {"browser": f'#!/bin/sh\nexec /task/candidate {BROWSER} "$@"\n'}


class Errands:
    """The App's end of /task/candidate."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.served = 0

    def serve(self, run: Callable[[list[str]], tuple[int, str]]) -> None:
        while (asked := self._workspace.read(f"/out/asked-{self.served + 1}")) is not None:
            self.served += 1
            code, output = run(asked.decode(errors="replace").split("\0")[:-1])
            # The caller waits for the code, so that goes last.
            name = f"ran/{self.served}"
            self._workspace.give({f"{name}.output": output, f"{name}.code": f"{code}\n"})
