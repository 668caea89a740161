"""Issues, and the labels and comments that pull requests share with them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from forge.errors import NotFound, Unprocessable
from forge.parsers import optional_time, parse_comment, parse_issue, parse_issue_event
from forge.repo.base import RepoBase
from policies.model.github import Comment, Issue, IssueEvent

_LAST_EDITED = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) {
      ... on Issue { lastEditedAt }
      ... on PullRequest { lastEditedAt }
    }
  }
}
"""


class Issues(RepoBase):
    def issue(self, number: int) -> Issue:
        issue = parse_issue(self._session.get(self._path("issues", number)))
        # GitHub redirects both when the repository is renamed and when the issue is transferred.
        home = issue.repository.casefold()
        if home != self.full_name.casefold() and home != self.info().full_name.casefold():
            raise NotFound(404, f"#{number} was transferred to {issue.repository}")
        return issue

    def last_edited_at(self, number: int) -> datetime | None:
        """Of the body. A new title shows only as a `renamed` event."""
        data = self._session.graphql(_LAST_EDITED, owner=self.owner, name=self.name, number=number)
        return optional_time(data["repository"]["issueOrPullRequest"]["lastEditedAt"])

    def issues(
        self, label: str | None = None, state: str = "open", since: datetime | None = None
    ) -> list[Issue]:
        """Pull requests are among them."""
        found = self._session.items(self._path("issues"), labels=label, state=state, since=since)
        return list(map(parse_issue, found))

    def issue_events(self, number: int) -> list[IssueEvent]:
        """Of every kind, oldest first."""
        found = self._session.items(self._path("issues", number, "events"))
        return sorted(map(parse_issue_event, found), key=lambda e: (e.created_at, e.id))

    def sub_issues(self, number: int) -> list[Issue]:
        found = self._session.items(self._path("issues", number, "sub_issues"))
        try:
            return list(map(parse_issue, found))
        except NotFound:
            if self._has_sub_issues(number):
                raise
            return []

    def create_issue(self, title: str, body: str, labels: Sequence[str] = ()) -> Issue:
        fields = {"title": title, "body": body, "labels": list(labels)}
        return parse_issue(self._session.write("POST", self._path("issues"), fields))

    def add_sub_issue(self, number: int, sub_issue_id: int) -> None:
        """Takes the parent's number, and the child's id."""
        path = self._path("issues", number, "sub_issues")
        try:
            self._session.write("POST", path, {"sub_issue_id": sub_issue_id})
        except NotFound:
            if self._has_sub_issues(number):
                raise

    def _has_sub_issues(self, number: int) -> bool:
        """Whether this GitHub knows of them. Enterprise Server may not."""
        return "sub_issues_summary" in self._session.get(self._path("issues", number))

    def close_issue(self, number: int, reason: str = "completed") -> None:
        fields = {"state": "closed", "state_reason": reason}
        self._session.write("PATCH", self._path("issues", number), fields)

    def reopen_issue(self, number: int) -> None:
        self._session.write("PATCH", self._path("issues", number), {"state": "open"})

    def labels(self) -> list[str]:
        return [label["name"] for label in self._session.items(self._path("labels"))]

    def create_label(self, name: str, color: str, description: str = "") -> None:
        """One that exists is left as it is."""
        fields = {"name": name, "color": color, "description": description}
        try:
            self._session.write("POST", self._path("labels"), fields)
        except Unprocessable as error:
            if "already_exists" not in str(error.body):
                raise

    def add_label(self, number: int, name: str) -> None:
        self._session.write("POST", self._path("issues", number, "labels"), {"labels": [name]})

    def remove_label(self, number: int, name: str) -> None:
        with suppress(NotFound):
            self._session.write("DELETE", self._path("issues", number, "labels", name))

    def comments(self, number: int) -> list[Comment]:
        found = self._session.items(self._path("issues", number, "comments"))
        return [parse_comment(one, number) for one in found]

    def recent_comments(self, since: datetime) -> list[Comment]:
        """Those made or edited since then, on any issue or pull request."""
        found = self._session.items(self._path("issues", "comments"), since=since)
        return sorted(map(parse_comment, found), key=lambda comment: comment.id)

    def create_comment(self, number: int, body: str) -> Comment:
        path = self._path("issues", number, "comments")
        return parse_comment(self._session.write("POST", path, {"body": body}), number)

    def edit_comment(self, comment_id: int, body: str) -> Comment:
        path = self._path("issues", "comments", comment_id)
        return parse_comment(self._session.write("PATCH", path, {"body": body}))

    def react(self, comment_id: int, content: str) -> None:
        path = self._path("issues", "comments", comment_id, "reactions")
        self._session.write("POST", path, {"content": content})
