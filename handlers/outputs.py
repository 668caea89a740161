"""Writing to GitHub only what differs from what was written, and nothing twice after a crash."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from sqlalchemy import select

from forge.errors import Forbidden, NotFound, Unprocessable
from handlers.repository import Repository
from ledger.work import Output
from policies.messages.markdown import fit
from policies.model.github import Comment, Issue
from policies.model.outputs import ONCE, comment_key, digest

MAX_COMMENT_BYTES = 65_000
# GitHub's clock is not ours.
CLOCK_SLACK = timedelta(minutes=5)


class Outputs:
    def __init__(self, repo: Repository, number: int) -> None:
        self._repo = repo
        self._number = number
        with repo.store.read() as db:
            rows = db.scalars(select(Output).filter_by(repo=repo.id, number=number))
            self._rows = {row.key: row for row in rows}

    def has_comment(self, where: int, key: str) -> bool:
        return comment_key(where, key) in self._rows

    def comment_id(self, where: int, key: str) -> int | None:
        row = self._rows.get(comment_key(where, key))
        return row.github_id if row else None

    def as_posted(self, where: int, key: str, body: str) -> str:
        return f"{fit(body, MAX_COMMENT_BYTES)}\n\n{self.mark(comment_key(where, key))}"

    def mark(self, key: str) -> str:
        """By which what was posted can be found again."""
        return f"<!-- foureyes:{digest(f'{self._number}:{key}')[:16]} -->"

    def notice(self, where: int, key: str, body: str) -> None:
        """A new comment, once for each key."""
        self.comment(where, key, body, version=ONCE)

    def comment(self, where: int, key: str, body: str, version: str | None = None) -> None:
        """One comment for each key, edited when its `version`, by default its text, changes."""
        name, key = key, comment_key(where, key)
        wanted = digest(version or body)
        old = self._rows.get(key)
        if old and old.digest == wanted:
            return
        github = self._repo.github
        mark, text = self.mark(key), self.as_posted(where, name, body)
        comment_id = old.github_id if old else None
        self._note(key, None, comment_id)
        try:
            if old and comment_id is None and (found := own_comment(self._repo, where, mark)):
                comment_id = found.id
            if comment_id is None or not self._edited(comment_id, text):
                comment_id = github.create_comment(where, text).id
        except (NotFound, Forbidden):
            pass  # The issue is gone, or locked. That must not stop the work.
        self._note(key, wanted, comment_id)

    def once(self, key: str, write: Callable[[], object], version: str = ONCE) -> None:
        """For writes that do no harm if a crash makes us repeat them."""
        old = self._rows.get(key)
        if old is None or old.digest != digest(version):
            write()
            self._note(key, digest(version), None)

    def request_reviews(self, pull: int, occasion: str, names: Collection[str]) -> None:
        """`names` are logins, and teams as ORG/SLUG."""
        new = [name for name in sorted(names) if f"review:{occasion}:{name}" not in self._rows]
        # One name that cannot review makes GitHub refuse them all.
        if new and not self._requested(pull, new) and len(new) > 1:
            for name in new:
                self._requested(pull, [name])
        for name in new:
            self._note(f"review:{occasion}:{name}", ONCE, None)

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

    def _note(self, key: str, written: str | None, github_id: int | None) -> None:
        row = Output(
            repo=self._repo.id, number=self._number, key=key, digest=written, github_id=github_id
        )
        with self._repo.store.write() as db:
            db.merge(row)
        self._rows[key] = row


def own_comment(repo: Repository, where: int, mark: str) -> Comment | None:
    """One that the App may have posted just before a crash."""
    ours = (one for one in repo.github.comments(where) if one.author.lower() == repo.bot)
    return next((one for one in ours if one.body.rstrip().endswith(mark)), None)


def own_issue(repo: Repository, since: datetime, is_it: Callable[[Issue], bool]) -> Issue | None:
    """One that the App may have opened just before a crash."""
    recent = repo.github.issues(state="all", since=since - CLOCK_SLACK)
    return next((one for one in recent if one.author.lower() == repo.bot and is_it(one)), None)
