"""POST /webhook: verify, store, and only then acknowledge."""

import hmac
import re
from collections.abc import Mapping
from typing import Any, TypedDict
from urllib.parse import parse_qs

import msgspec
import structlog
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from github_app.metrics import WEBHOOKS
from github_app.web.inbox import Inbox
from handlers.intake.echoes import is_echo
from ledger.deliveries import Arrival

MAX_BODY_BYTES = 25 * 2**20  # GitHub sends nothing larger
MAX_ID = 2**63 - 1
_NAME = re.compile(rb"[!-~]{1,200}")
_ESCAPED = re.compile(r"\\[\\u]")
_PLAIN_TEXT = (b"content-type", b"text/plain; charset=utf-8")

Headers = Mapping[bytes, bytes]

log = structlog.get_logger()


class _Outline(TypedDict, total=False):
    """What says whose intake to wake, if any. The rest of a payload is skipped, not parsed."""

    action: Any
    repository: Any
    check_run: Any
    comment: Any


_read_outline = msgspec.json.Decoder(_Outline).decode


class Webhook:
    """Plain ASGI: Starlette's requests and responses would slow a burst."""

    def __init__(self, secret: str | None, app_id: int, inbox: Inbox) -> None:
        self._app_id = app_id
        self._secret = secret
        self._inbox = inbox

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._inbox.put(await self._read(dict(scope["headers"]), receive))
            status, text = 202, "Stored."
        except HTTPException as refusal:
            status, text = refusal.status_code, refusal.detail
        except DBAPIError as error:
            log.warning("database_unreachable", error=str(error.orig))
            status, text = 503, "Not stored: the database is out of reach. Deliver it again."
        WEBHOOKS.labels(status).inc()
        body = text.encode()
        headers = [_PLAIN_TEXT, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _read(self, headers: Headers, receive: Receive) -> Arrival:
        if not self._secret:
            raise HTTPException(401, "This App polls. Set FOUREYES_WEBHOOK_SECRET for webhooks.")
        body = await _bounded_body(headers, receive)
        expected = "sha256=" + hmac.digest(self._secret.encode(), body, "sha256").hex()
        if not hmac.compare_digest(expected.encode(), headers.get(b"x-hub-signature-256", b"")):
            raise HTTPException(
                401,
                "X-Hub-Signature-256 is missing or wrong."
                " The App's webhook secret on GitHub must equal FOUREYES_WEBHOOK_SECRET.",
            )
        media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if media_type == b"application/x-www-form-urlencoded":
            # Latin-1 maps bytes to characters one to one, so the JSON's own bytes come back.
            form = parse_qs(body.decode("latin-1"), encoding="latin-1")
            body = form.get("payload", [""])[0].encode("latin-1")
        outline = _outline(body)
        guid, event = _name(headers, "X-GitHub-Delivery"), _name(headers, "X-GitHub-Event")
        # Its id is kept all the same, or one that had failed before would be asked for again.
        kept = b"" if is_echo(event, outline, self._app_id) else body
        return Arrival(guid, event, _repository_id(outline), kept)


async def _bounded_body(headers: Headers, receive: Receive) -> bytes:
    size, chunks, declared = 0, [], int(headers.get(b"content-length", 0))
    while max(size, declared) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The body was cut short.")
        chunks.append(message["body"])
        size += len(message["body"])
        if size <= MAX_BODY_BYTES and not message["more_body"]:
            return b"".join(chunks)
    raise HTTPException(413, "The body is over 25 MB, which is more than GitHub ever sends.")


def _outline(body: bytes) -> _Outline:
    try:
        # msgspec refuses half a surrogate pair, which JSON allows. No escaped text matters here.
        return _read_outline(_ESCAPED.sub("", body.decode()))
    except (ValueError, RecursionError):
        text = "The body must be a JSON object, or a form with one in `payload`."
        raise HTTPException(400, text) from None


def _repository_id(outline: _Outline) -> int:
    match outline.get("repository"):
        case {"id": int(repo)} if 0 < repo <= MAX_ID:
            return int(repo)
    return 0


def _name(headers: Headers, header: str) -> str:
    value = headers.get(header.lower().encode(), b"")
    if not _NAME.fullmatch(value):
        raise HTTPException(400, f"The header {header} is missing or malformed.")
    return value.decode()
