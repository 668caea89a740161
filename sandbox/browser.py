"""Chromium in a workspace, driven through its WebDriver.

The product runs beside it, so all that comes back is untrusted. https://www.w3.org/TR/webdriver2/
"""

import base64
import binascii
import json
import time
from importlib.resources import files
from typing import Any, Literal
from urllib.parse import quote

from sandbox.errors import Unfit
from sandbox.output import MaskedOutput
from sandbox.workspace import Workspace

SEND = files("sandbox").joinpath("send.sh").read_text()
PORT = 24115
ANSWER_SECONDS = 60
START_SECONDS = 30
MAX_PICTURE_BYTES = 2 * 2**20
PNG = b"\x89PNG\r\n\x1a\n"
Action = Literal["open", "click", "type", "look"]

_NO_BROWSER = (
    "The Tester asked for a browser, and the image has no `chromedriver`. Install Chromium and its"
    " driver there, as Debian's chromium and chromium-driver."
)
# Its own sandbox needs privileges, and the container is one.
_FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,800"]
_FLAGS += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
_OPTIONS = {
    "goog:chromeOptions": {"args": _FLAGS},
    "goog:loggingPrefs": {"browser": "SEVERE"},
    "unhandledPromptBehavior": "accept",
    "timeouts": {"pageLoad": 30_000},
}
_CONTROLS = """
const controls = [...document.querySelectorAll("a,button,input,select,textarea,summary,[role]")]
    .filter(one => one.getClientRects().length);
const names = one => [one.innerText, one.labels?.[0]?.innerText, one.ariaLabel, one.placeholder,
    one.name, one.value].filter(name => typeof name == "string" && name.trim()).map(n => n.trim());
"""
_FIND = f"""{_CONTROLS}
const wanted = arguments[0], named = controls.find(one => names(one).includes(wanted));
try {{ return named || document.querySelector(wanted) }} catch {{ return null }}
"""
# A moment for what the action has set off.
_LOOK = f"""const done = arguments[0]; setTimeout(() => {{ {_CONTROLS}
const listed = controls.slice(0, 60).map(one => `${{one.localName}}: ${{names(one)[0] || one.id}}`);
done([location.href, document.title, "", (document.body?.innerText || "").slice(0, 6000), "",
    "Controls:", ...listed].join("\\n")) }}, 300)
"""


class BrowserError(Exception):
    """For the agent, which can try something else."""


class Browser:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        start = f"chromedriver --port={PORT} </dev/null >/dev/null 2>&1 &"
        if workspace.run(f"command -v chromedriver || exit 1; {start}", {}, MaskedOutput()):
            raise Unfit(_NO_BROWSER)
        try:
            opened = self._patiently("/session", {"capabilities": {"alwaysMatch": _OPTIONS}})
        except BrowserError as error:
            raise Unfit(f"Chromium does not start in the image: {error}") from None
        self._session = f"/session/{opened.get('sessionId') if isinstance(opened, dict) else ''}"

    def act(self, action: Action, target: str, text: str) -> str:
        """Returns what the page then shows."""
        if action == "open":
            self._patiently(f"{self._session}/url", {"url": target})
        elif action != "look":
            found = self._post("/execute/sync", {"script": _FIND, "args": [target]})
            if not isinstance(found, dict) or not found:
                raise BrowserError("Nothing has that text, label or selector.")
            element = f"/element/{next(iter(found.values()))}"
            if action == "type":
                self._post(f"{element}/clear", {})
            self._post(f"{element}/{'value' if action == 'type' else 'click'}", {"text": text})
        page = self._post("/execute/async", {"script": _LOOK, "args": []})
        log = self._post("/se/log", {"type": "browser"})
        errors = [str(one.get("message")) for one in log or () if isinstance(one, dict)]
        errors = [line for line in errors if "favicon.ico" not in line]
        return "\n".join([str(page), *["", "Errors in the console:"] * bool(errors), *errors])

    def picture(self) -> bytes | None:
        try:
            data = base64.b64decode(str(self._ask("GET", f"{self._session}/screenshot", None)))
        except (BrowserError, binascii.Error, ValueError):
            return None
        return data if data.startswith(PNG) and len(data) <= MAX_PICTURE_BYTES else None

    def _post(self, path: str, fields: Any) -> Any:
        return self._ask("POST", self._session + path, fields)

    def _patiently(self, path: str, fields: Any) -> Any:
        """The driver, or the product, may not listen yet."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self._ask("POST", path, fields)
            except BrowserError as error:
                if "REFUSED" not in str(error) or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def _ask(self, method: str, path: str, fields: Any) -> Any:
        body = "" if fields is None else json.dumps(fields)
        head = f"{method} {quote(path)} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        env, output = {"ASKED": f"{head}Content-Length: {len(body)}\r\n\r\n{body}"}, MaskedOutput()
        self._workspace.run(
            f'{SEND}\nprintf %s "$ASKED" | send {PORT} {ANSWER_SECONDS}', env, output
        )
        try:
            value = json.loads(output.text.partition("\r\n\r\n")[2])["value"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise BrowserError("The browser REFUSED the request, or gave no answer.") from None
        if isinstance(value, dict) and "error" in value:
            raise BrowserError(str(value.get("message")))
        return value
