"""What the gateway adds to the time before a streamed reply's first byte. The target is 10 ms.

Run from the checkout: python -m benchmarks.gateway
"""

import json
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from sandbox.gateway import Gateway
from tests.support.model_server import KEY, ModelServer
from tests.support.model_wire import request_for

ROUNDS = 150
# A first request, and one with a conversation of about 100,000 tokens.
TURNS = (20, 200)
TURN = {"role": "user", "content": "def handle(event):  # a line of a tool's output\n" * 42}


def first_byte(client: httpx.Client, path: str, body: bytes) -> float:
    started = time.perf_counter()
    with client.stream("POST", path, content=body) as reply:
        chunks = reply.raise_for_status().iter_raw()
        next(chunks)
        waited = time.perf_counter() - started
        list(chunks)
    return waited * 1000


def measure(api: str, turns: int) -> None:
    said = {"input" if api == "responses" else "messages": [TURN] * turns}
    path, document = request_for(api, stream=True, **said)
    body = json.dumps(document).encode()
    with ModelServer() as server, tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "s")
        with (
            Gateway(socket, server.providers, "the-model", 10**9, lambda exchange: None),
            httpx.Client(base_url=server.url, headers={"x-api-key": KEY}) as direct,
            httpx.Client(
                base_url="http://gw", transport=httpx.HTTPTransport(uds=str(socket))
            ) as via,
        ):
            pairs = [
                (first_byte(direct, path, body), first_byte(via, path, body)) for _ in range(ROUNDS)
            ]
    added = [through - plain for plain, through in pairs]
    print(
        f"{api:<10} {len(body) // 1000:>4} kB"
        f"   direct {statistics.median(plain for plain, _ in pairs):5.1f} ms"
        f"   added: median {statistics.median(added):5.1f} ms,"
        f" 95th percentile {statistics.quantiles(added, n=20)[-1]:5.1f} ms"
    )


if __name__ == "__main__":
    for api in ("messages", "chat", "responses"):
        for turns in TURNS:
            measure(api, turns)
