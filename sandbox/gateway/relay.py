"""The gateway's one endpoint: judge a request, reserve its tokens, pass it on, and charge it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from sandbox.gateway.meter import MAX_REQUESTS_PER_MINUTE, GatewayStop, Meter
from sandbox.gateway.providers import Provider, Providers, not_set_up
from sandbox.gateway.recorder import Recorder
from sandbox.gateway.upstream import Call
from sandbox.gateway.wire.errors import error_message
from sandbox.gateway.wire.requests import ROUTES, ModelRequest, RefusedCall, admit
from sandbox.gateway.wire.transcript import Exchange
from sandbox.gateway.wire.usage import Api, Reservation, Usage

MAX_REQUEST_BYTES = 16 * 2**20
# Replies in a row that the provider may break off, each left to the agent to ask for again.
MAX_BROKEN_REPLIES = 3
# Not served, but agents may ask it for each large file, so it is no refusal to stop a run for.
COUNTING = "/v1/messages/count_tokens"
APIS = {f"/v1{route}": api for api, route in ROUTES.items()}
ERROR_TYPES = {403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}


@dataclass
class Relay:
    providers: Providers
    model: str
    meter: Meter
    recorder: Recorder
    client: httpx.AsyncClient
    pauses: Sequence[float]
    fault: str | None = None  # the provider's, if no good reply has come since
    broken_replies: int = 0
    was_served: bool = False
    lacks: set[str] = field(default_factory=set)  # beta features, as far as the provider has said

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        incoming = Request(scope, receive)
        api = APIS.get(scope["path"]) if incoming.method == "POST" else None
        stopped = self.meter.stop is not None
        try:
            refusal = await self._serve(api, incoming, send)
        except ClientDisconnect:
            return
        if refusal is None:
            return
        if not stopped and scope["path"] != COUNTING:
            self.meter.count_refusal(refusal.reason)
            exchange = Exchange(api=api, status=refusal.status, refusal=refusal.reason)
            await self.recorder.record(exchange)
        await _error(refusal)(scope, receive, send)

    async def _serve(self, api: Api | None, incoming: Request, send: Send) -> RefusedCall | None:
        raw = bytearray()
        async for chunk in incoming.stream():
            raw += chunk
            if len(raw) > MAX_REQUEST_BYTES:
                return RefusedCall(
                    413, f"A request may hold {MAX_REQUEST_BYTES // 2**20} MB at most."
                )
        if self.meter.stop:
            return self._stopped()
        if api is None or "upgrade" in incoming.headers:
            return RefusedCall(404, f"Only these are served, by plain POST: {', '.join(APIS)}.")
        if self.meter.too_fast():
            return RefusedCall(
                429, f"At most {MAX_REQUESTS_PER_MINUTE} requests a minute are served."
            )
        provider = self.providers.serving(api)
        if provider is None:
            self.meter.halt(GatewayStop("provider", not_set_up(api)))
            return self._stopped()
        request = admit(api, bytes(raw), self.model, provider.fields)
        if isinstance(request, RefusedCall):
            return request
        return await self._forward(provider, request, incoming, send)

    async def _forward(
        self, provider: Provider, request: ModelRequest, incoming: Request, send: Send
    ) -> RefusedCall | None:
        reservation = await self.meter.reserve(len(request.encoded), request.output_limit)
        if reservation is None:
            return self._stopped()
        if await incoming.is_disconnected():  # while it waited for room
            self.meter.settle(reservation, Usage())
            raise ClientDisconnect
        if reservation.lowered:
            request = request.held_to(reservation.output)
        call = Call(provider, request, send, self.lacks)
        ended = await self._charged(call, reservation, incoming)
        if call.relaying:
            await send({"type": "http.response.body"})
        elif ended and call.fault:
            answer = self._stopped() if self.meter.stop else RefusedCall(502, call.fault)
            await _error(answer)(incoming.scope, incoming.receive, send)
        elif ended:
            # Here the request is at fault, and an agent would repeat one that got a 500.
            status = call.status if call.status < 500 else 400
            response = Response(bytes(call.body), status, media_type="application/json")
            await response(incoming.scope, incoming.receive, send)
        return None

    async def _charged(self, call: Call, reservation: Reservation, incoming: Request) -> bool:
        """Makes the call until it ends or the agent hangs up, and says whether it ended."""
        making = asyncio.create_task(call.make(self.client, incoming.headers, self.pauses))
        hung_up = asyncio.ensure_future(incoming.receive())
        try:
            await asyncio.wait([making, hung_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ended = making.done()
            making.cancel()
            hung_up.cancel()
            exchange = call.conclude(reservation.output, ended)
            self.meter.settle(reservation, exchange.usage)
            self._judge_provider(call, exchange, ended)
            await self.recorder.record(exchange)
        if ended:
            making.result()
        return ended

    def _judge_provider(self, call: Call, exchange: Exchange, ended: bool) -> None:
        if call.fault is None:
            said = error_message(exchange.reply)
            self.was_served |= call.status == 200 and not said
            if call.status:
                # Until the model has answered, nothing in a request is of its making.
                self.fault = None if self.was_served else call.refusal(said)
                self.broken_replies = 0
            if not exchange.usage.total:
                self.meter.count_refusal(said[:200])
            return
        self.fault = call.fault
        self.broken_replies += 1
        unanswered = ended and not exchange.usage.total
        if unanswered or self.broken_replies >= MAX_BROKEN_REPLIES:
            self.meter.halt(GatewayStop("provider", call.fault))

    def _stopped(self) -> RefusedCall:
        # 403 is the one status that every agent soon gives up on.
        assert self.meter.stop
        return RefusedCall(403, self.meter.stop.detail)


def _error(refusal: RefusedCall) -> Response:
    """In a form that both providers' clients read."""
    kind = ERROR_TYPES.get(refusal.status, "invalid_request_error")
    error = {"type": kind, "message": f"Foureyes: {refusal.reason}"}
    return JSONResponse({"type": "error", "error": error}, refusal.status)
