"""What one installation has spent of GitHub's limits, so that work which can wait leaves room."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

MINUTE, HOUR = 60, 3600
POINTS_FOR_A_WRITE = 5
# What can wait goes on only below these. GitHub allows 900 points and 80 writes a minute.
POINTS_A_MINUTE = 450
WRITES_A_MINUTE = 40
SHARE_OF_AN_HOUR = 0.6


class Usage:
    def __init__(self, writes_per_hour: int, clock: Callable[[], float] = time.time) -> None:
        """With 0 writes an hour, GitHub is taken to have no limits."""
        self._writes_per_hour = writes_per_hour
        self._clock = clock
        self._points: deque[float] = deque(maxlen=POINTS_A_MINUTE)
        self._writes: deque[float] = deque(maxlen=max(writes_per_hour, WRITES_A_MINUTE))
        # By resource, until when its share of the hourly limit is spent.
        self._spent_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def note(self, *, is_write: bool) -> None:
        now = self._clock()
        with self._lock:
            self._points.extend([now] * (POINTS_FOR_A_WRITE if is_write else 1))
            self._writes.extend([now] * is_write)

    def note_allowance(self, headers: Mapping[str, str]) -> None:
        limit, left = (int(headers.get(f"X-RateLimit-{key}", 0)) for key in ("Limit", "Remaining"))
        ends = self._clock() + float(headers.get("X-RateLimit-Reset", 0)) - time.time()
        is_spent = limit - left > limit * SHARE_OF_AN_HOUR
        with self._lock:
            self._spent_until[headers.get("X-RateLimit-Resource", "")] = ends if is_spent else 0

    def seconds_until_spare(self, *, writes: bool = True) -> float:
        if not self._writes_per_hour:
            return 0
        limits = [(self._points, POINTS_A_MINUTE, MINUTE)]
        if writes:
            hourly = max(1, int(self._writes_per_hour * SHARE_OF_AN_HOUR))
            limits += [(self._writes, WRITES_A_MINUTE, MINUTE), (self._writes, hourly, HOUR)]
        with self._lock:
            ends = [times[-most] + seconds for times, most, seconds in limits if len(times) >= most]
            return max(0, max([0, *ends, *self._spent_until.values()]) - self._clock())
