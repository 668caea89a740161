import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from sandbox.gateway import Gateway
from tests.support.model_server import ModelServer
from tests.support.model_wire import request_for


class Rig:
    """An agent's client, a real gateway, and a scripted provider behind it."""

    def __init__(self, stack, script, budget, providers, on_exchange, pauses):
        self.server = stack.enter_context(ModelServer(*filter(None, [script])))
        self.socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "s"
        self.exchanges, self.stops = [], []
        self._running = stack.enter_context(ExitStack())
        self.gateway = Gateway(
            self.socket,
            providers(self.server) if providers else self.server.providers,
            "the-model",
            budget,
            on_exchange or self.exchanges.append,
            self.stops.append,
            retry_pauses=pauses,
        )
        self._running.enter_context(self.gateway)
        transport = httpx.HTTPTransport(uds=str(self.socket))
        self.client = stack.enter_context(httpx.Client(transport=transport, base_url="http://gw"))

    def ask(self, api, headers=None, **fields):
        path, body = request_for(api, **fields)
        return self.client.post(path, json=body, headers=headers)

    def stream(self, api, **fields):
        path, body = request_for(api, stream=True, **fields)
        return self.client.stream("POST", path, json=body)

    def close(self):
        self._running.close()


@pytest.fixture
def rig():
    with ExitStack() as stack:

        def start(script=None, budget=5_000_000, providers=None, on_exchange=None, pauses=(0, 0)):
            return Rig(stack, script, budget, providers, on_exchange, pauses)

        yield start
