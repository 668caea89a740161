import socket

import pytest

from sandbox.gateway import Provider, Providers
from sandbox.gateway.meter import MAX_REFUSALS
from sandbox.gateway.relay import MAX_BROKEN_REPLIES
from sandbox.gateway.server import RETRY_PAUSES
from sandbox.gateway.upstream import MAX_UNREACHED_TRIES
from sandbox.gateway.wire.usage import Usage
from tests.support.model_server import KEY, ModelServer, Raw, Say, error, rendered
from tests.support.model_wire import sse


def in_turn(*scripts):
    turns = iter(scripts)
    return lambda asked: next(turns)(asked)


def cut_short(asked):
    whole = rendered(asked, Say())

    def chunks():
        yield whole.chunks[0]
        raise ConnectionError

    return Raw(200, chunks(), whole.headers)


def breaking_off(**said):
    def script(asked):
        whole = rendered(asked, Say())
        return Raw(200, [whole.chunks[0], sse({"type": "error", "error": said})], whole.headers)

    return script


@pytest.mark.parametrize(
    ("answer", "tries", "said"),
    [
        (error(401, "No"), 1, "refused the operator's key (401). Check FOUREYES_OPENAI_API_KEY"),
        (error(404, "No such model."), 1, "No such model. Check the policy's model and"),
        (error(400, "No such model.", code="model_not_found"), 1, "answered 400. No such model."),
        (error(400, "Your credit balance is too low"), 1, "Your credit balance is too low"),
        (error(429, "Pay up.", code="insufficient_quota"), 1, "answered 429. Pay up."),
        (error(400, "400: {'error': 'Invalid model name passed in model=m'}"), 1, "model name"),
        (error(422, "Over.", type="budget_exceeded"), 1, "answered 422. Over."),
        (error(400, "litellm.BadRequestError: Budget has been exceeded!"), 1, "Budget has been"),
        (error(429, "Slow down."), 3, "answered 429. Slow down."),
        (Raw(503, [b"<html>Down</html>"]), 3, "answered 503."),
    ],
)
def test_the_providers_failure_has_its_own_signal_and_costs_nothing(rig, answer, tries, said):
    r = rig(lambda asked: answer)

    assert r.ask("chat").status_code == 403

    assert r.gateway.stop.kind == "provider"
    assert said in r.gateway.stop.detail
    assert len(r.server.requests) == tries
    assert r.gateway.usage == Usage()


def test_a_provider_that_is_down(rig):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        host = f"127.0.0.1:{ours.getsockname()[1]}"
        r = rig(providers=lambda _: Providers(Provider(f"http://user:secret@{host}", KEY)))

        assert r.ask("messages").status_code == 403

    assert r.stops[0].kind == "provider"
    assert r.stops[0].detail == f"The model provider at {host} gave no full answer (ConnectError)."
    assert r.gateway.usage == Usage()


def test_a_provider_that_is_not_set_up(rig):
    r = rig(providers=lambda server: Providers(openai=server.providers.openai))

    assert r.ask("messages").status_code == 403
    assert r.gateway.stop.kind == "provider"
    assert "FOUREYES_ANTHROPIC_API_KEY" in r.gateway.stop.detail


def test_a_key_that_is_no_header_is_not_quoted(rig):
    r = rig(providers=lambda server: Providers(Provider(server.url, KEY + "\nmore")))

    assert KEY not in r.ask("messages").text + str(r.stops)
    assert r.gateway.stop.kind == "provider"


def test_the_key_follows_no_redirect(rig):
    with ModelServer() as elsewhere:
        r = rig(lambda asked: Raw(307, [], {"location": elsewhere.url + asked.path}))

        assert r.ask("messages").status_code == 403
        assert elsewhere.requests == []


def test_a_passing_failure_is_hidden_from_the_agent(rig):
    r = rig(in_turn(lambda _: error(529, "Overloaded"), lambda _: Say()))

    assert r.ask("messages", stream=True).status_code == 200
    r.close()

    assert r.gateway.stop is None
    assert r.gateway.usage == Usage(input=100, output=20)


def test_the_agents_own_mistake_is_relayed_unchanged(rig):
    too_long = error(400, "prompt is too long", type="invalid_request_error")
    r = rig(in_turn(lambda _: Say(), lambda _: too_long))
    r.ask("messages")

    answer = r.ask("messages")
    r.close()

    assert (answer.status_code, answer.content) == (400, too_long.chunks[0])
    assert r.gateway.stop is None


