"""A gateway's life: one for each run, on a unix socket, in a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Self

import httpx
import uvicorn
from starlette.types import Receive, Scope, Send

from sandbox.gateway.meter import GatewayStop, Meter, MoneyBudget
from sandbox.gateway.providers import Providers
from sandbox.gateway.recorder import Recorder
from sandbox.gateway.relay import Relay
from sandbox.gateway.tools import ROUTE, Toolbox
from sandbox.gateway.wire.transcript import Exchange
from sandbox.gateway.wire.usage import Usage

MAX_CONNECTIONS = 32
# Twenty minutes in all: waiting out an overload costs less than doing the work again.
RETRY_PAUSES = (1, 2, 4, 8, 15, 30, *[60] * 19)
# A model may think for minutes before its first byte.
PROVIDER_TIMEOUT = httpx.Timeout(900, connect=10)

_trusted_roots = cache(httpx.create_ssl_context)  # slow to load


class Gateway:
    """`stop` says why the run must end, and outranks the agent's exit code.

    It and `usage` are final once the `with` block is left. Both callbacks come from other threads.
    """

    def __init__(
        self,
        socket_path: Path,
        providers: Providers,
        model: str,
        token_budget: int,
        on_exchange: Callable[[Exchange], None] | None = None,
        on_stop: Callable[[GatewayStop], None] | None = None,
        retry_pauses: Sequence[float] = RETRY_PAUSES,
        toolbox: Toolbox | None = None,
        money: MoneyBudget | None = None,
    ) -> None:
        self._path, self._toolbox = socket_path, toolbox
        self._meter = Meter(token_budget, on_stop, money)
        self._recorder = Recorder(on_exchange, self._meter)
        client = httpx.AsyncClient(verify=_trusted_roots(), timeout=PROVIDER_TIMEOUT)
        self._relay = Relay(providers, model, self._meter, self._recorder, client, retry_pauses)
        self._closing: Future[None] = Future()

    @property
    def stop(self) -> GatewayStop | None:
        return self._meter.stop

    @property
    def usage(self) -> Usage:
        return self._meter.usage

    def __enter__(self) -> Self:
        listener = socket.socket(socket.AF_UNIX)
        try:
            listener.bind(str(self._path))
            self._path.chmod(0o666)  # the container's user is not ours
            listener.listen()
        except OSError:
            listener.close()
            raise
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener)), name="gateway", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set_result(None)
        self._thread.join()
        self._recorder.close()
        self._path.unlink(missing_ok=True)
        if self._relay.fault:  # the run ended on the provider's failure, whatever the agent said
            self._meter.halt(GatewayStop("provider", self._relay.fault))

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        toolbox = self._toolbox if scope["path"] == ROUTE else None
        await (toolbox or self._relay)(scope, receive, send)

    async def _serve(self, listener: socket.socket) -> None:
        config = uvicorn.Config(
            self._route,
            interface="asgi3",
            http="h11",  # unlike httptools, it limits the size of a request's head
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            limit_concurrency=MAX_CONNECTIONS + 1,
            timeout_keep_alive=3600,
        )
        config.load()
        server = uvicorn.Server(config)
        server.lifespan = config.lifespan_class(config)
        async with self._relay.client:
            await server.startup([listener])
            await asyncio.wrap_future(self._closing)
            # Not uvicorn's shutdown, which waits for replies. To a request this looks like the
            # agent hanging up: its call is dropped, charged and recorded.
            server.servers[0].close()
            for connection in list(server.server_state.connections):
                connection.transport.abort()
            await asyncio.gather(*server.server_state.tasks)
