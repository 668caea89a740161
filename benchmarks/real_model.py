"""Whether the gateway charges exactly what a real model server counts, on all three APIs.

Start llama.cpp with one slot and its counters, and let nothing else call it:

    llama-server --model MODEL.gguf --jinja --metrics --parallel 1 --cache-ram 0

Run from the checkout: python -m benchmarks.real_model http://127.0.0.1:8080

The counts come from the server's metrics and its tokenizer, not from the replies that the gateway
reads. Each session has two turns. The second sends the first reply back, and is mostly cached.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import anthropic
import httpx2
import openai

from sandbox.gateway import Gateway, Provider, Providers
from sandbox.gateway.wire.transcript import Exchange
from sandbox.gateway.wire.usage import Usage

MODEL = "local"
REPLY_TOKENS = 12
QUESTIONS = ("Name a colour.", "Now count to thirty.")
Items = list[Any]
# From the socket, the session and whether to stream, to the reply's text and what to send back.
Ask = Callable[[Path, Items, bool], tuple[str, Items]]


def client(kind: type, socket: Path, base_url: str) -> Any:
    web = httpx2.Client(transport=httpx2.HTTPTransport(uds=str(socket)))  # the SDKs' own library
    return kind(base_url=base_url, api_key="dummy", http_client=web, max_retries=0)


def messages(socket: Path, session: Items, stream: bool) -> tuple[str, Items]:
    system, *turns = session
    asked = {"model": MODEL, "system": system["content"], "messages": turns}
    with client(anthropic.Anthropic, socket, "http://gateway") as sdk:
        if stream:
            with sdk.messages.stream(**asked, max_tokens=REPLY_TOKENS) as events:
                reply = events.get_final_message()
        else:
            reply = sdk.messages.create(**asked, max_tokens=REPLY_TOKENS)
    text = "".join(block.text for block in reply.content)
    return text, [{"role": "assistant", "content": reply.content}]


def chat(socket: Path, session: Items, stream: bool) -> tuple[str, Items]:
    asked = {"model": MODEL, "messages": session, "max_completion_tokens": REPLY_TOKENS}
    with client(openai.OpenAI, socket, "http://gateway/v1") as sdk:
        if stream:
            with sdk.chat.completions.stream(**asked) as events:
                said = events.until_done().current_completion_snapshot.choices[0].message
        else:
            said = sdk.chat.completions.create(**asked).choices[0].message
    return said.content, [said]


def responses(socket: Path, session: Items, stream: bool) -> tuple[str, Items]:
    asked = {"model": MODEL, "input": session, "max_output_tokens": REPLY_TOKENS}
    with client(openai.OpenAI, socket, "http://gateway/v1") as sdk:
        reply = sdk.responses.create(**asked, stream=stream)
        if stream:
            reply = list(reply)[-1].response
    return reply.output_text, reply.output


class Server:
    """llama.cpp's own account of its work."""

    def __init__(self, web: httpx2.Client) -> None:
        self._web = web

    def totals(self) -> tuple[int, int]:
        """The tokens that it has read and written. Those from its cache are in neither."""
        lines = self._web.get("/metrics").raise_for_status().text.splitlines()
        counts = dict(line.split() for line in lines if line.startswith("llamacpp:"))
        read, written = "llamacpp:prompt_tokens_total", "llamacpp:tokens_predicted_total"
        return int(float(counts[read])), int(float(counts[written]))

    def prompt_tokens(self, session: Items) -> int:
        prompt = self._post("/apply-template", messages=session)["prompt"]
        return len(self._post("/tokenize", content=prompt, add_special=True)["tokens"])

    def forget(self) -> None:
        """Fills its slot with a prompt that begins as no session does."""
        self._post("/completion", prompt="Nothing", n_predict=1)

    def _post(self, route: str, **body: Any) -> Any:
        return self._web.post(route, json=body).raise_for_status().json()


def measure(address: str, server: Server, ask: Ask, stream: bool) -> Iterator[bool]:
    """Whether each turn of one session was charged exactly."""
    server.forget()
    rules = "Answer plainly. " * 20
    plain: Items = [{"role": "system", "content": rules}]
    session = list(plain)
    providers = Providers(Provider(address), Provider(address))
    for question, prefix in zip(QUESTIONS, ("new", "cached"), strict=True):
        for items in (plain, session):
            items.append({"role": "user", "content": question})
        exchanges: list[Exchange] = []
        before = server.totals()
        with tempfile.TemporaryDirectory() as folder:
            socket = Path(folder, "s")
            with Gateway(socket, providers, MODEL, 10**6, exchanges.append) as gateway:
                text, returned = ask(socket, session, stream)
        read, written = (now - then for now, then in zip(server.totals(), before, strict=True))
        counted = Usage(read, written, server.prompt_tokens(plain) - read)
        exact = gateway.usage == counted and not gateway.stop and not exchanges[0].estimated
        print(
            f"{ask.__name__:<10} {'streamed' if stream else 'whole':<9} {prefix:<7}"
            f" counted {_shown(counted)}   charged {_shown(gateway.usage)}"
            f"   {'same' if exact else 'DIFFERENT'}"
        )
        yield exact
        plain.append({"role": "assistant", "content": text})
        session += returned


def _shown(usage: Usage) -> str:
    return f"{usage.input:>3} in, {usage.cache_read:>3} cached, {usage.output:>2} out"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("address", help="of a running llama-server, such as http://127.0.0.1:8080")
    address = parser.parse_args().address
    try:
        with httpx2.Client(base_url=address, timeout=120) as web:
            server = Server(web)
            server.totals()
            results = [
                exact
                for ask in (messages, chat, responses)
                for stream in (False, True)
                for exact in measure(address, server, ask, stream)
            ]
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        parser.error(f"{address} gave no counts ({error}). Start llama-server with --metrics.")
    print(f"{sum(results)} of {len(results)} requests were charged exactly the server's counts.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
