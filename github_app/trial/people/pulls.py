"""A pull request and its checks, as people see them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from github_app.trial.people.files import Files
from github_app.trial.people.issues import Issue

if TYPE_CHECKING:
    from github_app.trial.people.repos import Repo


class Check:
    """A check run as it was when read."""

    def __init__(self, repo: "Repo", data: Any) -> None:
        self._repo = repo
        self.data = data
        self.id: int = data["id"]
        self.name: str = data["name"]
        self.status: str = data["status"]
        self.conclusion: str | None = data["conclusion"]
        self.details_url: str = data["details_url"]
        self.title: str = data["output"]["title"] or ""
        self.summary: str = data["output"]["summary"] or ""
        self.text: str = data["output"]["text"] or ""

    def __repr__(self) -> str:
        return f"<{self.name}: {self.conclusion or self.status}: {self.title}: {self.summary}>"

    @property
    def annotations(self) -> list[Any]:
        return self._repo.items(f"/check-runs/{self.id}/annotations")

    @property
    def actions(self) -> list[Any]:
        """Its buttons: label, description and identifier."""
        return list(self._repo.api("GET", f"/_sim/check-runs/{self.id}/actions"))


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
        source = self.repo.client.repo(data["head"]["repo"]["id"])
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
