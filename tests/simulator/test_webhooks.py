import hashlib
import hmac
import json
from urllib.parse import urlsplit

import pytest

from simulator.http.messages import Reply
from simulator.http.server import Server


@pytest.fixture
def received(github, r):
    """A listener at the App's address."""
    requests = []
    server = Server(urlsplit(github.app_url).port)
    server.start(lambda request: requests.append(request) or Reply(202))
    github.switches.webhooks("deliver")
    yield requests
    server.stop()


def titles(requests):
    return [json.loads(request.body)["issue"]["title"] for request in requests]


def test_a_delivery_is_signed(github, r, received):
    r.open_issue("Żółć")

    (request,) = received
    secret = github.env["FOUREYES_WEBHOOK_SECRET"].encode()
    digest = hmac.new(secret, request.body, hashlib.sha256).hexdigest()
    assert request.headers["X-Hub-Signature-256"] == f"sha256={digest}"
    assert (request.path, request.headers["X-GitHub-Event"]) == ("/webhook", "issues")
    assert json.loads(request.body)["installation"]["id"] == github.installation().id


def test_an_event_needs_a_subscription_and_a_permission(github, r, received):
    github.app.events = ["issues", "status"]
    del github.installation().permissions["statuses"]
    r.open_issue("Sent").comment("Not subscribed")
    r.api("POST", "/statuses/main", {"state": "success"})

    assert titles(received) == ["Sent"]


def test_a_dropped_delivery_can_be_asked_for_again_and_a_lost_one_cannot(app, r, received):
    app.http.put("/_sim/webhooks", json={"mode": "drop"})
    r.open_issue("Dropped")
    r.sim.webhooks("lose")
    r.open_issue("Lost")
    assert received == []

    page = app("GET", "/app/hook/deliveries?status=failure&per_page=1", token=app.jwt())
    (failed,) = page.json()
    assert app("GET", page.links["next"]["url"], token=app.jwt()).json()[0]["id"] < failed["id"]
    path = f"/app/hook/deliveries/{failed['id']}"
    assert app("GET", path, token=app.jwt()).json()["request"]["payload"]["action"] == "opened"
    assert app("POST", f"{path}/attempts", token=app.jwt()).status_code == 202
    r.settle()
    assert (titles(received), received[0].headers["X-GitHub-Delivery"]) == (
        ["Dropped"],
        failed["guid"],
    )
    again = app("GET", "/app/hook/deliveries", token=app.jwt()).json()[0]
    assert (again["redelivery"], again["status"], again["id"] != failed["id"]) == (True, "OK", True)


def test_duplicates_keep_their_guid(r, received):
    r.sim.webhooks("duplicate")
    r.open_issue("Twice")

    assert titles(received) == ["Twice", "Twice"]
    assert len({request.headers["X-GitHub-Delivery"] for request in received}) == 1


def test_held_deliveries_arrive_late_and_can_be_shuffled(r, received):
    r.sim.webhooks("hold")
    for title in "abcdefgh":
        r.open_issue(title)
    assert received == []
    r.sim.webhooks("shuffle")
    r.settle()

    assert titles(received) != sorted(titles(received)) == list("abcdefgh")


def test_a_failed_delivery_is_not_tried_again(github, r):
    r.sim.webhooks("deliver")
    r.open_issue("Nobody listens")

    assert [one.status_code for one in r.sim.deliveries if one.event == "issues"] == [0]


def test_an_unknown_mode_names_the_known_ones(app):
    refused = app.http.put("/_sim/webhooks", json={"mode": "sometimes"})
    assert (refused.status_code, "shuffle" in refused.text) == (422, True)
