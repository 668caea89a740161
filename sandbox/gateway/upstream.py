"""One call to the provider: its reply relayed as it comes, and what became of it."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import aclosing

import httpx
from starlette.types import Send

from sandbox.gateway.identities import NoIdentity
from sandbox.gateway.providers import Provider, masked, variable_prefix
from sandbox.gateway.wire.errors import blame, error_message, refused_betas
from sandbox.gateway.wire.replies import ModelReply, read_reply
from sandbox.gateway.wire.requests import ModelRequest
from sandbox.gateway.wire.transcript import Exchange
from sandbox.gateway.wire.usage import Usage, estimate, likely_output, reported

MAX_REPLY_BYTES = 64 * 2**20
LONGEST_PAUSE_SECONDS = 60
# An address that never answers is likelier mistyped than busy.
MAX_UNREACHED_TRIES = 7
QUOTED_CHARACTERS = 300
# With either kind the provider never saw the request, so it used no tokens.
UNREACHED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
MISCONFIGURED = (
    httpx.LocalProtocolError,
    httpx.UnsupportedProtocol,
    httpx.InvalidURL,
    UnicodeError,
)


class Call:
    def __init__(
        self, provider: Provider, request: ModelRequest, send: Send, lacks: set[str]
    ) -> None:
        """`lacks` is the run's record of the beta features that the provider has refused."""
        self.provider = provider
        self.request = request
        self.relaying = False  # the agent has had the head of a reply
        self.fault: str | None = None  # what went wrong on the provider's side
        self.status = 0  # of the latest try; 0 while it has no answer
        self.body = bytearray()
        self._send = send
        self._lacks = lacks
        self._secrets = [provider.api_key] if provider.api_key else []
        self._streamed = False
        self._billable = False
        self._started = time.monotonic()

    async def make(
        self, client: httpx.AsyncClient, headers: Mapping[str, str], pauses: Sequence[float]
    ) -> None:
        """Tries again by itself, since agents differ in which errors they sit out."""
        for tries, pause in enumerate([*pauses, None], 1):
            wait = await self._try(client, headers)
            if wait is None or pause is None or (not self.status and tries >= MAX_UNREACHED_TRIES):
                return
            await asyncio.sleep(min(max(pause, wait), LONGEST_PAUSE_SECONDS))

    async def _try(self, client: httpx.AsyncClient, agents: Mapping[str, str]) -> float | None:
        """Gives the least wait before another try, or None if there is to be none."""
        api = self.request.api
        named = map(str.strip, agents.get("anthropic-beta", "").split(","))
        betas = [name for name in named if name and name not in self._lacks]
        self.status, self.body, self._billable = 0, bytearray(), False
        try:
            request = await self._signed(client, {**agents, "anthropic-beta": ",".join(betas)})
            self._billable, self._started = True, time.monotonic()
            async with aclosing(await client.send(request, stream=True)) as response:
                self.status = response.status_code
                self._billable = self.status == 200
                kind = response.headers.get("content-type", "")
                self._streamed = self._billable and kind.startswith("text/event-stream")
                self.fault = None
                await self._read(response)
        except NoIdentity as error:
            self.fault = self._describe(f"was not asked, since {error}")
            return None
        except (httpx.HTTPError, *MISCONFIGURED) as error:
            self._billable &= not isinstance(error, UNREACHED + MISCONFIGURED)
            # Only the error's name: its text can quote the header that holds the key.
            self.fault = self._describe(f"gave no full answer ({type(error).__name__}).")
            return None if self._billable or isinstance(error, MISCONFIGURED) else 0
        if self.status == 200:
            return None
        self.body = bytearray(masked(bytes(self.body), self._secrets, error=True))
        document = read_reply(api, bytes(self.body), streamed=False).document
        refused = refused_betas(document, betas)
        self._lacks |= refused
        whose = "transient" if refused else blame(self.status, document)
        if whose != "agent":
            self.fault = self._describe(self._complaint(error_message(document)))
        asked = response.headers.get("retry-after", "")
        return (int(asked) if asked.isdecimal() else 0) if whose == "transient" else None

    async def _signed(self, client: httpx.AsyncClient, agents: Mapping[str, str]) -> httpx.Request:
        request = self.provider.addressed(self.request, agents, client)
        if identity := self.provider.identity:
            self._secrets += await asyncio.to_thread(identity.sign, request, self.request.api)
        return request

    async def _read(self, response: httpx.Response) -> None:
        if self._streamed:
            self.relaying = True
            head = [(b"content-type", b"text/event-stream")]
            await self._send({"type": "http.response.start", "status": 200, "headers": head})
        pending = bytearray()
        async for chunk in response.aiter_bytes():
            if len(self.body) + len(pending) + len(chunk) > MAX_REPLY_BYTES:
                self.fault = self._describe(f"sent over {MAX_REPLY_BYTES // 2**20} MB at once.")
                return
            # Whole lines only, so that no key slips out in two halves.
            lines, newline, rest = chunk.rpartition(b"\n")
            if newline:
                await self._take(bytes(pending) + lines + newline)
                pending.clear()
            pending += rest
        await self._take(bytes(pending))

    async def _take(self, lines: bytes) -> None:
        lines = masked(lines, self._secrets)
        self.body += lines
        if self._streamed:
            await self._send({"type": "http.response.body", "body": lines, "more_body": True})

    def conclude(self, most_output: int, ended: bool) -> Exchange:
        """`ended` is false if the call was cut off from our side."""
        api, seconds = self.request.api, time.monotonic() - self._started
        reply = read_reply(api, bytes(self.body), self._streamed)
        if ended and self.status == 200:
            self.fault = self.fault or self._flaw(reply)
        if not self._billable:
            # A refusal of the key quotes part of it, so the provider's own words are left out.
            document = {"error": {"message": self.fault}} if self.fault else reply.document
            return Exchange(api=api, status=self.status, reply=document, seconds=seconds)
        usage: Usage | None = reported(api, reply.document)
        exact = reply.finished and usage is not None
        if usage is None or not exact:
            written = len(json.dumps(reply.document, ensure_ascii=False))
            output = likely_output(written, 0 if reply.finished else seconds, most_output)
            usage = estimate(usage, len(self.request.encoded), output)
        return Exchange(
            api=api,
            status=self.status,
            request=dict(self.request.body),
            reply=({"error": {"message": self.fault}} if self.fault else {}) | reply.document,
            usage=usage,
            estimated=not exact,
            seconds=seconds,
        )

    def refusal(self, said: str) -> str:
        """For a run of which the provider took no request at all."""
        check = f"Check the policy's model, and {variable_prefix(self.request.api)}_BASE_URL."
        return self._describe(f"refused every request: {said[:QUOTED_CHARACTERS]} {check}")

    def _flaw(self, reply: ModelReply) -> str | None:
        whose = blame(200, reply.document)
        if whose in ("transient", "lasting"):
            said = error_message(reply.document)[:QUOTED_CHARACTERS]
            return self._describe(f"broke off its reply: {said}")
        if whose is None and not reply.finished:
            return self._describe("sent a reply that is incomplete or not of this API.")
        return None

    def _complaint(self, said: str) -> str:
        prefix = variable_prefix(self.request.api)
        may_use = f"that it may use {self.request.body['model']}."
        if self.status in (401, 403) and self.provider.identity:
            return f"refused the App's identity ({self.status}). Check {may_use}"
        if self.status in (401, 403):
            check = f"Check {prefix}_API_KEY, and {may_use}"
            return f"refused the operator's key ({self.status}). {check}"
        if self.status < 400 or self.status == 404:
            said = f"{said[:QUOTED_CHARACTERS]} Check the policy's model and {prefix}_BASE_URL."
            return f"answered {self.status}. {said.strip()}"
        return f"answered {self.status}. {said[:QUOTED_CHARACTERS]}".strip()

    def _describe(self, what: str) -> str:
        return f"The model provider at {self.provider.host} {what}"
