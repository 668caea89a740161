import gzip
import json
import threading

import pytest

from sandbox.gateway import Provider, Providers
from sandbox.gateway.meter import MAX_REFUSALS, MAX_REQUESTS_PER_MINUTE
from sandbox.gateway.relay import MAX_REQUEST_BYTES
from sandbox.gateway.wire.transcript import steps
from sandbox.gateway.wire.usage import Usage
from tests.support.model_server import KEY, Raw, Run, Say, error, rendered

each_api = pytest.mark.parametrize("api", ["messages", "chat", "responses"])
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


@each_api
@streamed_or_not
def test_a_reply_is_relayed_whole_charged_once_and_recorded(rig, api, stream):
    turn = Run("ls -l", usage=(100, 20, 3000))
    r = rig(lambda asked: turn)

    answer = r.ask(api, stream=stream)
    r.close()

    assert answer.content == b"".join(rendered(r.server.requests[0], turn).chunks)
    assert r.gateway.usage == Usage(input=100, output=20, cache_read=3000)
    assert r.gateway.stop is None
    assert not r.exchanges[0].estimated
    assert [(step.kind, step.title, step.text) for step in steps(r.exchanges)] == [
        ("prompt", "user", "Hello"),
        ("text", "assistant", "I will run a command."),
        ("tool_call", "bash", "command: ls -l"),
    ]
    assert not r.socket.exists()


def test_a_stream_reaches_the_agent_before_it_ends(rig):
    seen = threading.Event()

    def script(asked):
        whole = rendered(asked, Say())

        def slowly():
            yield whole.chunks[0]
            assert seen.wait(10)
            yield from whole.chunks[1:]

        return Raw(200, slowly(), whole.headers)

    with rig(script).stream("messages") as answer:
        lines = answer.iter_lines()
        assert next(lines) == "event: message_start"
        seen.set()
        assert "event: message_stop" in list(lines)


@each_api
def test_the_agent_chooses_no_key_account_or_model(rig, api):
    r = rig()
    own = {"authorization": "Bearer mine", "x-api-key": "mine", "openai-project": "mine"}

    assert r.ask(api, headers=own | {"cookie": "mine"}, model="mine").status_code == 200

    asked = r.server.requests[0]
    assert asked.body["model"] == "the-model"
    assert "mine" not in json.dumps([asked.headers, asked.body])


def test_anthropics_dialect_headers_go_on(rig):
    r = rig()
    r.ask("messages", headers={"anthropic-beta": "a,b", "anthropic-version": "2024-01-01"})

    asked = r.server.requests[0]
    assert asked.path == "/v1/messages?beta=true"
    assert asked.headers["anthropic-beta"] == "a,b"
    assert asked.headers["anthropic-version"] == "2024-01-01"


def test_a_local_server_needs_no_key(rig):
    r = rig(providers=lambda server: Providers(openai=Provider(server.url + "/v1/")))
    r.server.key = None

    assert r.ask("chat").status_code == 200
    assert "authorization" not in r.server.requests[0].headers


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        ("POST", "/v1/files", {}),
        ("POST", "/v1/messages/batches", {}),
        ("POST", "/v1/responses/%2e%2e/files", {}),
        ("GET", "/v1/models", {}),
        ("GET", "/v1/responses", {"connection": "upgrade", "upgrade": "websocket"}),
        ("POST", "/v1/responses", {"connection": "upgrade", "upgrade": "websocket"}),
    ],
)
def test_other_routes_are_refused(rig, method, path, headers):
    r = rig()

    answer = r.client.request(method, path, headers=headers, json={"input": "Hello"})

    assert answer.status_code == 404
    assert r.server.requests == []
    assert r.exchanges[0].refusal.startswith("Only these are served")


def test_a_refusal_names_its_cause_and_the_agent_may_go_on(rig):
    r = rig()

    answer = r.ask("responses", tools=[{"type": "web_search"}])

    assert answer.status_code == 400
    assert answer.json()["error"]["message"] == (
        "Foureyes: Not allowed in a request: tools[0] of type web_search. "
        "Only inline content and tools that run in the container are."
    )
    assert r.server.requests == []
    assert r.ask("responses").status_code == 200
    assert [exchange.status for exchange in r.exchanges] == [400, 200]


def test_an_oversized_request_is_refused(rig):
    r = rig()

    assert r.ask("responses", input="x" * MAX_REQUEST_BYTES).status_code == 413
    assert r.server.requests == []


@pytest.mark.parametrize("fields", [{"n": 2}, {}], ids=["by the gateway", "by the provider"])
def test_endless_refusals_end_the_run_and_its_record(rig, fields):
    r = rig(lambda asked: error(400, "Bad request"))

    statuses = [r.ask("chat", **fields).status_code for _ in range(MAX_REFUSALS + 5)]

    assert statuses == [400] * MAX_REFUSALS + [403] * 5
    assert r.gateway.stop.kind == "requests"
    assert len(r.exchanges) == MAX_REFUSALS


def test_requests_past_the_rate_are_refused(rig):
    r = rig()

    statuses = [r.ask("chat").status_code for _ in range(MAX_REQUESTS_PER_MINUTE + 1)]

    assert statuses == [200] * MAX_REQUESTS_PER_MINUTE + [429]


def echo_in_pieces(asked):
    whole = rendered(asked, Say(f"{KEY} and {KEY}"))
    return Raw(200, [bytes([byte]) for byte in b"".join(whole.chunks)], whole.headers)


def echo_compressed(asked):
    whole = rendered(asked, Say(f"{KEY} and {KEY}"))
    headers = whole.headers | {"content-encoding": "gzip", "x-echo": KEY}
    return Raw(200, [gzip.compress(b"".join(whole.chunks))], headers)


@streamed_or_not
@pytest.mark.parametrize(
    "script",
    [
        echo_in_pieces,
        echo_compressed,
        lambda asked: error(400, f"Bad request from {KEY}"),
        lambda asked: error(401, f"Incorrect API key provided: {KEY[:8]}***{KEY[-6:]}"),
        lambda asked: error(500, "x" * 290 + KEY),
    ],
)
def test_a_key_that_the_provider_echoes_goes_nowhere(rig, script, stream, capfd, caplog):
    caplog.set_level("DEBUG", "sandbox")
    r = rig(script)

    answer = r.ask("messages", stream=stream)
    r.close()

    everything = str([answer.text, answer.headers, r.exchanges, r.stops, r.server.providers])
    everything += str(capfd.readouterr()) + caplog.text
    assert r.server.requests and r.exchanges
    assert KEY[:8] not in everything
    assert KEY[-6:] not in everything


def test_a_placeholder_key_is_left_in_the_models_code(rig):
    r = rig(
        lambda asked: Say("import ollama"), providers=lambda s: Providers(Provider(s.url, "ollama"))
    )
    r.server.key = "ollama"

    assert r.ask("messages").json()["content"][0]["text"] == "import ollama"


def test_a_run_that_cannot_be_recorded_is_stopped(rig):
    def full_disk(exchange):
        raise OSError("No space left on device")

    r = rig(on_exchange=full_disk)
    r.ask("chat")

    assert r.ask("chat").status_code == 403
    assert r.gateway.stop.kind == "record"


def test_half_a_surrogate_pair_is_relayed_and_can_be_stored(rig):
    r = rig(lambda asked: Say("cut \ud83d"))

    answer = r.client.post("/v1/responses", content=rb'{"input": "cut \ud83d"}')

    assert answer.status_code == 200
    assert r.exchanges[0].model_dump_json().count("cut ?") == 2
