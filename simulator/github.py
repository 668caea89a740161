"""One simulated GitHub, with the organisation `acme`, its people, and the App under test."""

import threading
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Self

import simulator.api  # noqa: F401 (registers the routes)
from simulator.behaviour import checks, installations, pulls, queue
from simulator.behaviour.background import THREAD_NAME
from simulator.http import dispatch
from simulator.http.host import Host
from simulator.http.server import Server
from simulator.state.accounts import Account, Installation, Team
from simulator.state.world import Event, World
from simulator.switches import RepoSwitches, Switches

APP_ID, CI_APP_ID, ACTIONS_APP_ID, QUEUE_APP_ID = 1001, 1002, 15368, 166302
ROLES = {
    "admin": "admin",
    "developer": "write",
    "reviewer": "write",
    "triager": "triage",
    "outsider": "none",
}
CI_PERMISSIONS = {"metadata": "read"} | dict.fromkeys(
    ("checks", "statuses", "deployments", "contents", "pull_requests"), "write"
)


class GitHub(Host):
    """Serves from the moment it is made. Its state lasts until `close`, and no longer."""

    def __init__(
        self,
        directory: Path,
        permissions: Mapping[str, str],
        events: Iterable[str],
        webhook_url: str = "",
        port: int = 0,
    ) -> None:
        self._server = Server(port)
        self.url = self._server.url
        super().__init__(World(self.url, directory.absolute()))
        self.switches = Switches(self)
        self._repo_switches: dict[int, RepoSwitches] = {}

        world, acme = self.world, self.organisation
        for login, role in ROLES.items():
            self.add_user(login, role)
        self._admin = world.accounts["admin"]
        self.set_team("qa", ["reviewer"])
        self.app = world.add_app(APP_ID, "foureyes", acme, dict(permissions))
        self.app.events, self.app.webhook_url = list(events), webhook_url
        self.private_key = installations.issue_credentials(self.app)
        self.install()
        ci = world.add_app(CI_APP_ID, "ci", acme, CI_PERMISSIONS)
        installed = installations.install(world, ci, acme, self._admin)
        self.tokens["ci"] = world.add_token("ghs_", ci.bot, installation=installed).text
        world.add_app(ACTIONS_APP_ID, "github-actions", acme, {"checks": "write"})
        world.add_app(QUEUE_APP_ID, "github-merge-queue", acme, {"contents": "write"})

        # Webhooks come first, so that a cause is sent before its effects.
        world.listeners += [self.webhooks.follow, checks.follow_push, self._start_workflows]
        world.listeners += [pulls.follow_push, queue.follow]
        self._server.start(partial(dispatch.answer, self))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.stop()
        self.background.stop()
        self.webhooks.stop()

    def controls(self, repo_id: int) -> RepoSwitches:
        with self.world.lock:
            if repo_id not in self._repo_switches:
                self._repo_switches[repo_id] = RepoSwitches(self, self.world.repos[repo_id])
            return self._repo_switches[repo_id]

    @property
    def activity(self) -> int:
        """Grows whenever there is something more to deliver or to run."""
        return self.background.submitted + self.webhooks.sender.submitted

    @property
    def is_calling_back(self) -> bool:
        """Whether the caller is a fault's callback or a CI rule, which must not wait to settle."""
        return threading.current_thread().name == THREAD_NAME

    def settle(self, timeout: float = 60) -> int:
        """Waits until nothing is left to deliver or to run, and returns `activity`."""
        deadline = time.monotonic() + timeout
        while True:
            with self.world.lock:
                seen = self.activity
            for worker in (self.background, self.webhooks.sender):
                if not worker.wait(deadline - time.monotonic()):
                    raise TimeoutError(f"The simulator was still busy after {timeout:.0f} s.")
            if seen == self.activity:
                return seen

    def add_organisation(self, login: str) -> Account:
        """With the same members as acme, and no App installed."""
        with self.world.lock:
            account = self.world.add_account(login, "Organization")
            account.members = dict(self.organisation.members)
            return account

    def set_team(self, slug: str, logins: Iterable[str]) -> None:
        with self.world.lock:
            acme = self.organisation
            team = acme.teams.setdefault(slug, Team(self.world.next_id(), slug, acme))
            team.members = [self.world.accounts[login.lower()] for login in logins]

    def installation(self, login: str = "acme") -> Installation:
        with self.world.lock:
            if found := self.world.installation_of(self.app, self.world.accounts[login]):
                return found
        raise LookupError(f"The App is not installed on {login}.")

    def install(self, login: str = "acme") -> Installation:
        with self.world.lock:
            account = self.world.accounts[login]
            return installations.install(self.world, self.app, account, self._admin)

    def uninstall(self, login: str = "acme") -> None:
        with self.world.lock:
            installations.uninstall(self.world, self.installation(login), self._admin)

    def suspend(self, suspended: bool = True, login: str = "acme") -> None:
        with self.world.lock:
            installation = self.installation(login)
            installation.suspended_at = self.world.now() if suspended else None
            action = "suspend" if suspended else "unsuspend"
            installations.announce(self.world, installation, action, self._admin)

    def set_access(self, repo_id: int, granted: bool) -> None:
        """Adds one repository to the App's installation, or takes it away."""
        with self.world.lock:
            repo = self.world.repos[repo_id]
            installation = self.installation(repo.owner.login)
            installations.set_access(self.world, installation, repo, granted, self._admin)

    def expire_tokens(self) -> None:
        """Ends every token that the App has minted, sooner than it was told."""
        with self.world.lock:
            for token in self.world.tokens.values():
                if token.app is self.app:
                    token.expires = 0

    def pass_time(self, seconds: float) -> None:
        """Moves on the times that records get. Tokens and rate limits keep the real clock."""
        self.world.seconds_ahead += seconds

    def _start_workflows(self, world: World, event: Event) -> None:
        # Actions are off in a fork until its owner turns them on.
        if event.repo and event.repo.parent is None:
            self.controls(event.repo.id).ci.follow(event)
