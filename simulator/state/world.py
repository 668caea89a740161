"""Everything that one simulated GitHub holds. Whoever reads or changes it holds `lock`."""

import itertools
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from simulator.state.accounts import Account, App, Installation, Token
from simulator.state.git import Git, Identity
from simulator.state.refusals import Json, invalid
from simulator.state.repos import Repo

# Ids are far from issue numbers, and past 32 bits, so that a client that confuses them fails.
FIRST_ID = 5_000_000_001
REQUESTS_PER_HOUR = 5000


@dataclass(frozen=True)
class Event:
    """Something that happened: a webhook for Apps, and a cue for GitHub's own machinery."""

    name: str
    action: str | None
    repo: Repo | None
    sender: Account
    payload: Json
    subject: Any = None
    only_for: App | None = None
    installation: Installation | None = None


@dataclass(eq=False)
class World:
    url: str
    directory: Path
    lock: threading.RLock = field(default_factory=threading.RLock)
    accounts: dict[str, Account] = field(default_factory=dict)
    apps: dict[str, App] = field(default_factory=dict)
    installations: dict[int, Installation] = field(default_factory=dict)
    tokens: dict[str, Token] = field(default_factory=dict)
    repos: dict[int, Repo] = field(default_factory=dict)
    # By lower-case full name. Former names stay, since GitHub redirects them.
    repo_names: dict[str, Repo] = field(default_factory=dict)
    # One-time codes, as in the sign-in flow: what each stands for, and until when.
    codes: dict[str, tuple[Any, float]] = field(default_factory=dict)
    listeners: list[Callable[["World", Event], None]] = field(default_factory=list)
    requests_per_hour: int = REQUESTS_PER_HOUR
    # Off by default, since a trial does in a minute what takes people a day.
    has_secondary_limits: bool = False
    refused_for_limits: int = 0
    # Added to the times on records, so that a test can put minutes between two actions.
    seconds_ahead: float = 0
    ids: "itertools.count[int]" = field(default_factory=lambda: itertools.count(FIRST_ID))

    def next_id(self) -> int:
        return next(self.ids)

    def now(self) -> str:
        return timestamp(time.time() + self.seconds_ahead)

    def identity(self, account: Account | None) -> Identity:
        """An account as a commit's author or committer; None is GitHub itself."""
        name, email = (
            (account.login, account.email) if account else ("GitHub", "noreply@github.com")
        )
        return Identity(name, email, int(time.time() + self.seconds_ahead))

    def announce(self, event: Event) -> None:
        for listener in self.listeners:
            listener(self, event)

    def account(self, login: str) -> Account | None:
        return self.accounts.get(login.lower())

    def add_account(self, login: str, type: str = "User") -> Account:
        if self.account(login):
            raise invalid("User", "login", "login already exists", "already_exists")
        account = Account(self.next_id(), login, type, self.url)
        self.accounts[login.lower()] = account
        return account

    def add_app(self, id: int, slug: str, owner: Account, permissions: dict[str, str]) -> App:
        app = App(id, slug, owner, self.add_account(f"{slug}[bot]", "Bot"), permissions)
        self.apps[slug] = app
        return app

    def installation_of(self, app: App, account: Account) -> Installation | None:
        found = (i for i in self.installations.values() if i.app is app and i.account is account)
        return next(found, None)

    def add_token(self, prefix: str, actor: Account, **limits: Any) -> Token:
        token = Token(prefix + secrets.token_hex(18), actor, **limits)
        self.tokens[token.text] = token
        return token

    def issue_code(self, meaning: Any, seconds: int) -> str:
        code = secrets.token_hex(10)
        self.codes[code] = meaning, time.time() + seconds
        return code

    def redeem(self, code: str) -> Any:
        meaning, expires = self.codes.pop(code, (None, 0))
        return meaning if expires > time.time() else None

    def add_repo(self, owner: Account, name: str, private: bool, parent: Repo | None) -> Repo:
        id = self.next_id()
        git = Git(self.directory / f"{id}.git", parent.git if parent else None)
        repo = Repo(id, owner, name, private, git, self.now(), self.now(), parent=parent)
        self.repos[id] = self.repo_names[repo.full_name.lower()] = repo
        return repo

    def has_repo(self, owner: Account, name: str) -> bool:
        full_name = f"{owner.login}/{name}".lower()
        repo = self.repo_names.get(full_name)
        return repo is not None and repo.full_name.lower() == full_name


def timestamp(seconds: float) -> str:
    """GitHub's times are whole seconds, so two actions can seem simultaneous."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
