"""Work that GitHub does after it has answered."""

import threading
import traceback
from collections import deque
from collections.abc import Callable

THREAD_NAME = "simulator"


class Background:
    """Runs tasks in order on one thread, and knows when it has none."""

    def __init__(self, crashes: list[str]) -> None:
        self._crashes = crashes
        self._tasks: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._stopped = False
        self.submitted = 0
        threading.Thread(target=self._work, name=THREAD_NAME, daemon=True).start()

    def submit(self, task: Callable[[], None]) -> None:
        with self._changed:
            self._tasks.append(task)
            self.submitted += 1
            self._changed.notify_all()

    def wait(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._tasks, timeout)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tasks or self._stopped)
                if self._stopped:
                    return
            try:
                self._tasks[0]()
            except Exception:
                self._crashes.append(traceback.format_exc())
            with self._changed:
                self._tasks.popleft()
                self._changed.notify_all()
