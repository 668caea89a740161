"""Sub-issues and dependencies. Their bodies take an issue's id, not its number."""

from itertools import permutations

from simulator.behaviour.issues import log
from simulator.http import credentials
from simulator.http.messages import Reply
from simulator.http.routing import Call, first, route
from simulator.state.refusals import Json, Refusal, invalid, not_found
from simulator.state.repos import Issue, Pull
from simulator.state.world import Event
from simulator.views import issues as views
from simulator.views.repos import repository

MAX_CHILDREN = 100
MAX_LEVELS = 8
MAX_LINKS = 50


def _by_id(call: Call, id: int) -> Issue:
    repos = (r for r in call.world.repos.values() if credentials.can_see(call.world, call.token, r))
    return first(
        i for r in repos for i in r.issues.values() if i.id == id and not isinstance(i, Pull)
    )


def _reference(issue: Issue) -> Json:
    shown = {"number": issue.number, "title": issue.title, "state": issue.state}
    return shown | {"repository": repository(issue.repo), "issue_type": None}


def _announce(call: Call, name: str, verb: str, sides: dict[str, tuple[str, Issue]]) -> None:
    """Each side's repository gets an event of its own, named in `sides` beside the issue."""
    payload: Json = {}
    for role, (_, issue) in sides.items():
        payload |= {role: views.issue(issue), f"{role}_id": issue.id}
        payload[f"{role}_repo"] = repository(issue.repo)
    for (action, issue), (_, other) in permutations(sides.values()):
        issue.updated_at = call.world.now()
        log(call.world, issue, f"{action}_{verb}", call.actor, **{action: _reference(other)})
        call.world.announce(Event(name, f"{action}_{verb}", issue.repo, call.actor, payload))


def _announce_family(call: Call, verb: str, parent: Issue, child: Issue) -> None:
    sides = {"parent_issue": ("sub_issue", parent), "sub_issue": ("parent_issue", child)}
    _announce(call, "sub_issues", verb, sides)


def _announce_block(call: Call, verb: str, blocker: Issue) -> None:
    sides = {"blocked_issue": ("blocked_by", call.issue), "blocking_issue": ("blocking", blocker)}
    _announce(call, "issue_dependencies", verb, sides)


def _lineage(issue: Issue) -> list[Issue]:
    return [issue, *(_lineage(issue.parent) if issue.parent else [])]


def _height(issue: Issue) -> int:
    return 1 + max(map(_height, issue.children), default=0)


def _detach(call: Call, parent: Issue, child: Issue) -> None:
    parent.children.remove(child)
    child.parent = None
    _announce_family(call, "removed", parent, child)


def _require_sub_issues(call: Call) -> None:
    if call.repo.quirks.no_sub_issues:
        raise not_found()


@route("GET ~/issues/{#number}/sub_issues", "issues:read")
def list_sub_issues(call: Call) -> Reply:
    _require_sub_issues(call)
    return call.page(call.issue.children, views.issue)


@route("GET ~/issues/{#number}/parent", "issues:read")
def get_parent(call: Call) -> Json:
    if call.issue.parent is None:
        raise Refusal(404, "No parent issue found")
    return views.issue(call.issue.parent)


@route("POST ~/issues/{#number}/sub_issues", "issues:write", "triage")
def add_sub_issue(call: Call) -> Json:
    _require_sub_issues(call)
    parent, child = call.issue, _by_id(call, call.field("sub_issue_id", int))
    objections = {
        "Issue may not contain duplicate sub-issues": child.parent is parent,
        "Sub issue may only have one parent": child.parent and not call.body.get("replace_parent"),
        "Sub issue may not create a circular dependency": child in _lineage(parent),
        "Parent cannot have more than 100 sub-issues": len(parent.children) >= MAX_CHILDREN,
        "Sub issues may be nested at most 8 levels": len(_lineage(parent)) + _height(child)
        > MAX_LEVELS,
    }
    if why := next((text for text, applies in objections.items() if applies), None):
        raise invalid("Issue", "sub_issue_id", why)
    if child.parent:
        _detach(call, child.parent, child)
    child.parent = parent
    parent.children.append(child)
    _announce_family(call, "added", parent, child)
    return views.issue(parent)


@route("DELETE ~/issues/{#number}/sub_issue", "issues:write", "triage")
def remove_sub_issue(call: Call) -> Json:
    child = _by_id(call, call.field("sub_issue_id", int))
    if child.parent is not call.issue:
        raise not_found()
    _detach(call, call.issue, child)
    return views.issue(call.issue)


@route("GET ~/issues/{#number}/dependencies/blocked_by", "issues:read")
def list_blockers(call: Call) -> Reply:
    return call.page(call.issue.blocked_by, views.issue)


@route("GET ~/issues/{#number}/dependencies/blocking", "issues:read")
def list_blocked(call: Call) -> Reply:
    return call.page(call.issue.blocking, views.issue)


@route("POST ~/issues/{#number}/dependencies/blocked_by", "issues:write", "triage")
def add_blocker(call: Call) -> Json:
    issue, blocker = call.issue, _by_id(call, call.field("issue_id", int))
    if blocker in (issue, *issue.blocked_by, *issue.blocking):
        raise invalid("Issue", "issue_id", "These issues cannot be linked again")
    if max(len(issue.blocked_by), len(blocker.blocking)) >= MAX_LINKS:
        raise invalid("Issue", "issue_id", f"An issue may have at most {MAX_LINKS} such links")
    issue.blocked_by.append(blocker)
    blocker.blocking.append(issue)
    _announce_block(call, "added", blocker)
    return views.issue(issue)


@route("DELETE ~/issues/{#number}/dependencies/blocked_by/{#id}", "issues:write", "triage")
def remove_blocker(call: Call) -> Json:
    blocker = first(one for one in call.issue.blocked_by if one.id == call.id)
    call.issue.blocked_by.remove(blocker)
    blocker.blocking.remove(call.issue)
    _announce_block(call, "removed", blocker)
    return views.issue(call.issue)
