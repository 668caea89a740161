"""Signed webhooks, sent once with no retry, and the log from which an App can ask again."""

import hashlib
import hmac
import http.client
import json
import random
import threading
import time
import uuid
import zlib
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from simulator.behaviour.background import Background
from simulator.state.accounts import App, Installation
from simulator.state.refusals import Json
from simulator.state.repos import Repo
from simulator.state.world import Event, World
from simulator.views.accounts import organisation, user
from simulator.views.repos import repository

# drop: logged as failed, so it can be asked for again. lose: no trace. hold: sent on leaving.
# random: a seeded mix of drop, duplicate and shuffle.
MODES = ("deliver", "drop", "lose", "duplicate", "shuffle", "hold", "random")
RANDOM_MIX = {"deliver": 6, "drop": 1, "duplicate": 1, "shuffle": 2}
ANSWER_SECONDS = 10
GATHER_SECONDS = 0.05
MAX_PAYLOAD_BYTES = 25 * 1024 * 1024
UNLOCKED_BY = {
    "administration": ("branch_protection_rule", "repository_ruleset"),
    "contents": ("push", "create", "delete"),
    "pull_requests": (
        "pull_request",
        "pull_request_review",
        "pull_request_review_comment",
        "pull_request_review_thread",
    ),
    "issues": ("issues", "issue_comment", "sub_issues", "issue_dependencies"),
    "checks": ("check_run", "check_suite"),
    "statuses": ("status",),
    "deployments": ("deployment", "deployment_status"),
    "merge_queues": ("merge_group",),
}
PERMISSION_FOR = {event: name for name, events in UNLOCKED_BY.items() for event in events}


@dataclass(eq=False)
class Delivery:
    guid: str
    app: App
    event: str
    action: str | None
    installation_id: int
    repo_id: int | None
    compressed: bytes
    redelivery: bool = False
    id: int = 0
    delivered_at: str = ""
    status_code: int = 0
    duration: float = 0

    @property
    def body(self) -> bytes:
        return zlib.decompress(self.compressed)

    @property
    def payload(self) -> Json:
        return dict(json.loads(self.body))


class Webhooks:
    def __init__(self, world: World, crashes: list[str]) -> None:
        self.world = world
        self.sender = Background(crashes)
        self.log: list[Delivery] = []
        self.dice = random.Random(0)
        # By repository id; None is the mode of all the others.
        self._modes: dict[int | None, str] = {None: "deliver"}
        self._held: list[Delivery] = []
        self._gathered: list[Delivery] = []
        self._gathering = threading.Lock()
        self._connections: dict[str, http.client.HTTPConnection] = {}

    def set_mode(self, mode: str, repo: Repo | None = None) -> None:
        if mode not in MODES:
            raise ValueError(f"{mode!r} is not a mode. Choose from {', '.join(MODES)}.")
        with self.world.lock:
            self._modes[repo.id if repo else None] = mode
            held, self._held = self._held, []
            for delivery in held:
                self._dispatch(delivery)

    def redeliver(self, delivery: Delivery) -> None:
        self._enqueue(replace(delivery, redelivery=True))

    def stop(self) -> None:
        self.sender.stop()
        for connection in list(self._connections.values()):
            connection.close()

    def follow(self, world: World, event: Event) -> None:
        for installation in world.installations.values():
            if not _is_told(installation, event):
                continue
            payload = {"installation": {"id": installation.id, "node_id": f"I_{installation.id}"}}
            body = json.dumps(payload | _envelope(event), separators=(",", ":")).encode()
            if len(body) <= MAX_PAYLOAD_BYTES:
                ids = installation.id, event.repo.id if event.repo else None
                names = str(uuid.uuid4()), installation.app, event.name, event.action
                self._dispatch(Delivery(*names, *ids, zlib.compress(body, 1)))

    def _dispatch(self, delivery: Delivery) -> None:
        mode = self._modes.get(delivery.repo_id, self._modes[None])
        if mode == "random":
            (mode,) = self.dice.choices(list(RANDOM_MIX), list(RANDOM_MIX.values()))
        if mode == "drop":
            self._record(delivery, 0, ANSWER_SECONDS)
        elif mode == "hold":
            self._held.append(delivery)
        elif mode == "shuffle":
            with self._gathering:
                self._gathered.append(delivery)
            self.sender.submit(self._send_gathered)
        elif mode != "lose":
            self._enqueue(delivery)
            if mode == "duplicate":
                self._enqueue(replace(delivery))

    def _enqueue(self, delivery: Delivery) -> None:
        self.sender.submit(lambda: self._send(delivery))

    def _send_gathered(self) -> None:
        if self._gathered:
            time.sleep(GATHER_SECONDS)
        with self._gathering:
            batch, self._gathered = self._gathered, []
        self.dice.shuffle(batch)
        for delivery in batch:
            self._send(delivery)

    def _send(self, delivery: Delivery) -> None:
        app, body, began = delivery.app, delivery.body, time.monotonic()
        digest = hmac.new(app.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/simulated",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Hook-Installation-Target-ID": str(app.id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-Hub-Signature-256": f"sha256={digest}",
        }
        self._record(delivery, self._post(app.webhook_url, body, headers), time.monotonic() - began)

    def _post(self, url: str, body: bytes, headers: dict[str, str]) -> int:
        parts = urlsplit(url)
        if parts.scheme != "http" or parts.hostname not in ("127.0.0.1", "localhost"):
            return 0  # nothing leaves this machine, whatever address a manifest names
        kept = self._connections.pop(url, None)
        connection = kept or http.client.HTTPConnection(parts.netloc, timeout=ANSWER_SECONDS)
        try:
            connection.request("POST", parts.path or "/", body, headers)
            response = connection.getresponse()
            response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            # A kept connection that the App has since closed is no failed delivery.
            is_stale = kept is not None and not isinstance(error, TimeoutError)
            return self._post(url, body, headers) if is_stale else 0
        self._connections[url] = connection
        return response.status

    def _record(self, delivery: Delivery, status_code: int, duration: float) -> None:
        delivery.id, delivery.delivered_at = self.world.next_id(), self.world.now()
        delivery.status_code, delivery.duration = status_code, round(duration, 2)
        self.log.append(delivery)


def _is_told(installation: Installation, event: Event) -> bool:
    app = installation.app
    if not app.webhook_url or event.only_for not in (None, app):
        return False
    if event.repo is None:
        return installation is event.installation
    if event.repo.id not in installation.repo_ids or installation.suspended_at:
        return False
    permission = PERMISSION_FOR.get(event.name)
    if permission and permission not in installation.permissions:
        return False
    # An App that writes checks hears about them without asking.
    writes_checks = permission == "checks" and installation.permissions["checks"] == "write"
    return writes_checks or event.name in app.events


def _envelope(event: Event) -> Json:
    payload: Json = {"action": event.action} if event.action else {}
    payload |= event.payload | {"sender": user(event.sender)}
    if event.repo:
        payload["repository"] = repository(event.repo)
        if event.repo.owner.type == "Organization":
            payload["organization"] = organisation(event.repo.owner)
    return payload
