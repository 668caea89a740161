"""Writing to GitHub only what differs from what was written, and nothing twice after a crash."""

import hashlib
from collections.abc import Callable, Collection

from sqlalchemy import select

from forge.errors import Forbidden, NotFound, Unprocessable
from handlers.change.check_runs import publish_check
from handlers.messages.markdown import fit
from handlers.repository import Repository
from ledger.work import Output
from policies.reports import CheckReport

MAX_COMMENT_BYTES = 65_000
DONE = "done"


class Outputs:
    def __init__(self, repo: Repository, number: int) -> None:
        self._repo = repo
        self._number = number
        with repo.store.read() as db:
            rows = db.scalars(select(Output).filter_by(repo=repo.id, number=number))
            self._rows = {row.key: row for row in rows}

    def has_comment(self, where: int, key: str) -> bool:
        return f"comment:{where}:{key}" in self._rows

    def notice(self, where: int, key: str, body: str) -> None:
        """A new comment, once for each key."""
        self.comment(where, key, body, version=DONE)

    def comment(self, where: int, key: str, body: str, version: str | None = None) -> None:
        """One comment for each key, edited when its `version`, by default its text, changes."""
        key = f"comment:{where}:{key}"
        digest = _digest(version or body)
        old = self._rows.get(key)
        if old and old.digest == digest:
            return
        github = self._repo.github
        mark = f"<!-- foureyes:{_digest(f'{self._number}:{key}')[:16]} -->"
        text = f"{fit(body, MAX_COMMENT_BYTES)}\n\n{mark}"
        comment_id = old.github_id if old else None
        self._note(key, None, comment_id)
        try:
            if old and comment_id is None:
                ours = (c for c in github.comments(where) if c.author.lower() == self._repo.bot)
                comment_id = next((c.id for c in ours if c.body.rstrip().endswith(mark)), None)
            if comment_id is None or not self._edited(comment_id, text):
                comment_id = github.create_comment(where, text).id
        except (NotFound, Forbidden):
            pass  # The issue is gone, or locked. That must not stop the work.
        self._note(key, digest, comment_id)

    def check(self, head: str, report: CheckReport, asked_again: int = 0) -> None:
        publish_check(self._repo, self._number, head, report, asked_again)

    def once(self, key: str, write: Callable[[], object], version: str = DONE) -> None:
        """For writes that do no harm if a crash makes us repeat them."""
        old = self._rows.get(key)
        if old is None or old.digest != _digest(version):
            write()
            self._note(key, _digest(version), None)

    def request_reviews(self, pull: int, occasion: str, names: Collection[str]) -> None:
        """`names` are logins, and teams as ORG/SLUG."""
        new = [name for name in sorted(names) if f"review:{occasion}:{name}" not in self._rows]
        # One name that cannot review makes GitHub refuse them all.
        if new and not self._requested(pull, new) and len(new) > 1:
            for name in new:
                self._requested(pull, [name])
        for name in new:
            self._note(f"review:{occasion}:{name}", DONE, None)

    def _requested(self, pull: int, names: Collection[str]) -> bool:
        users = [name for name in names if "/" not in name]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        try:
            self._repo.github.request_reviewers(pull, users, teams)
        except (Unprocessable, NotFound):
            return False
        return True

    def _edited(self, comment_id: int, text: str) -> bool:
        try:
            self._repo.github.edit_comment(comment_id, text)
        except NotFound:
            return False
        return True

    def _note(self, key: str, digest: str | None, github_id: int | None) -> None:
        row = Output(
            repo=self._repo.id, number=self._number, key=key, digest=digest, github_id=github_id
        )
        with self._repo.store.write() as db:
            db.merge(row)
        self._rows[key] = row


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
