"""From no credentials to a working App, through a real `foureyes serve` and the simulator."""

import html
import json
import re

import httpx
import pytest

from tests.support.serving import Serve, free_port
from tests.support.stores import until


@pytest.fixture
def env(github):
    port = free_port()
    return {
        "FOUREYES_GITHUB_URL": github.url,  # as for Enterprise Server: its API is under /api/v3
        "FOUREYES_PORT": port,
        "FOUREYES_PUBLIC_URL": f"http://127.0.0.1:{port}",
        "FOUREYES_WRITE_INTERVAL": 0,
    }


def printed_link(serve):
    lines = iter(serve.process.stdout.readline, "")
    return next(line.strip() for line in lines if "/setup?token=" in line)


def get(url, **query):
    return httpx.get(httpx.URL(url).copy_merge_params(query), timeout=60)


def send_manifest(link, organization):
    """Presses the page's button. Returns the manifest, and where GitHub sends the browser."""
    page = get(link, organization=organization).text
    action, manifest = map(html.unescape, re.findall(r'(?:action|value)="([^"]*)"', page))
    return json.loads(manifest), httpx.post(action, data={"manifest": manifest}).headers["location"]


def test_an_organisation_registers_installs_and_is_served(github, env, tmp_path):
    with Serve(tmp_path, env) as serve:
        link = printed_link(serve)
        assert serve.deliver(b"{}").status_code == 503
        assert get(f"{serve.url}/readyz").status_code == 503
        manifest, back = send_manifest(link, " @acme ")
        assert (manifest["name"], manifest["public"]) == ("Foureyes acme", False)
        install = get(back).headers["location"]
        serve.wait_until_ready()
        assert [get(url).status_code for url in (link, back)] == [404, 404]

        github.switches.webhooks("deliver")
        httpx.post(install).raise_for_status()
        repo = github.people.create_repo(policy={"version": 1, "required_checks": []})
        until(lambda: "foureyes:build" in {label["name"] for label in repo.api("GET", "/labels")})
        app = github.world.apps["foureyes-acme"]
        assert not any(text in serve.log for text in (app.webhook_secret, app.client_secret, link))

    stored = tmp_path / "data" / "credentials.env"
    assert [path.stat().st_mode & 0o777 for path in (stored, stored.parent)] == [0o600, 0o700]
    with Serve(tmp_path, {}) as again:
        again.wait_until_ready()
        assert again.deliver(b"{}", secret=app.webhook_secret).status_code == 202


def test_a_person_with_no_public_address_gets_an_app_that_polls(github, env, tmp_path):
    del env["FOUREYES_PUBLIC_URL"]
    with Serve(tmp_path, env) as serve:
        link = printed_link(serve)
        assert get(f"{serve.url}/setup").status_code == 404
        assert get(link + "x", organization="acme").status_code == 404
        assert get(link, organization='"><b>').status_code == 400
        assert "<b>" not in get(link, organization='"><b>').text

        manifest, back = send_manifest(link, "")
        assert manifest.keys().isdisjoint({"hook_attributes", "default_events"})
        assert get(back, state="another").status_code == 404
        refused = get(back, code="expired")
        assert (refused.status_code, "did not hand over" in refused.text) == (502, True)
        assert not (tmp_path / "data" / "credentials.env").exists()

        assert get(back).status_code == 303
        serve.wait_until_ready()
        assert list(github.world.apps.values())[-1].owner.login == "admin"
        assert '"polling": true' in serve.log
        assert serve.deliver(b"{}", secret="").status_code == 401
