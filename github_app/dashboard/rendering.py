"""Templates, static files, and the headers that every answer carries."""

import hashlib
import json
import mimetypes
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from github_app.dashboard import text, wording
from policies.evidence.facts import gate_in_words
from policies.messages.markdown import plural
from policies.text.quantities import show_bytes

STATIC = Path(__file__).parent / "static"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self';"
    " img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Renderer:
    def __init__(self, own_url: str, web_url: str, currency: str) -> None:
        self._files = {path.name: path.read_bytes() for path in STATIC.iterdir()}
        self._templates = Environment(
            loader=PackageLoader("github_app.dashboard"),
            autoescape=True,
            finalize=text.inert,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals.update(
            root=urlsplit(own_url).path,
            version=hashlib.sha256(b"".join(sorted(self._files.values()))).hexdigest()[:12],
            wording=wording,
            plural=plural,
            login=None,
            repo=None,
            ending=None,
            live=False,
            is_whole=True,
            only="",
            web=web_url,
        )
        self._templates.filters.update(
            markdown=text.markdown,
            terminal=text.terminal,
            clipped=text.clipped,
            gate_in_words=gate_in_words,
            amount=wording.amount,
            duration=wording.duration,
            sentence=wording.sentence,
            outside=text.outside,
            size=show_bytes,
            money=lambda value: f"{currency}{value:,.2f}",
            json=lambda value: json.dumps(value, ensure_ascii=False),
        )

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(self._templates.get_template(template).render(values), status, HEADERS)

    async def static(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self._files:
            return Response(status_code=404, headers=HEADERS)
        # Pages ask for it by a version that changes with its content.
        headers = HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}
        return Response(self._files[name], 200, headers, mimetypes.guess_type(name)[0])


def attachment(name: str, content: bytes) -> Response:
    """Saved and never shown, so that it does not run as one of our pages."""
    headers = HEADERS | {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, 200, headers, mimetypes.guess_type(name)[0])
