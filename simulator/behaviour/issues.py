"""Changes that issues and pull requests have in common."""

from typing import Any

from simulator.state.accounts import Account
from simulator.state.refusals import Json, invalid
from simulator.state.repos import Issue, IssueEvent, Label, Pull, Repo
from simulator.state.world import Event, World
from simulator.views import issues as views

MAX_BODY = 65536
MAX_TITLE = 256
MAX_LABEL = 50


def check_text(resource: str, field: str, text: str | None, limit: int = MAX_BODY) -> None:
    if text and len(text) > limit:
        raise invalid(resource, field, f"{field} is too long (maximum is {limit} characters)")


def announce(world: World, issue: Issue, action: str, by: Account, **extra: Any) -> None:
    issue.updated_at = world.now()
    if isinstance(issue, Pull):
        name, payload = "pull_request", {"number": issue.number, "pull_request": views.pull(issue)}
    else:
        name, payload = "issues", {"issue": views.issue(issue)}
    world.announce(Event(name, action, issue.repo, by, payload | extra, issue))


def log(world: World, issue: Issue, event: str, by: Account, **details: Any) -> None:
    issue.events.append(IssueEvent(world.next_id(), event, by, world.now(), details))


def label_named(world: World, repo: Repo, name: str) -> Label:
    """Setting a label that does not exist creates it."""
    check_text("Label", "name", name, MAX_LABEL)
    if name.lower() not in repo.labels:
        repo.labels[name.lower()] = Label(world.next_id(), name)
    return repo.labels[name.lower()]


def set_labels(world: World, issue: Issue, names: list[str], by: Account) -> None:
    wanted = list(dict.fromkeys(label_named(world, issue.repo, name) for name in names))
    changes = [("unlabeled", label) for label in issue.labels if label not in wanted]
    changes += [("labeled", label) for label in wanted if label not in issue.labels]
    issue.labels = wanted
    for action, label in changes:
        log(world, issue, action, by, label={"name": label.name, "color": label.color})
        announce(world, issue, action, by, label=views.label(issue.repo, label))


def create(
    world: World, repo: Repo, by: Account, title: str, body: str | None, labels: list[str]
) -> Issue:
    check_new(title, body)
    now = world.now()
    issue = Issue(world.next_id(), repo, repo.next_number(), by, title, body or None, now, now)
    repo.issues[issue.number] = issue
    # `opened` already lists the labels, and a `labeled` follows for each.
    issue.labels = [label_named(world, repo, name) for name in labels]
    announce(world, issue, "opened", by)
    issue.labels = []
    set_labels(world, issue, labels, by)
    return issue


def check_new(title: str, body: str | None) -> None:
    if not title.strip():
        raise invalid("Issue", "title", "title can't be blank", "missing_field")
    check_text("Issue", "title", title, MAX_TITLE)
    check_text("Issue", "body", body)


def edit_text(world: World, issue: Issue, given: Json, by: Account) -> Json:
    """Applies a new title or body, and returns the `changes` of the event to send."""
    check_text("Issue", "title", given.get("title"), MAX_TITLE)
    check_text("Issue", "body", given.get("body"))
    changes: Json = {}
    if given.get("title") not in (None, issue.title):
        changes["title"] = {"from": issue.title}
        log(world, issue, "renamed", by, rename={"from": issue.title, "to": given["title"]})
        issue.title = given["title"]
    if "body" in given and (given["body"] or None) != issue.body:
        changes["body"] = {"from": issue.body or ""}
        issue.versions = issue.versions or [{"editedAt": issue.created_at, "diff": issue.body}]
        issue.body, issue.last_edited_at = given["body"] or None, world.now()
        issue.versions.append({"editedAt": issue.last_edited_at, "diff": issue.body})
    return changes


def close(world: World, issue: Issue, by: Account, reason: str | None = "completed") -> None:
    if issue.closed_at:
        return
    issue.closed_at, issue.closed_by = world.now(), by
    issue.state_reason = None if isinstance(issue, Pull) else reason
    log(world, issue, "closed", by)
    announce(world, issue, "closed", by)


def delete(world: World, issue: Issue, by: Account) -> None:
    del issue.repo.issues[issue.number]
    issue.repo.deleted_issues.add(issue.number)
    announce(world, issue, "deleted", by)


def reopen(world: World, issue: Issue, by: Account) -> None:
    if not issue.closed_at:
        return
    issue.closed_at, issue.closed_by, issue.state_reason = None, None, "reopened"
    log(world, issue, "reopened", by)
    announce(world, issue, "reopened", by)
