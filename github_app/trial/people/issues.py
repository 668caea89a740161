"""An issue as people see it. Every property asks GitHub afresh."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

if TYPE_CHECKING:
    from github_app.trial.people.pulls import Pull
    from github_app.trial.people.repos import Repo


class Issue:
    def __init__(self, repo: "Repo", number: int) -> None:
        self.repo = repo
        self.number = number
        self._issue_path = f"/issues/{number}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} #{self.number}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Issue) and (self.repo, self.number) == (other.repo, other.number)

    def __hash__(self) -> int:
        return self.number

    @property
    def data(self) -> Any:
        return self.repo.api("GET", self._issue_path)

    @property
    def title(self) -> str:
        return str(self.data["title"])

    @property
    def body(self) -> str:
        return str(self.data["body"] or "")

    @property
    def author(self) -> str:
        return str(self.data["user"]["login"])

    @property
    def state(self) -> str:
        return str(self.data["state"])

    @property
    def labels(self) -> list[str]:
        return [label["name"] for label in self.data["labels"]]

    @property
    def comments(self) -> list[Any]:
        return self.repo.items(f"{self._issue_path}/comments")

    @property
    def app_comments(self) -> list[str]:
        bot = self.repo.client.github.app.bot.login
        return [comment["body"] for comment in self.comments if comment["user"]["login"] == bot]

    @property
    def events(self) -> list[Any]:
        return self.repo.items(f"{self._issue_path}/events")

    @property
    def sub_issues(self) -> list["Issue"]:
        listed = self.repo.items(f"{self._issue_path}/sub_issues")
        return [Issue(self.repo, one["number"]) for one in listed]

    @property
    def pull(self) -> "Pull | None":
        """The latest pull request from this node's branch."""
        return self.repo.pull_from(f"foureyes/node-{self.number}")

    def add_sub_issue(
        self,
        issue: "Issue | str",
        body: str = "",
        labels: Sequence[str] = (),
        by: str = "developer",
    ) -> "Issue":
        """Attaches an issue, or opens one with this title and attaches it."""
        if isinstance(issue, str):
            issue = self.repo.open_issue(issue, body, labels, by)
        fields = {"sub_issue_id": issue.data["id"]}
        self.repo.api("POST", f"{self._issue_path}/sub_issues", fields, by)
        return issue

    def remove_sub_issue(self, issue: "Issue", by: str = "developer") -> None:
        fields = {"sub_issue_id": issue.data["id"]}
        self.repo.api("DELETE", f"{self._issue_path}/sub_issue", fields, by)

    def label(self, *names: str, by: str = "developer") -> Self:
        self.repo.api("POST", f"{self._issue_path}/labels", {"labels": names}, by)
        return self

    def unlabel(self, name: str, by: str = "developer") -> Self:
        self.repo.api("DELETE", f"{self._issue_path}/labels/{quote(name)}", by=by)
        return self

    def comment(self, text: str, by: str = "developer") -> int:
        """Returns the comment's id."""
        return int(self.repo.api("POST", f"{self._issue_path}/comments", {"body": text}, by)["id"])

    def edit(
        self, title: str | None = None, body: str | None = None, by: str = "developer"
    ) -> None:
        given = {key: text for key, text in (("title", title), ("body", body)) if text is not None}
        self.repo.api("PATCH", self._issue_path, given, by)

    def close(self, by: str = "developer") -> None:
        self.repo.api("PATCH", self._issue_path, {"state": "closed"}, by)

    def reopen(self, by: str = "developer") -> None:
        self.repo.api("PATCH", self._issue_path, {"state": "open"}, by)
