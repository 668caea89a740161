import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest
from sqlalchemy import event, select, text
from sqlalchemy.orm import Session

from github_app.web.webhook import MAX_BODY_BYTES
from ledger.deliveries import Delivery
from ledger.schedule import Job
from tests.support.serving import signed

pytestmark = pytest.mark.store

EXAMPLES = Path(__file__).parents[4] / "shared" / "webhook-examples"
PUSH = b'{"repository": {"id": 7}}'


def post(client, body, headers=None):
    return client.post("/webhook", content=body, headers=headers or signed(body))


def stored(services):
    with services.store.read() as db:
        deliveries = db.scalars(select(Delivery).order_by(Delivery.id)).all()
        return deliveries, sorted(db.scalars(select(Job.key)))


def test_a_delivery_is_stored_once_and_wakes_its_intake_before_the_answer(site):
    client, services = site()
    headers = signed(PUSH)
    assert [post(client, PUSH, headers).status_code for _ in range(2)] == [202, 202]
    (delivery,), woken = stored(services)
    assert (delivery.guid, delivery.event) == (headers["X-GitHub-Delivery"], "push")
    assert (delivery.payload, woken) == ({"repository": {"id": 7}}, ["intake:7"])


def test_a_form_gives_the_same_payload_as_json(site):
    client, services = site()
    payload = {"repository": {"id": 7}, "title": "a+b & c=d% é \U0001f440"}
    form = urlencode({"payload": json.dumps(payload, ensure_ascii=False)}).encode()
    headers = signed(form) | {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}
    assert post(client, form, headers).status_code == 202
    assert stored(services)[0][0].payload == payload


def test_without_the_right_signature_nothing_is_stored(site):
    client, services = site()
    headers = signed(PUSH)
    right = headers.pop("X-Hub-Signature-256")
    wrong = [
        "",
        right[:-1],
        right.removeprefix("sha256="),
        signed(PUSH + b" ")["X-Hub-Signature-256"],
        signed(PUSH, secret="")["X-Hub-Signature-256"],
        "sha256=é".encode(),
    ]
    assert post(client, PUSH, headers).status_code == 401
    for signature in wrong:
        assert post(client, PUSH, headers | {"X-Hub-Signature-256": signature}).status_code == 401
    assert stored(services) == ([], [])


@pytest.mark.parametrize("secret", [None, " "])
def test_an_app_without_a_secret_refuses_everything(site, secret):
    client, services = site(webhook_secret=secret)
    assert post(client, PUSH, signed(PUSH, secret=secret or "")).status_code == 401
    assert stored(services) == ([], [])


def test_malformed_deliveries_get_400(site):
    client, services = site()
    for body in [b"", b"{", b"[]", b"null", b'{"a": "\xff"}', b"[" * 100_000]:
        assert post(client, body).status_code == 400, body[:20]
    for name in ("X-GitHub-Event", "X-GitHub-Delivery"):
        reply = post(client, PUSH, signed(PUSH) | {name: ""})
        assert (reply.status_code, name in reply.text) == (400, True)
    assert stored(services) == ([], [])


def test_the_limit_is_25_mb_however_the_body_is_sent(site):
    client, services = site()
    largest = PUSH.ljust(MAX_BODY_BYTES)
    assert post(client, largest + b" ").status_code == 413
    assert post(client, iter([largest, b" "]), signed(largest + b" ")).status_code == 413
    assert stored(services) == ([], [])
    assert post(client, largest).status_code == 202


def test_echoes_of_the_apps_own_checks_are_noted_and_wake_nothing(site):
    client, services = site()
    ours = services.github.app_id
    for action, app in [("completed", ours), ("completed", ours + 1), ("requested_action", ours)]:
        assert stored(services)[1] == ([] if action == "completed" else ["intake:0"])
        body = json.dumps({"action": action, "check_run": {"app": {"id": app}}}).encode()
        assert post(client, body, signed(body, "check_run")).status_code == 202
    assert [delivery.processed for delivery in stored(services)[0]] == [True, False, False]


def test_unknown_events_and_shapes_are_acknowledged(site):
    client, services = site()
    for repository in [None, "x", {}, {"id": "7"}, {"id": -1}, {"id": 2**70}]:
        body = json.dumps({"repository": repository, "text": "\0\ud800"}).encode()
        assert post(client, body, signed(body, "not_invented_yet")).status_code == 202
    assert stored(services)[1] == ["intake:0"]


def test_what_cannot_be_stored_is_not_acknowledged(site):
    client, services = site()
    with services.store.write() as db:
        db.execute(text("ALTER TABLE jobs RENAME TO elsewhere"))
    assert post(client, PUSH).status_code == 503
    with services.store.write() as db:
        db.execute(text("ALTER TABLE elsewhere RENAME TO jobs"))
    assert stored(services) == ([], [])
    assert post(client, PUSH).status_code == 202


def test_deliveries_that_arrive_together_share_commits(site):
    client, services = site()
    commits = []
    event.listen(Session, "after_commit", note := lambda db: commits.append(db))
    with ThreadPoolExecutor(20) as pool:
        with services.store.write():
            replies = [pool.submit(post, client, PUSH) for _ in range(20)]
            for _ in range(20):
                client.get("/healthz")
            assert not any(reply.done() for reply in replies)
        assert {reply.result().status_code for reply in replies} == {202}
    event.remove(Session, "after_commit", note)
    assert len(stored(services)[0]) == 20
    assert len(commits) < 20


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="GitHub's example payloads are not at hand")
def test_every_example_from_github_is_accepted(site):
    client, services = site()
    examples = sorted(EXAMPLES.glob("*/*.json"))
    for example in examples:
        body = example.read_bytes()
        assert post(client, body, signed(body, example.parent.name)).status_code == 202, example
    deliveries, _ = stored(services)
    assert len(deliveries) == len(examples) > 0
    for delivery in deliveries:
        if not delivery.processed:
            assert delivery.repo == delivery.payload.get("repository", {"id": 0})["id"]
