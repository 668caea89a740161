"""Bedrock, Vertex and Azure: the App's identity, and requests like those of the makers' SDKs."""

import os
import socket

import httpx
import pytest

from sandbox.gateway import Provider, Providers
from sandbox.gateway.identities import Identity
from tests.support.cloud_identities import AWS, TOKEN, dummy_identities
from tests.support.model_server import KEY, Say, error
from tests.support.model_wire import request_for

VERTEX = "/v1/projects/p/locations/eu"
PATHS = {
    "bedrock": ("/anthropic", "/openai/v1"),
    "vertex": (VERTEX, f"{VERTEX}/publishers/openai/v1"),
    "azure": ("/anthropic", "/openai/v1"),
}
CLOUDS_OWN = ("AWS_", "AZURE_", "GOOGLE_", "GCE_", "CLOUD_ML_", "IDENTITY_", "IMDS_", "MSI_")
SDKS_VERSION = "2026-10-21"
each_cloud = pytest.mark.parametrize("cloud", PATHS)


@pytest.fixture(autouse=True)
def tokens(tmp_path, monkeypatch):
    resolve = socket.getaddrinfo

    def only_loopback(host, *args, **more):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"A library tried to reach {host}."
        return resolve(host, *args, **more)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    for name in list(os.environ):
        if name.startswith((*CLOUDS_OWN, "ANTHROPIC_", "OPENAI_")) or "proxy" in name.lower():
            monkeypatch.delenv(name)
    with dummy_identities(tmp_path) as service:
        for name, value in service.env.items():
            monkeypatch.setenv(name, value)
        yield service


def in_cloud(rig, cloud, script=None, key=None):
    def providers(server):
        server.key = None
        return Providers(*(Provider(server.url + path, key, cloud) for path in PATHS[cloud]))

    return rig(script, providers=providers)


def makers_client(cloud, api, url, key):
    import anthropic
    import openai
    from openai.providers import bedrock, vertex

    base = url + PATHS[cloud][api != "messages"]
    match cloud, api:
        case "bedrock", "messages":
            return anthropic.AnthropicBedrockMantle(base_url=base, api_key=key)
        case "vertex", "messages":
            place = {"base_url": f"{url}/v1", "project_id": "p", "region": "eu"}
            return anthropic.AnthropicVertex(**place, access_token=key or TOKEN)
        case "azure", "messages":
            token = None if key else lambda: TOKEN
            return anthropic.AnthropicFoundry(
                base_url=base, api_key=key, azure_ad_token_provider=token
            )
        case "bedrock", _:
            return openai.OpenAI(provider=bedrock(base_url=base, api_key=key))
        case "vertex", _:
            return openai.OpenAI(
                provider=vertex(base_url=base, token_provider=lambda: key or TOKEN)
            )
    return openai.OpenAI(base_url=base, api_key=key or TOKEN)


def essence(asked):
    """A signature covers its client's own headers, so only whose it is can be the same."""
    names = ("authorization", "x-api-key", "x-amz-security-token", "anthropic-version")
    headers = {name: asked.headers.get(name, "").partition(", Signed")[0] for name in names}
    return asked.path, asked.body, headers


@each_cloud
@pytest.mark.parametrize("key", [None, KEY], ids=["identity", "key"])
@pytest.mark.parametrize(
    ("api", "stream"), [("messages", False), ("messages", True), ("responses", True)]
)
def test_a_request_is_what_the_makers_own_client_sends(rig, cloud, key, api, stream):
    r = in_cloud(rig, cloud, key=key)
    fields = {"model": "the-model", "stream": stream} | (
        {} if api == "messages" else {"store": False}
    )

    with makers_client(cloud, api, r.server.url, key) as client:
        getattr(client, api).with_raw_response.create(**request_for(api, **fields)[1])
    version = {"anthropic-version": SDKS_VERSION} if api == "messages" else {}
    assert r.ask(api, version, **fields).status_code == 200

    theirs, ours = r.server.requests
    assert essence(ours) == essence(theirs)
    assert r.gateway.usage.total == 120


def test_vertex_gets_its_own_name_for_the_first_version_of_the_api(rig):
    r = in_cloud(rig, "vertex")

    r.ask("messages", {"anthropic-version": "2023-06-01"})

    assert r.server.requests[0].body["anthropic_version"] == "vertex-2023-10-16"


def test_the_signature_holds_for_the_request_as_bedrock_receives_it(rig):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    r = in_cloud(rig, "bedrock")
    r.ask("messages", {"anthropic-beta": "a,b"}, system="Grüße")

    (asked,) = r.server.requests
    parts = dict(p.split("=") for p in asked.headers["authorization"].split(" ", 1)[1].split(", "))
    headers = {name: asked.headers[name] for name in parts["SignedHeaders"].split(";")}
    received = AWSRequest("POST", r.server.url + asked.path, headers, asked.raw)
    received.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(*list(AWS.values())[:3]), "bedrock-mantle", "eu-west-1")
    text = signer.string_to_sign(received, signer.canonical_request(received))
    assert parts["Signature"] == signer.signature(text, received)


def test_bedrocks_region_is_the_one_in_its_address():
    unsent = httpx.Request("POST", "https://bedrock-mantle.us-east-2.api.aws/anthropic")

    Identity("bedrock").sign(unsent, "messages")

    assert "/us-east-2/bedrock-mantle/" in unsent.headers["authorization"]


@pytest.mark.parametrize("cloud", ["vertex", "azure"])
@pytest.mark.parametrize(("seconds", "fetched_again"), [(3600, False), (1, True)])
def test_a_token_is_kept_until_it_nears_its_end(rig, tokens, cloud, seconds, fetched_again):
    r, tokens.seconds = in_cloud(rig, cloud), seconds

    assert [r.ask("messages").status_code for _ in range(2)] == [200, 200]

    assert len(tokens.asked) == 1 + fetched_again


def test_azure_is_asked_for_each_services_own_token(rig, tokens):
    r = in_cloud(rig, "azure")

    r.ask("messages")
    r.ask("chat")

    foundry, azure_openai = tokens.asked
    assert ("ai.azure.com" in foundry, "cognitiveservices" in azure_openai) == (True, True)


@each_cloud
@pytest.mark.parametrize("answer", [Say, lambda said: error(400, said)], ids=["reply", "error"])
def test_a_token_that_the_cloud_echoes_goes_nowhere(rig, cloud, answer):
    r = in_cloud(rig, cloud, lambda asked: answer(str(asked.headers)))

    reply = r.ask("messages")
    r.close()

    assert "[redacted]" in reply.text
    assert TOKEN not in str([reply.text, r.exchanges, r.stops])


@each_cloud
def test_a_missing_identity_stops_the_run_and_names_the_remedy(rig, tokens, monkeypatch, cloud):
    tokens.refuses = True
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    r = in_cloud(rig, cloud)

    assert r.ask("messages").status_code == 403

    stop = r.gateway.stop
    assert (stop.kind, r.server.requests, r.gateway.usage.total) == ("provider", [], 0)
    assert "the App has no usable identity" in stop.detail and "Give the App" in stop.detail
    assert TOKEN not in stop.detail


def test_an_identity_that_may_not_use_the_model_is_not_called_a_key(rig):
    r = in_cloud(rig, "vertex", lambda asked: error(403, "Permission denied"))

    r.ask("messages")

    assert "refused the App's identity (403). Check that it may use" in r.gateway.stop.detail
