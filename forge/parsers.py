"""From GitHub's JSON, REST or webhook, old or new, to our github."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from policies.model import github
from policies.rules.checks import Reported

Json = Mapping[str, Any]


class Origin(NamedTuple):
    """The run of Actions behind a suite. It has no conclusion until it has ended."""

    workflow: int
    event: str
    branch: str | None
    file: str | None
    conclusion: str | None


# GitHub's own name for a deleted account. It has no permissions.
GHOST = "ghost"
BOT_SUFFIX = "[bot]"
_MERGE_SETTINGS = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}
# Each method's settings, with GitHub's defaults.
_COMMIT_TEXTS = (
    ("squash", "squash_merge_commit", "COMMIT_OR_PR_TITLE", "COMMIT_MESSAGES"),
    ("merge", "merge_commit", "MERGE_MESSAGE", "PR_TITLE"),
)


def login(user: Json | None) -> str:
    """An enterprise, which can own an App, has a slug in place of a login."""
    name = str((user or {}).get("login") or (user or {}).get("slug") or GHOST)
    # Copilot's lacks the suffix, and would pass for a person's.
    return name.removesuffix(BOT_SUFFIX) + BOT_SUFFIX if (user or {}).get("type") == "Bot" else name


def credited(commits: Iterable[Json]) -> set[str]:
    named = (one.get(role) for one in commits for role in ("author", "committer"))
    # web-flow commits whatever is made on GitHub's own pages.
    return {login(account) for account in named if account} - {"web-flow"}


def is_bot(user: Json | None) -> bool:
    return login(user).endswith(BOT_SUFFIX)


def parse_identity(data: Json) -> github.AppIdentity:
    return github.AppIdentity(
        id=data["id"],
        slug=data["slug"],
        owner=login(data.get("owner")),
        permissions=data["permissions"],
        events=tuple(data["events"]),
    )


def parse_installation(data: Json) -> github.Installation:
    return github.Installation(
        id=data["id"],
        account=login(data.get("account")),
        permissions=data.get("permissions") or {},
        events=tuple(data.get("events") or ()),
        suspended=bool(data.get("suspended_at")),
    )


def parse_delivery(data: Json) -> github.HookDelivery:
    return github.HookDelivery(
        id=data["id"],
        guid=data["guid"],
        event=data["event"],
        action=data.get("action"),
        status_code=data["status_code"],
        delivered_at=datetime.fromisoformat(data["delivered_at"]),
        installation_id=data.get("installation_id"),
        repository_id=data.get("repository_id"),
    )


def parse_repo(data: Json) -> github.RepoInfo:
    """Installation events name no default branch, which is then empty."""
    methods = (name for name, key in _MERGE_SETTINGS.items() if data.get(key) is not False)
    return github.RepoInfo(
        id=data["id"],
        full_name=data.get("full_name") or f"{login(data['owner'])}/{data['name']}",
        default_branch=data.get("default_branch") or "",
        merge_methods=frozenset(methods),
        private=data["private"],
        archived=bool(data.get("archived")),
        deletes_merged_branches=data.get("delete_branch_on_merge") is not False,
        demands_sign_off=bool(data.get("web_commit_signoff_required")),
        commit_texts={
            method: (data.get(f"{key}_title") or title, data.get(f"{key}_message") or body)
            for method, key, title, body in _COMMIT_TEXTS
        },
    )


def parse_permission(data: Json) -> github.Permission:
    level = data["permission"]
    role = data.get("role_name") or level
    # A custom role shows what it is based on only among the user's permissions.
    based_on = (data.get("user") or {}).get("permissions") or {}
    can_write = level in {"admin", "write"}
    maintains = level == "admin" or role == "maintain" or bool(based_on.get("maintain"))
    return github.Permission(level, role, can_write, can_write and maintains)


def parse_issue(data: Json) -> github.Issue:
    return github.Issue(
        id=data["id"],
        number=data["number"],
        repository="/".join(data["url"].split("/")[-4:-2]),
        title=data["title"],
        body=data.get("body") or "",
        state=data.get("state") or "open",
        labels=_labels(data),
        author=login(data.get("user")),
        is_pull=bool((data.get("pull_request") or {}).get("html_url")),
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
    )


def parse_issue_event(data: Json) -> github.IssueEvent:
    dismissed = data.get("dismissed_review") or {}
    return github.IssueEvent(
        id=data["id"],
        event=data["event"],
        actor=login(data.get("actor")),
        is_bot=is_bot(data.get("actor")),
        label=(data.get("label") or {}).get("name"),
        commit_id=data.get("commit_id"),
        created_at=datetime.fromisoformat(data["created_at"]),
        app=(data.get("performed_via_github_app") or {}).get("slug"),
        review=int(dismissed["review_id"]) if dismissed else None,
        was=dismissed.get("state") or (data.get("rename") or {}).get("from"),
    )


def parse_comment(data: Json, issue: int | None = None) -> github.Comment:
    return github.Comment(
        id=data["id"],
        issue=issue or int(data["issue_url"].rpartition("/")[2]),
        author=login(data.get("user")),
        is_bot=is_bot(data.get("user")),
        body=data.get("body") or "",
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
    )


def parse_pull(data: Json) -> github.Pull:
    head, base = data["head"], data["base"]
    head_repo_id = (head.get("repo") or {}).get("id")
    return github.Pull(
        number=data["number"],
        title=data["title"],
        body=data.get("body") or "",
        state=data["state"],
        merged=bool(data.get("merged") or data.get("merged_at")),
        merged_by=login(data["merged_by"]) if data.get("merged_by") else None,
        draft=bool(data.get("draft")),
        author=login(data.get("user")),
        labels=_labels(data),
        head_ref=head["ref"],
        head_sha=head["sha"],
        head_repo=(head.get("repo") or {}).get("full_name"),
        is_fork=head_repo_id != base["repo"]["id"],
        base_ref=base["ref"],
        base_sha=base["sha"],
        maintainer_can_modify=bool(data.get("maintainer_can_modify")),
        in_native_stack=bool(data.get("stack")),
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
        merged_at=optional_time(data.get("merged_at")),
    )


def parse_review(data: Json) -> github.Review:
    return github.Review(
        id=data["id"],
        author=login(data.get("user")),
        is_bot=is_bot(data.get("user")),
        state=data["state"].upper(),
        commit_id=data.get("commit_id"),
        body=data.get("body") or "",
        submitted_at=optional_time(data.get("submitted_at")),
        author_id=(data.get("user") or {}).get("id"),
    )


def parse_review_comment(data: Json) -> github.ReviewComment:
    return github.ReviewComment(
        id=data["id"],
        author=login(data.get("user")),
        path=data["path"],
        line=data.get("original_line") or data.get("line"),
        first_line=data.get("original_start_line") or data.get("start_line"),
        hunk=data.get("diff_hunk") or "",
        review=data.get("pull_request_review_id"),
        thread=data.get("in_reply_to_id") or data["id"],
        body=data["body"],
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
    )


def parse_async_merge(data: Json) -> github.AsyncMerge:
    details = data.get("details") or {}
    return github.AsyncMerge(
        data["status"], details.get("uuid"), details.get("sha"), details.get("message") or ""
    )


def parse_activity(data: Json) -> github.Activity:
    return github.Activity(
        id=data["id"],
        kind=data["activity_type"],
        actor=login(data.get("actor")),
        is_bot=is_bot(data.get("actor")),
        before=data["before"] if data["before"].strip("0") else None,
        after=data["after"] if data["after"].strip("0") else None,
        at=datetime.fromisoformat(data["timestamp"]),
    )


def parse_check_run(data: Json) -> github.CheckRun:
    app, output = data.get("app") or {}, data.get("output") or {}
    return github.CheckRun(
        id=data["id"],
        name=data["name"],
        head_sha=data["head_sha"],
        app_id=app.get("id"),
        app_slug=app.get("slug") or "",
        suite_id=(data.get("check_suite") or {}).get("id"),
        status=data["status"],
        conclusion=data.get("conclusion"),
        external_id=data.get("external_id") or "",
        title=output.get("title") or "",
        summary=output.get("summary") or "",
        text=output.get("text") or "",
        started_at=optional_time(data.get("started_at")),
        completed_at=optional_time(data.get("completed_at")),
        url=data.get("html_url") or "",
    )


def parse_status(data: Json) -> github.Status:
    """Takes a REST status, or the whole payload of a `status` event."""
    return github.Status(
        id=data["id"],
        context=data.get("context") or "default",
        state=data["state"],
        creator=login(data.get("creator") or data.get("sender")),
        description=data.get("description") or "",
        created_at=datetime.fromisoformat(data["created_at"]),
        url=data.get("target_url") or "",
    )


def reported_run(run: github.CheckRun, origin: Origin | None) -> Reported:
    """Each start of a workflow gets a new suite, so only its origin says which replace which."""
    return Reported(
        run.id,
        run.name,
        run.conclusion if run.status == "completed" else None,
        run.app_slug,
        run.app_id,
        str(origin[:3] if origin else run.suite_id),
        text="\n".join(filter(None, (run.title, run.summary, run.text))),
        started_at=run.started_at,
        suite=run.suite_id,
        workflow=origin and f"{origin.workflow} {origin.event}",
        event=origin and origin.event,
        file=origin and origin.file,
        run_conclusion=origin and origin.conclusion,
        commit=run.head_sha,
        url=run.url,
        producer=run.app_slug,
        finished_at=run.completed_at,
    )


def reported_status(status: github.Status, commit: str) -> Reported:
    is_an_app = status.creator.endswith(BOT_SUFFIX)
    return Reported(
        status.id,
        status.context,
        None if status.state == "pending" else status.state,
        status.creator.removesuffix(BOT_SUFFIX) if is_an_app else None,
        is_status=True,
        text=status.description,
        started_at=status.created_at,
        commit=commit,
        url=status.url,
        producer=status.creator.removesuffix(BOT_SUFFIX),
        finished_at=None if status.state == "pending" else status.created_at,
    )


def parse_deployment(data: Json, statuses: Sequence[Json]) -> github.Deployment:
    status = max(statuses, key=lambda one: one["id"], default=None)
    successes = (one["created_at"] for one in statuses if one["state"] == "success")
    return github.Deployment(
        id=data["id"],
        sha=data["sha"],
        environment=data["environment"],
        creator=login(data.get("creator")),
        state=status["state"] if status else None,
        url=(status or {}).get("environment_url") or "",
        succeeded_at=min(map(datetime.fromisoformat, successes), default=None),
    )


def optional_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _labels(data: Json) -> tuple[str, ...]:
    labels = data.get("labels") or ()
    return tuple(label if isinstance(label, str) else label["name"] for label in labels)
