"""Holds a tree on disk to its budget, by watching its size.

Measuring means walking every file. So the cheap figure, what is free on the whole disk, says when
the budget could have been passed, and only then, or after a while, is the tree measured.
"""

import time
from collections.abc import Callable

from sandbox.errors import OverLimit, Unfit
from sandbox.hardened import CHANGES, OWN_PATH, Container

# What others delete hides growth, so it is also measured each time this rate could have filled it.
BYTES_A_SECOND = 100 * 2**20
PAUSE_SECONDS = (0.5, 30)
# Deleted files that are still open take room, and no walk finds them.
RESERVE_BYTES = 256 * 2**20

_MEASURE = f"{OWN_PATH}du -ak {CHANGES} 2>/dev/null | sed -n '$=;$p'"


class DiskWatch:
    """`start_meter` gives a container that can read what the agent has closed to others."""

    def __init__(self, most_bytes: int, most_files: int, start_meter: Callable[[], Container]):
        self._most = (most_bytes, most_files)
        self._start_meter = start_meter
        self._meter: Container | None = None
        self._free: tuple[int, int] | None = None
        self._could_be_used = [0, 0]
        self._grown = 0
        self._pause = sorted((*PAUSE_SECONDS, most_bytes / BYTES_A_SECOND))[1]
        self._measured_at = time.monotonic()

    def note(self, room: list[int], *, on_disk: bool) -> None:
        """`room` is the keeper's: the block size, free blocks, free inodes and all inodes."""
        if len(room) == 4:
            free = (room[0] * room[1], room[2] if room[3] else self._most[1])
            for kind, before in enumerate(self._free or ()):
                self._could_be_used[kind] += max(0, before - free[kind])
            self._grown += (self._free or free)[0] - free[0]
            self._free = free
            if not on_disk and 0 in free:
                raise OverLimit("disk")
        if not on_disk:
            return
        is_late = time.monotonic() - self._measured_at > self._pause
        if is_late or self._is_over():
            self._measure()
        is_nearly_full = self._free is not None and self._free[0] < RESERVE_BYTES
        if self._is_over() or (is_nearly_full and self._grown > self._most[0]):
            raise OverLimit("disk")
        if is_nearly_full:
            raise Unfit("The disk of the Docker engine is full. The operator must make room.")

    def _is_over(self) -> bool:
        return any(used > most for used, most in zip(self._could_be_used, self._most, strict=True))

    def _measure(self) -> None:
        self._meter = self._meter or self._start_meter()
        match self._meter.run(_MEASURE)[1].split():
            case [files, kilobytes, _] if (files + kilobytes).isdigit():
                self._could_be_used = [int(kilobytes) * 1024, int(files)]
            case _:
                raise Unfit(
                    "The image needs `du` and `sed` in /bin or /usr/bin, with which a run is held"
                    " to the budget's `disk`. Install coreutils and sed, or BusyBox."
                )
        self._measured_at = time.monotonic()
