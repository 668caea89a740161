"""One repository as one pass of a job sees it: GitHub, the mirror, the store and the policy."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from forge.app import GitHubApp
from forge.errors import Unavailable
from forge.git import SCRATCH_DATE, Person
from forge.mirror import Mirror
from handlers.services import Services
from ledger import journal
from ledger.base_policies import latest_base
from ledger.work import KeptCommit, Repo
from policies.config import POLICY_PATH
from policies.config.file import BasePolicy, PolicyFile, policy_file
from policies.model.github import Permission
from policies.model.snapshot import RepoFacts

APP_ACTOR = "foureyes"

_committers: dict[GitHubApp, Person] = {}


class Repository:
    def __init__(self, services: Services, row: Repo) -> None:
        self.services = services
        self.store = services.store
        self.id = row.id
        self.name = row.full_name
        self.trunk = row.trunk
        self.installation = row.installation
        self.since = row.since
        self.github = services.github.repo(row.installation, row.full_name)
        self._permissions: dict[str, Permission] = {}

    @classmethod
    def open(cls, services: Services, repo_id: int) -> "Repository | None":
        """None if the App does not serve it, or no longer does."""
        with services.store.read() as db:
            row = db.get(Repo, repo_id)
        return cls(services, row) if row and row.active else None

    @cached_property
    def git(self) -> Mirror:
        return self.services.mirrors.open(self.id, self.github.git_url, self.github.git_token)

    @cached_property
    def branches(self) -> dict[str, str]:
        """From git, since the heads that GitHub's API lists can lag a push."""
        return self.git.branches()

    @cached_property
    def bot(self) -> str:
        return self.services.github.identity().login.lower()

    @property
    def committer(self) -> Person:
        """The App, as the commits that it pushes name it."""
        app = self.services.github
        if app not in _committers:
            login = app.identity().login
            _committers[app] = Person(login, self.github.noreply_address(login))
        return _committers[app]

    @cached_property
    def facts(self) -> RepoFacts:
        operator = self.services.operator
        return RepoFacts(
            name=self.name, trunk=self.trunk, bot=self.bot, since=self.since, operator=operator
        )

    @property
    def is_the_base(self) -> bool:
        return self.name.lower() == self.services.operator.base_policy

    @cached_property
    def base(self) -> BasePolicy | None:
        """As the App last saw it. The last look before a merge reads it afresh."""
        name = self.services.operator.base_policy
        if name is None or self.is_the_base:
            return None
        with self.store.read() as db:
            row = latest_base(db, repository=name)
        if row is None:
            raise Unavailable(0, "the base policy has not been read yet")
        return BasePolicy(row.content, row.problem)

    def look_again(self) -> None:
        vars(self).pop("branches", None)

    def permission(self, login: str) -> Permission:
        """Looked up once in a pass, and never kept longer: access can be taken away."""
        if login not in self._permissions:
            self._permissions[login] = self.github.permission(login)
        return self._permissions[login]

    def tip(self, branch: str) -> str | None:
        if sha := self.branches.get(branch):
            self.git.fetch(sha)
        return sha

    def policy_at(self, commit: str) -> PolicyFile:
        return policy_file(self.git.read(commit, POLICY_PATH), self.base)

    def keep(self, commit: str, needs: Iterable[str]) -> None:
        """Stores a commit that is not pushed, less what `needs` hold, for any worker to find."""
        needed = sorted(set(needs))
        with self.store.read() as db:
            kept = db.get(KeptCommit, (self.id, commit))
        if kept or commit in needed:
            return
        pack = self.git.pack(commit, needed)
        with self.store.write() as db:
            db.merge(KeptCommit(repo=self.id, commit=commit, needs=needed, pack=pack))

    def keep_scratch(self, sha: str) -> None:
        """Keeps a commit that a decision made, and those of its parents that it made too."""
        commit = self.git.commit(sha) if self.git.has(sha) else None
        if commit and commit.committed_at == SCRATCH_DATE:
            for parent in commit.parents:
                self.keep_scratch(parent)
            self.keep(sha, commit.parents)

    def need(self, *commits: str) -> None:
        """Brings commits into the mirror, from the store or from GitHub."""
        for commit in commits:
            if self.git.has(commit):
                continue
            with self.store.read() as db:
                kept = db.get(KeptCommit, (self.id, commit))
            if kept:
                self.need(*kept.needs)
                self.git.unpack(kept.pack)
        self.git.fetch(*commits)

    def record(
        self,
        db: Session,
        kind: str,
        data: Mapping[str, Any],
        *,
        actor: str = APP_ACTOR,
        **ids: Any,
    ) -> None:
        """Adds to the journal. `ids` are node, issue, pull, attempt and run."""
        journal.record(db, kind, actor, journal.Scope(self.id, **ids), data)

    def wake_change(self, db: Session, number: int, after: float = 0) -> None:
        self.services.jobs.wake(db, f"change:{self.id}:{number}", after)

    def wake_line(self, db: Session, after: float = 0) -> None:
        self.services.jobs.wake(db, f"line:{self.id}", after)

    def wake_repo(self, db: Session, after: float = 0) -> None:
        self.services.jobs.wake(db, f"repo:{self.id}", after)

    def wake_trunk(self, db: Session, after: float = 0) -> None:
        self.services.jobs.wake(db, f"trunk:{self.id}", after)
