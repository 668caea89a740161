"""Issues and pull requests as people see them. Every property asks GitHub afresh."""

from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote

from github_app.trial.people.files import Files
from github_app.trial.people.remote import Check, Remote


class Issue:
    def __init__(self, repo: Remote, number: int) -> None:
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
        return latest_pull(self.repo, f"foureyes/node-{self.number}")

    def add_sub_issue(
        self,
        issue: "Issue | str",
        body: str = "",
        labels: Sequence[str] = (),
        by: str = "developer",
    ) -> "Issue":
        """Attaches an issue, or opens one with this title and attaches it."""
        if isinstance(issue, str):
            issue = open_issue(self.repo, issue, body, labels, by)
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

    def delete(self, by: str = "admin") -> None:
        self.repo.api("DELETE", f"/_sim/issues/{self.number}", by=by)

    def reopen(self, by: str = "developer") -> None:
        self.repo.api("PATCH", self._issue_path, {"state": "open"}, by)


class Pull(Issue):
    @property
    def path(self) -> str:
        return f"/pulls/{self.number}"

    @property
    def data(self) -> Any:
        return self.repo.api("GET", self.path)

    @property
    def head(self) -> str:
        return str(self.data["head"]["sha"])

    @property
    def branch(self) -> str:
        return str(self.data["head"]["ref"])

    @property
    def base(self) -> str:
        return str(self.data["base"]["ref"])

    @property
    def draft(self) -> bool:
        return bool(self.data["draft"])

    @property
    def merged(self) -> bool:
        return bool(self.data["merged"])

    @property
    def merge_commit(self) -> str | None:
        return str(data["merge_commit_sha"]) if (data := self.data)["merged"] else None

    @property
    def changed_files(self) -> list[str]:
        return [file["filename"] for file in self.repo.items(f"{self.path}/files")]

    @property
    def commits(self) -> list[Any]:
        return self.repo.items(f"{self.path}/commits")

    @property
    def reviews(self) -> list[Any]:
        return self.repo.items(f"{self.path}/reviews")

    @property
    def requested_reviewers(self) -> list[str]:
        """Logins, then teams as acme/SLUG."""
        asked, owner = self.repo.api("GET", f"{self.path}/requested_reviewers"), self.repo.owner
        teams = [f"{owner}/{team['slug']}" for team in asked["teams"]]
        return [user["login"] for user in asked["users"]] + teams

    @property
    def checks(self) -> dict[str, Check]:
        return self.repo.checks(self.head)

    def check(self, name: str) -> Check:
        if name not in (found := self.checks):
            raise LookupError(
                f"#{self.number} has no check {name} on its head, only {list(found)}."
            )
        return found[name]

    def push(
        self,
        files: Files,
        message: str = "Push a change",
        by: str | None = None,
        force: bool = False,
        signed: bool = True,
    ) -> str:
        """Adds a commit, or with `force` amends the last. By the author, if that is a person."""
        data = self.data
        by = by or (data["user"]["login"] if data["user"]["type"] == "User" else "developer")
        source = Remote(self.repo.client, data["head"]["repo"]["id"])
        return source.commit(files, message, data["head"]["ref"], by, amend=force, signed=signed)

    def review(
        self,
        text: str,
        by: str = "reviewer",
        event: str = "COMMENT",
        comments: Mapping[tuple[str, int], str] | None = None,
        commit: str | None = None,
    ) -> int:
        """`comments` maps a path and line to what is said there. Returns the review's id."""
        lines = [{"path": p, "line": n, "body": said} for (p, n), said in (comments or {}).items()]
        fields = {"event": event, "body": text, "comments": lines, "commit_id": commit}
        return int(self.repo.api("POST", f"{self.path}/reviews", fields, by)["id"])

    def resolve_threads(self, by: str = "developer") -> None:
        for comment in self.repo.api("GET", f"{self.path}/comments"):
            button = f"/_sim{self.path}/comments/{comment['id']}/resolved"
            self.repo.api("PUT", button, {"resolved": True}, by)

    def approve(self, by: str = "reviewer", commit: str | None = None) -> int:
        return self.review("", by, "APPROVE", commit=commit)

    def request_changes(
        self,
        text: str = "Please change this.",
        by: str = "reviewer",
        comments: Mapping[tuple[str, int], str] | None = None,
    ) -> int:
        return self.review(text, by, "REQUEST_CHANGES", comments)

    def dismiss(self, login: str = "reviewer", by: str = "admin") -> None:
        """Dismisses that person's latest approval or request for changes."""
        standing = ("APPROVED", "CHANGES_REQUESTED")
        *_, last = (
            r for r in self.reviews if r["user"]["login"] == login and r["state"] in standing
        )
        path = f"{self.path}/reviews/{last['id']}/dismissals"
        self.repo.api("PUT", path, {"message": "No longer applies."}, by)

    def report_check(
        self, name: str, conclusion: str | None = "success", summary: str = "", by: str = "ci"
    ) -> None:
        """A conclusion of None leaves it in progress."""
        self.repo.report_check(self.head, name, conclusion, summary, by)

    def report_status(self, context: str, state: str = "success", by: str = "ci") -> None:
        self.repo.api("POST", f"/statuses/{self.head}", {"context": context, "state": state}, by)

    def rerun(self, check: str, by: str = "developer") -> None:
        self.repo.api("POST", f"/check-runs/{self.check(check).id}/rerequest", by=by)

    def press(self, check: str, identifier: str, by: str = "developer") -> None:
        self.repo.api(
            "POST", f"/_sim/check-runs/{self.check(check).id}/actions/{identifier}", by=by
        )

    def retarget(self, base: "str | Pull", by: str = "developer") -> None:
        self.repo.api(
            "PATCH", self.path, {"base": base if isinstance(base, str) else base.branch}, by
        )

    def update_branch(self, by: str = "developer") -> None:
        self.repo.api("PUT", f"{self.path}/update-branch", by=by)

    def set_draft(self, draft: bool = True, by: str = "developer") -> None:
        self.repo.api("PUT", f"/_sim{self.path}/draft", {"draft": draft}, by)

    def merge(self, method: str = "squash", by: str = "admin") -> str:
        return str(self.repo.api("PUT", f"{self.path}/merge", {"merge_method": method}, by)["sha"])

    def delete_branch(self, by: str = "developer") -> None:
        """The button on a merged pull request, which retargets its children."""
        self.repo.api("DELETE", f"/_sim{self.path}/branch", by=by)


def open_issue(repo: Remote, title: str, body: str, labels: Sequence[str], by: str) -> Issue:
    fields = {"title": title, "body": body, "labels": labels}
    opened = repo.api("POST", "/_sim/issue-forms" if labels else "/issues", fields, by)
    return Issue(repo, opened["number"])


def latest_pull(repo: Remote, branch: str) -> Pull | None:
    listed = repo.items(f"/pulls?state=all&head={repo.owner}:{quote(branch)}")
    return Pull(repo, listed[0]["number"]) if listed else None
