"""HTTP/1.1 on loopback, with a thread for each connection."""

import contextlib
import gzip
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from simulator.behaviour.background import THREAD_NAME
from simulator.http.messages import Hangup, Reply, Request

STOP_POLL_SECONDS = 0.05


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    answer: Callable[[Request], Reply]

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections: set[socket.socket] = set()

    def start(self, answer: Callable[[Request], Reply]) -> None:
        self.answer = answer
        threading.Thread(target=self.serve_forever, args=[STOP_POLL_SECONDS], daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        threading.current_thread().name = THREAD_NAME
        self.server.connections.add(self.connection)
        # Clients get killed in mid-request on purpose.
        with contextlib.suppress(ConnectionError, Hangup):
            super().handle()
        self.server.connections.discard(self.connection)

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        body = self._read_body()
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = Request(self.command, path, dict(parse_qsl(query)), self.headers, body)
        reply = self.server.answer(request)
        content = reply.encoded()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self._read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self._read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise Hangup
        return data

    def log_message(self, format: str, *args: Any) -> None:
        """The simulator keeps its own list of requests."""
