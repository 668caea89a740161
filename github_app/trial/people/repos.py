"""A repository as people see it."""

import base64
import itertools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from github_app.trial.people.files import Executable, Files, Link, Submodule
from github_app.trial.people.issues import Issue
from github_app.trial.people.pulls import Check, Pull
from github_app.trial.people.rules import Rules
from simulator import OWN_KEY

if TYPE_CHECKING:
    from github_app.trial.people.organisation import People


class Repo:
    def __init__(self, client: "People", id: int) -> None:
        self.client = client
        self.id = id
        self.sim = client.github.controls(id)
        self._branch_numbers = itertools.count(1)

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"

    @property
    def full_name(self) -> str:
        return self.sim.state.full_name

    @property
    def owner(self) -> str:
        return self.sim.state.owner.login

    @property
    def trunk(self) -> str:
        return self.sim.state.default_branch

    @property
    def clone_url(self) -> str:
        return f"{self.sim.state.html_url}.git"

    def api(self, method: str, path: str, json: Any = None, by: str = "admin") -> Any:
        """`path` is what follows /repos/OWNER/NAME."""
        # A fork's own owner stands in for the admin, who has no role there.
        by = self.owner if by == "admin" and self.owner in self.client.github.tokens else by
        return self.client.api(method, f"/repos/{self.full_name}{path}", json, by)

    def items(self, path: str, key: str | None = None) -> list[Any]:
        return self.client.items(f"/repos/{self.full_name}{path}", key)

    def settle(self) -> None:
        self.client.settle()

    def unsettled(self, settle: bool = True) -> AbstractContextManager[None]:
        return self.client.unsettled(settle)

    @property
    def branches(self) -> list[str]:
        return [branch["name"] for branch in self.items("/branches")]

    @property
    def issues(self) -> list[Issue]:
        """Open and closed, oldest first, without pull requests."""
        listed = self.items("/issues?state=all&direction=asc")
        return [Issue(self, one["number"]) for one in listed if "pull_request" not in one]

    @property
    def pulls(self) -> list[Pull]:
        return [Pull(self, one["number"]) for one in self.items("/pulls?state=all&direction=asc")]

    @property
    def merged(self) -> list[Pull]:
        """In the order in which they were merged."""
        return [Pull(self, pull.number) for pull in self.sim.state.merged]

    def pull_from(self, branch: str) -> Pull | None:
        listed = self.items(f"/pulls?state=all&head={self.owner}:{quote(branch)}")
        return Pull(self, listed[0]["number"]) if listed else None

    def tip(self, branch: str | None = None) -> str:
        ref = self.api("GET", f"/git/ref/heads/{quote(branch or self.trunk)}")
        return str(ref["object"]["sha"])

    def tree(self, ref: str | None = None) -> dict[str, Any]:
        """Each file's mode, type and sha, by path."""
        rows = self.api("GET", f"/git/trees/{quote(ref or self.trunk)}?recursive=1")["tree"]
        return {row["path"]: row for row in rows if row["type"] != "tree"}

    def files(self, ref: str | None = None) -> dict[str, str]:
        def text(sha: str) -> str:
            content = self.api("GET", f"/git/blobs/{sha}")["content"]
            return base64.b64decode(content).decode(errors="surrogateescape")

        return {path: text(r["sha"]) for path, r in self.tree(ref).items() if r["type"] == "blob"}

    def log(self, ref: str | None = None) -> list[str]:
        """Commit messages, newest first."""
        listed = self.items(f"/commits?sha={quote(ref or self.trunk)}")
        return [one["commit"]["message"] for one in listed]

    def checks(self, ref: str) -> dict[str, Check]:
        """The latest run of each name."""
        runs = self.items(f"/commits/{quote(ref)}/check-runs", "check_runs")
        return {run["name"]: Check(self, run) for run in reversed(runs)}

    def open_issue(
        self, title: str, body: str = "", labels: Sequence[str] = (), by: str = "developer"
    ) -> Issue:
        """With labels it is like an issue form, which sets them whoever fills it in."""
        fields = {"title": title, "body": body, "labels": labels}
        opened = self.api("POST", "/_sim/issue-forms" if labels else "/issues", fields, by)
        return Issue(self, opened["number"])

    def open_pull(
        self,
        files: Files,
        on: Pull | str | None = None,
        author: str = "developer",
        fork: bool = False,
        title: str | None = None,
        body: str = "",
        draft: bool = False,
        branch: str | None = None,
        signed: bool = True,
    ) -> Pull:
        base = on.branch if isinstance(on, Pull) else on or self.trunk
        branch = branch or f"change-{next(self._branch_numbers)}"
        title = title or f"Change {next(iter(files), 'nothing')}"[:80]
        with self.unsettled():
            source = self.fork(author) if fork else self
            sha = source.write_commit(files, title, self.tip(base), author, signed=signed)
            source.create_branch(branch, sha, author)
            head = f"{source.owner}:{branch}"
            fields = {"title": title, "body": body, "head": head, "base": base, "draft": draft}
            return Pull(self, self.api("POST", "/pulls", fields, author)["number"])

    def stack(self, *pulls: Pull, by: str = "developer") -> int:
        """Makes them one of GitHub's native stacks, bottom first, and returns its number."""
        fields = {"pull_requests": [pull.number for pull in pulls]}
        return int(self.api("POST", "/stacks", fields, by)["number"])

    def fork(self, by: str) -> "Repo":
        return self.client.repo(self.api("POST", "/forks", by=by)["id"])

    def commit(
        self,
        files: Files,
        message: str = "Commit to the trunk",
        branch: str | None = None,
        by: str = "admin",
        amend: bool = False,
        signed: bool = True,
    ) -> str:
        branch = branch or self.trunk
        with self.unsettled():
            sha = self.write_commit(files, message, self.tip(branch), by, amend, signed)
            self.api("PATCH", f"/git/refs/heads/{quote(branch)}", {"sha": sha, "force": amend}, by)
        return sha

    def write_commit(
        self, files: Files, message: str, on: str, by: str, amend: bool = False, signed: bool = True
    ) -> str:
        """Stores a commit on top of the commit `on`, or in its place, and moves no branch."""
        last = self.api("GET", f"/git/commits/{on}")
        tree = last["tree"]["sha"]
        if files:
            fields = {"base_tree": tree, "tree": self.tree_rows(files, by)}
            tree = self.api("POST", "/git/trees", fields, by)["sha"]
        parents = [parent["sha"] for parent in last["parents"]] if amend else [on]
        fields = {"message": message, "tree": tree, "parents": parents}
        fields |= {"signature": OWN_KEY} if signed else {}
        return str(self.api("POST", "/git/commits", fields, by)["sha"])

    def tree_rows(self, files: Files, by: str) -> list[dict[str, Any]]:
        def stored(content: str | bytes) -> dict[str, Any]:
            if isinstance(content, str):
                return {"content": content}
            fields = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
            return {"sha": self.api("POST", "/git/blobs", fields, by)["sha"]}

        def row(file: str | bytes | Executable | Link | Submodule | None) -> dict[str, Any]:
            if isinstance(file, Submodule):
                return {"mode": "160000", "type": "commit", "sha": file.sha}
            if isinstance(file, Link):
                return {"mode": "120000", **stored(file.target)}
            if isinstance(file, Executable):
                return {"mode": "100755", **stored(file.content)}
            return {"mode": "100644", **({"sha": None} if file is None else stored(file))}

        return [{"path": path, "type": "blob", **row(file)} for path, file in files.items()]

    def create_branch(self, name: str, sha: str | None = None, by: str = "developer") -> None:
        self.api("POST", "/git/refs", {"ref": f"refs/heads/{name}", "sha": sha or self.tip()}, by)

    def delete_branch(self, name: str, by: str = "developer") -> None:
        """Through the API, which closes the pull requests that target it."""
        self.api("DELETE", f"/git/refs/heads/{quote(name)}", by=by)

    def report_check(
        self,
        sha: str,
        name: str,
        conclusion: str | None = "success",
        summary: str = "",
        by: str = "ci",
    ) -> None:
        result = {"conclusion": conclusion} if conclusion else {"status": "in_progress"}
        output = {"title": name, "summary": summary}
        self.api(
            "POST", "/check-runs", {"name": name, "head_sha": sha, "output": output, **result}, by
        )

    def deploy(self, sha: str, environment: str, url: str = "", state: str = "success") -> None:
        """As CI does."""
        fields = {
            "ref": sha,
            "environment": environment,
            "auto_merge": False,
            "required_contexts": [],
        }
        with self.unsettled():
            path = f"/deployments/{self.api('POST', '/deployments', fields, 'ci')['id']}/statuses"
            self.api("POST", path, {"state": state, "environment_url": url}, "ci")

    def protect(self, rules: Rules) -> None:
        if not rules.classic:
            self.api("POST", "/rulesets", rules.ruleset())
            return
        path = f"/branches/{quote(self.trunk)}/protection"
        self.api("PUT", path, rules.protection())
        if rules.signatures:
            self.api("POST", f"{path}/required_signatures")

    def configure(self, **settings: Any) -> None:
        """Takes GitHub's own names, such as delete_branch_on_merge, or `name` to rename it."""
        self.api("PATCH", "", settings)

    def set_role(self, login: str, role: str | None) -> None:
        """One of read, triage, write, maintain and admin; None takes access away."""
        permission = {"read": "pull", "write": "push"}.get(role or "", role)
        self.api("PUT" if role else "DELETE", f"/collaborators/{login}", {"permission": permission})

    def clone(self, path: Path, by: str = "admin") -> Path:
        self.git(path.parent, "clone", "--quiet", self.clone_url, str(path), by=by)
        return path

    def git(self, directory: Path, *args: str, by: str = "admin") -> str:
        return self.client.git(directory, *args, by=by)
