"""The end of what a run has printed, with the steps of a program that prints none itself."""

import threading

from sandbox.gateway.wire.transcript import Exchange
from sandbox.presets import PRESETS
from sandbox.presets.narration import narrate

LIVE_CHARACTERS = 16_000


class LiveOutput:
    def __init__(self) -> None:
        self.text = ""
        self._lock = threading.Lock()  # the container and the gateway each have a thread
        self._printed_since_call = False

    def printed(self, text: str) -> None:
        with self._lock:
            self._printed_since_call = True
            self._add(text)

    def exchanged(self, exchange: Exchange, preset: str | None) -> None:
        if preset is None or PRESETS[preset].prints_steps:
            return
        with self._lock:
            # A judge's tools are the App's own, which have printed their results already.
            if told := narrate(exchange, results=not self._printed_since_call):
                self._add(told if self.text[-1:] in ("", "\n") else f"\n{told}")
            self._printed_since_call = False

    def _add(self, text: str) -> None:
        self.text = (self.text + text)[-LIVE_CHARACTERS:]
