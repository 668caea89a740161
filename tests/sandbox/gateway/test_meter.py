import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from policies.config.budget import DEFAULT_BUDGET
from sandbox.gateway.wire.usage import Usage
from tests.support.model_server import Raw, Say, rendered

each_api = pytest.mark.parametrize("api", ["messages", "chat", "responses"])
LIMITS = {
    "messages": "max_tokens",
    "chat": "max_completion_tokens",
    "responses": "max_output_tokens",
}


@each_api
def test_a_spent_budget_answers_403_and_signals_once(rig, api):
    r = rig(lambda asked: Say(usage=(400, 50, 0)), budget=1000)

    statuses = [r.ask(api).status_code for _ in range(5)]

    assert statuses == [200, 200, 403, 403, 403]
    assert len(r.server.requests) == 2
    assert [(stop.kind, stop.detail) for stop in r.stops] == [
        (
            "tokens",
            "The budget of 1,000 tokens is spent: 900 are used, and no further request fits.",
        )
    ]


@each_api
def test_a_reply_is_held_to_what_is_left(rig, api):
    r = rig(budget=900)

    r.ask(api)

    assert 800 < r.server.requests[0].body[LIMITS[api]] < 900


@each_api
def test_cache_reads_weigh_a_tenth_so_that_a_long_session_fits_the_default_budget(rig, api):
    r = rig(lambda asked: Say(usage=(2000, 1000, 97_000)), budget=DEFAULT_BUDGET.tokens)

    statuses = {r.ask(api).status_code for _ in range(60)}

    assert (statuses, r.gateway.stop, r.gateway.usage.total) == ({200}, None, 60 * 12_700)


def test_a_reply_that_passes_the_budget_stops_the_run_at_once(rig):
    r = rig(lambda asked: Say(usage=(5000, 1, 0)), budget=1000)

    r.ask("chat")

    assert r.gateway.stop.kind == "tokens"


def test_parallel_calls_do_not_pass_the_limit_together(rig):
    def wordy(asked):
        threading.Event().wait(0.05)  # long enough for all to be in flight, if they were let
        return Say(usage=(10, asked.body["max_tokens"], 0))

    r = rig(wordy, budget=3500)

    with ThreadPoolExecutor(10) as pool:
        statuses = sorted(pool.map(lambda _: r.ask("messages").status_code, range(10)))

    assert statuses == [200] * 4 + [403] * 6
    assert 3400 < r.gateway.usage.total <= 3500


def test_parallel_calls_that_fit_run_side_by_side(rig):
    together = threading.Barrier(4, timeout=10)
    r = rig(lambda asked: (together.wait(), Say())[1])

    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda _: r.ask("responses").status_code, range(4)))

    assert statuses == [200] * 4


@each_api
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_without_usage_is_charged_by_its_size(rig, api, stream):
    r = rig(lambda asked: Say("word " * 600, usage=None))

    r.ask(api, stream=stream)

    assert r.gateway.usage.input > 0
    assert 1000 <= r.gateway.usage.output < 1300
    assert r.exchanges[0].estimated


def test_a_chat_stream_cannot_opt_out_of_usage(rig):
    r = rig()

    r.ask("chat", stream=True, stream_options={"include_usage": False})

    assert r.gateway.usage == Usage(input=100, output=20)


def test_a_compressed_stream_is_counted(rig):
    def compressed(asked):
        whole = rendered(asked, Say())
        headers = whole.headers | {"content-encoding": "gzip"}
        return Raw(200, [gzip.compress(b"".join(whole.chunks))], headers)

    r = rig(compressed)

    assert "response.completed" in r.ask("responses", stream=True).text
    assert r.gateway.usage == Usage(input=100, output=20)


@each_api
@pytest.mark.parametrize("ending", ["the agent hangs up", "the run ends"])
def test_a_stream_that_is_cut_before_its_usage_is_charged(rig, api, ending):
    over = threading.Event()

    def stalling(asked):
        whole = rendered(asked, Say("word " * 600 + "END"))
        last = next(n for n, chunk in enumerate(whole.chunks) if b"END" in chunk)

        def chunks():
            yield from whole.chunks[: last + 1]
            over.wait(30)

        return Raw(200, chunks(), whole.headers)

    r = rig(stalling)
    with r.stream(api) as answer:
        lines = answer.iter_lines()
        next(line for line in lines if "END" in line)
        if ending == "the run ends":
            r.close()
    r.close()
    over.set()

    assert r.gateway.usage.input > 0
    assert r.gateway.usage.output >= 1000
    assert [exchange.estimated for exchange in r.exchanges] == [True]
    assert r.gateway.stop is None
