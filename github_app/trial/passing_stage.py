"""A stage that is used once, and leaves nothing behind even when it is interrupted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from github_app.trial.stage import Stage
from ledger.schedule import is_idle
from sandbox.containers import Sandbox


@contextmanager
def passing_stage(folder: Path, settings: dict[str, str]) -> Iterator[Stage]:
    stage = Stage(folder, settings | {"FOUREYES_DRAIN_SECONDS": "0"})
    try:
        with stage:
            yield stage
    finally:
        # An App tidies up after an interrupted run at its next start, and this one has none.
        data = Path(stage.env["FOUREYES_DATA_DIR"])
        if (instance := data / "instance").exists():
            Sandbox(instance.read_text().strip()).remove_leftovers()


def rests(stage: Stage) -> bool:
    """Whether all waits for a person. Unlike `settle`, it returns at once while the App is busy."""
    stage.app.check_alive()
    if not is_idle(stage.store, stage.now()):
        return False
    seen = stage.github.settle()
    return is_idle(stage.store, stage.now()) and stage.github.settle() == seen
