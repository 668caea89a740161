"""The directory of one instance: keys and data for its owner, used by one worker at a time."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from github_app.settings import Settings, SettingsError


def prepare(settings: Settings) -> None:
    directory = settings.data_dir
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # One that exists keeps its mode, so all that goes into it must be private by itself.
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise SettingsError(
            f"FOUREYES_DATA_DIR: cannot use {directory} ({error.strerror})."
            " Name a directory that this user can write to."
        ) from error


def write_private(path: Path, text: str) -> None:
    """All of it or nothing, on disk on return, and never readable by others."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def instance_id(settings: Settings) -> str:
    """Names this worker in the store and on its containers, the same after a restart."""
    path = settings.data_dir / "instance"
    if not path.exists():
        write_private(path, secrets.token_hex(6))
    return path.read_text().strip()


@contextmanager
def exclusive(settings: Settings) -> Iterator[None]:
    """A second worker here would remove the first one's containers and take its jobs."""
    with (settings.data_dir / "worker.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(
                f"Another Foureyes worker is using {settings.data_dir}."
                " Stop it, or give this one a FOUREYES_DATA_DIR of its own."
            ) from None
        yield
