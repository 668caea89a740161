"""POST /webhook: verify, store, and only then acknowledge."""

import hmac
import json
import re
from urllib.parse import parse_qs

import structlog
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from forge.parsers import Json
from github_app.metrics import WEBHOOKS
from github_app.web.inbox import Inbox
from handlers.intake.echoes import is_echo
from ledger.deliveries import Arrival

MAX_BODY_BYTES = 25 * 2**20  # GitHub sends nothing larger
MAX_ID = 2**63 - 1
_NAME = re.compile(r"[!-~]{1,200}")

log = structlog.get_logger()


class Webhook:
    def __init__(self, secret: str | None, app_id: int, inbox: Inbox) -> None:
        self._app_id = app_id
        self._secret = secret
        self._inbox = inbox

    async def receive(self, request: Request) -> Response:
        try:
            await self._inbox.put(await self._read(request))
            status, text = 202, "Stored."
        except HTTPException as refusal:
            status, text = refusal.status_code, refusal.detail
        except ClientDisconnect:
            status, text = 400, "The body was cut short."
        except DBAPIError as error:
            log.warning("database_unreachable", error=str(error.orig))
            status, text = 503, "Not stored: the database is out of reach. Deliver it again."
        WEBHOOKS.labels(status).inc()
        return PlainTextResponse(text, status)

    async def _read(self, request: Request) -> Arrival:
        if not self._secret:
            raise HTTPException(401, "This App polls. Set FOUREYES_WEBHOOK_SECRET for webhooks.")
        body = await _bounded_body(request)
        expected = "sha256=" + hmac.digest(self._secret.encode(), body, "sha256").hex()
        given = request.headers.get("x-hub-signature-256", "")
        if not hmac.compare_digest(expected.encode(), given.encode()):
            raise HTTPException(
                401,
                "X-Hub-Signature-256 is missing or wrong."
                " The App's webhook secret on GitHub must equal FOUREYES_WEBHOOK_SECRET.",
            )
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "application/x-www-form-urlencoded":
            # Latin-1 maps bytes to characters one to one, so the JSON's own bytes come back.
            form = parse_qs(body.decode("latin-1"), encoding="latin-1")
            body = form.get("payload", [""])[0].encode("latin-1")
        payload = _parse(body)
        guid, event = _name(request, "X-GitHub-Delivery"), _name(request, "X-GitHub-Event")
        # Its id is kept all the same, or one that had failed before would be asked for again.
        kept = b"" if is_echo(event, payload, self._app_id) else body
        return Arrival(guid, event, _repository_id(payload), kept)


async def _bounded_body(request: Request) -> bytes:
    size, chunks = 0, []
    if int(request.headers.get("content-length", 0)) <= MAX_BODY_BYTES:
        async for chunk in request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > MAX_BODY_BYTES:
                break
        else:
            return b"".join(chunks)
    raise HTTPException(413, "The body is over 25 MB, which is more than GitHub ever sends.")


def _parse(body: bytes) -> Json:
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise HTTPException(400, "The body must be a JSON object, or a form with one in `payload`.")
    return payload


def _repository_id(payload: Json) -> int:
    match payload:
        case {"repository": {"id": int(repo)}} if 0 < repo <= MAX_ID:
            return int(repo)
    return 0


def _name(request: Request, header: str) -> str:
    value = request.headers.get(header, "")
    if not _NAME.fullmatch(value):
        raise HTTPException(400, f"The header {header} is missing or malformed.")
    return value
