"""A scripted model provider on loopback: Messages, Chat Completions and Responses.

    with ModelServer(commands("echo hi > a.txt")) as server:
        server.providers  # for a Gateway
        server.env        # for `foureyes serve`

A script is a function from the request (`Asked`) to the model's turn: Say, Run, Use, Call or
Raw. A Verifier that is a preset ends with `Call("answer", {"outcome": ..., "reason": ...})`.
"""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sandbox.gateway import Provider, Providers
from tests.support import model_wire

KEY = "sk-test-only-4f9c1d7e2b8a6053"
APIS = {"/v1/messages": "messages", "/v1/chat/completions": "chat", "/v1/responses": "responses"}
APIS |= {":rawPredict": "messages", ":streamRawPredict": "messages"}
# mini-swe-agent ends only when a command prints this.
MINI_DONE = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


@dataclass
class Say:
    text: str = "Done."
    # Input (the cache's share left out), output, read from the cache. None sends no usage.
    usage: tuple[int, int, int] | None = (100, 20, 0)


@dataclass
class Run:
    """A call of whichever shell tool the agent offers."""

    command: str
    usage: tuple[int, int, int] | None = (100, 20, 0)


@dataclass
class Use:
    """A call of a named tool. Arguments that are text are for a custom tool."""

    name: str
    arguments: dict | str
    usage: tuple[int, int, int] | None = (100, 20, 0)


@dataclass
class Call:
    """A judge's call of one of the App's tools: shell, probe or answer."""

    tool: str
    arguments: dict
    usage: tuple[int, int, int] | None = (100, 20, 0)


@dataclass
class Raw:
    """Exact bytes. Each chunk is sent as the iterable gives it."""

    status: int
    chunks: Iterable[bytes]
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


@dataclass
class Asked:
    api: str
    path: str
    headers: dict[str, str]
    body: dict
    raw: bytes = b""

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def items(self):
        items = self.body.get("messages") or self.body.get("input") or []
        return items if isinstance(items, list) else []

    @property
    def results(self):
        """What the tools have answered so far."""
        lists = [item["content"] for item in self.items if isinstance(item.get("content"), list)]
        return [
            json.dumps(entry)
            for entry in self.items + [block for blocks in lists for block in blocks]
            if entry.get("role") == "tool"
            or entry.get("type") == "tool_result"
            or "output" in entry
        ]

    @property
    def tools(self):
        listed = [tool for holder in [self.body, *self.items] for tool in holder.get("tools") or []]
        flat = [inner for tool in listed for inner in tool.get("tools", [tool])]
        return [tool.get("function", tool).get("name") or tool["type"] for tool in flat]

    @property
    def by_mini(self):
        return self.tools == ["bash"]


def commands(*lines):
    """A script that takes these turns, where text is a shell command, and then ends the work."""

    def script(asked):
        done = len(asked.results)
        if done < len(lines):
            return Run(lines[done]) if isinstance(lines[done], str) else lines[done]
        return Run(f"echo {MINI_DONE}") if asked.by_mini else Say()

    return script


def error(status, message, **more):
    return Raw(status, [json.dumps({"error": {"message": message, **more}}).encode()])


def rendered(asked, turn):
    if isinstance(turn, Raw):
        return turn
    call = model_wire.shell_call(asked, turn.command) if isinstance(turn, Run) else None
    if isinstance(turn, Use):
        call = f"call_{len(asked.results)}", turn.name, turn.arguments
    if isinstance(turn, Call):
        call = model_wire.toolbox_call(asked, turn.tool, turn.arguments)
    text = turn.text if isinstance(turn, Say) else "I will run a command."
    document, events = getattr(model_wire, asked.api)(asked, text, call, turn.usage)
    if not asked.body.get("stream"):
        return Raw(200, [json.dumps(document).encode()])
    return Raw(200, [model_wire.sse(e) for e in events], {"content-type": "text/event-stream"})


class ModelServer:
    def __init__(self, script=lambda asked: Say(), key=KEY):
        self.script = script
        self.key = key
        self.requests = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    @property
    def providers(self):
        return Providers(Provider(self.url, self.key), Provider(self.url, self.key))

    @property
    def env(self):
        return {
            f"FOUREYES_{provider}_{name}": value
            for provider in ("ANTHROPIC", "OPENAI")
            for name, value in (("BASE_URL", self.url), ("API_KEY", self.key))
        }

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server.owner
        raw = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        route = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if route.endswith(ending)), None)
        asked = Asked(api, self.path, headers, body, raw)
        server.requests.append(asked)
        given = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if server.key and given != server.key:
            answer = error(401, f"Incorrect API key provided: {given}")
        else:
            answer = rendered(asked, server.script(asked))
        self.close_connection = True
        with suppress(ConnectionError):  # also how a script's chunks cut the reply short
            self.send_response(answer.status)
            for name, value in (answer.headers | {"transfer-encoding": "chunked"}).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in answer.chunks:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
            self.close_connection = False

    def log_message(self, *_):
        pass