@pytest.mark.parametrize(
    "said", ["image input is not supported - hint", "Failed to parse tool call arguments as JSON"]
)
def test_a_request_that_a_local_server_can_never_serve_is_not_waited_out(rig, said):
    r = rig(in_turn(lambda _: Say(), lambda _: error(500, said, code=500, type="server_error")))
    r.ask("chat")

    answer = r.ask("chat")
    r.close()

    assert (answer.status_code, answer.json()["error"]["message"]) == (400, said)
    assert (len(r.server.requests), r.gateway.stop) == (2, None)


def test_a_refusal_of_every_request_is_not_the_agents_doing_whatever_its_words(rig):
    r = rig(lambda asked: error(400, "No deployment of that name."))

    assert r.ask("chat").status_code == 400
    r.close()

    assert r.gateway.stop.kind == "provider"
    assert "refused every request: No deployment of that name." in r.gateway.stop.detail


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ({"code": 502}, "provider"),
        ({"type": "timeout_error"}, "provider"),
        ({"type": "not_invented_yet"}, "provider"),
        ({"code": 400}, None),
        ({"code": "context_length_exceeded"}, None),
    ],
)
def test_an_error_in_a_stream_is_the_providers_unless_it_blames_the_request(rig, said, kind):
    r = rig(in_turn(lambda _: Say(), breaking_off(**said, message="It broke.")))
    r.ask("chat", stream=True)
    r.ask("chat", stream=True)
    r.close()

    assert [stop.kind for stop in r.stops] == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Unexpected value(s) `new` for the `anthropic-beta` header.", "old"),
        ("invalid beta flag", ""),
    ],
)
def test_beta_features_that_a_cloud_lacks_are_left_out_for_the_rest_of_the_run(rig, said, kept):
    def betas(asked):
        return asked.headers.get("anthropic-beta", "")

    r = rig(lambda asked: error(400, said) if "new" in betas(asked) else Say())

    statuses = [r.ask("messages", {"anthropic-beta": "old, new"}).status_code for _ in range(2)]

    assert (statuses, list(map(betas, r.server.requests))) == ([200, 200], ["old,new", kept, kept])


def test_an_overload_is_waited_out_for_longer_than_an_address_that_never_answers(rig):
    overloads = [lambda _: error(529, "Overloaded")] * len(RETRY_PAUSES)
    busy = rig(in_turn(*overloads, lambda _: Say()), pauses=[0] * len(RETRY_PAUSES))
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        nowhere = Providers(Provider(f"http://127.0.0.1:{ours.getsockname()[1]}"))
        down = rig(providers=lambda _: nowhere, pauses=[0] * (MAX_UNREACHED_TRIES - 1) + [60])

        assert (busy.ask("messages").status_code, down.ask("messages").status_code) == (200, 403)


def test_asking_to_count_tokens_never_stops_a_run(rig):
    r = rig()

    asked = [r.client.post("/v1/messages/count_tokens", json={}) for _ in range(MAX_REFUSALS + 1)]

    assert ({one.status_code for one in asked}, r.gateway.stop, r.exchanges) == ({404}, None, [])


OVERLOADED = breaking_off(type="overloaded_error", message="Overloaded")


@pytest.mark.parametrize("broken", [cut_short, OVERLOADED, lambda _: Raw(200, [b"<html>"])])
class TestABrokenReply:
    def test_is_the_providers_fault_if_the_run_ends_on_it(self, rig, broken):
        r = rig(broken)
        r.ask("messages", stream=True)
        assert r.gateway.stop is None
        r.close()

        assert r.gateway.stop.kind == "provider"
        assert r.gateway.usage.input > 0

    def test_is_forgotten_after_a_good_one(self, rig, broken):
        r = rig(in_turn(broken, lambda _: Say()))
        r.ask("messages", stream=True)
        r.ask("messages", stream=True)
        r.close()

        assert r.gateway.stop is None

    def test_stops_the_run_if_it_keeps_coming(self, rig, broken):
        r = rig(broken)
        for _ in range(MAX_BROKEN_REPLIES):
            r.ask("messages", stream=True)

        assert r.gateway.stop.kind == "provider"


@pytest.mark.parametrize(
    ("base", "api", "url"),
    [
        ("http://h", "messages", "http://h/v1/messages"),
        ("http://h/v1/", "messages", "http://h/v1/messages"),
        ("http://h/anthropic", "messages", "http://h/anthropic/v1/messages"),
        ("http://h/openai/v1/?v=1", "chat", "http://h/openai/v1/chat/completions?v=1"),
        ("http://h?v=1", "messages", "http://h/v1/messages?v=1"),
        ("http://h:11434", "chat", "http://h:11434/v1/chat/completions"),
        ("http://h/openai/v1", "responses", "http://h/openai/v1/responses"),
        ("http://h/v1beta/openai/", "chat", "http://h/v1beta/openai/chat/completions"),
    ],
)
def test_base_addresses_as_people_write_them(base, api, url):
    assert Provider(base).url(api) == url
