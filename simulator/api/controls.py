"""The simulator's own routes: its switches, and the buttons that GitHub's REST API lacks."""

import re

from simulator.api.checks import run_named
from simulator.api.issues import require_author_or
from simulator.behaviour import checks, issues, pulls
from simulator.http.messages import Reply
from simulator.http.routing import ANYONE, Call, first, found, route
from simulator.http.webhooks import MODES
from simulator.state.accounts import ROLES
from simulator.state.refusals import Json
from simulator.state.repos import Pull
from simulator.switches import Switches
from simulator.views.issues import issue as issue_view
from simulator.views.issues import review_comment, simple_pull


@route("PUT /_sim/webhooks", ANYONE)
def set_webhook_mode(call: Call) -> Json:
    call.host.webhooks.set_mode(mode := call.choice("mode", MODES))
    return {"mode": mode}


@route("GET /_sim/requests", ANYONE)
def list_requests(call: Call) -> list[Json]:
    return [{"method": r.method, "path": r.path, "status": r.status} for r in call.host.requests]


@route("POST /_sim/users", ANYONE)
def add_user(call: Call) -> Json:
    login, role = call.field("login", str), call.choice("role", ROLES, "write")
    return {"login": login, "token": call.host.add_user(login, role)}


@route("POST /_sim/faults", ANYONE)
def add_fault(call: Call) -> Reply:
    Switches(call.host).fail(
        call.field("method", str, "*"),
        re.escape(call.field("path", str)),
        status=call.field("status", int, 502),
        after=call.field("after", bool, False),
        times=call.field("times", int, 1),
    )
    return Reply(204)


@route("GET ~/_sim/check-runs/{#id}/actions", "checks:read")
def list_buttons(call: Call) -> list[Json]:
    return run_named(call).actions


@route("POST ~/_sim/check-runs/{#id}/actions/{identifier}", "checks:write")
def press_button(call: Call) -> None:
    run, pressed = run_named(call), {"identifier": call.params["identifier"]}
    first(action for action in run.actions if action["identifier"] == pressed["identifier"])
    action = "requested_action"
    checks.announce_run(call.world, call.repo, run, action, call.actor, requested_action=pressed)


@route("PUT ~/_sim/pulls/{#number}/draft", "pull_requests:write", "read")
def set_draft(call: Call) -> None:
    require_author_or(call, "write")
    pull, draft = call.pull, call.field("draft", bool)
    if draft != pull.draft:
        pull.draft = draft
        issues.log(
            call.world, pull, "convert_to_draft" if draft else "ready_for_review", call.actor
        )
        action = "converted_to_draft" if draft else "ready_for_review"
        issues.announce(call.world, pull, action, call.actor)


@route("PUT ~/_sim/pulls/{#number}/comments/{#id}/resolved", "pull_requests:write", "read")
def resolve_conversation(call: Call) -> None:
    require_author_or(call, "write")
    pull = call.pull
    comment = first(one for one in pull.review_comments if one.id == call.id)
    comment.is_resolved = call.field("resolved", bool)
    thread = {"node_id": f"PRRT_{comment.id}", "comments": [review_comment(pull, comment)]}
    action = "resolved" if comment.is_resolved else "unresolved"
    shown = {"thread": thread, "pull_request": simple_pull(pull)}
    call.announce("pull_request_review_thread", action, pull, **shown)


@route("POST ~/_sim/pulls/{#number}/copilot", "pull_requests:write")
def ask_copilot(call: Call) -> None:
    """Only the record that it has begun. The caller plays its pushes."""
    issues.log(call.world, call.pull, "copilot_work_started", call.actor)


@route("DELETE ~/_sim/pulls/{#number}/branch", "contents:write")
def delete_branch_button(call: Call) -> None:
    found(call.pull.merged_at)
    pulls.delete_merged_branch(call.world, call.pull, call.actor)


@route("DELETE ~/_sim/issues/{#number}", "issues:write", "admin")
def delete_issue(call: Call) -> None:
    issue = found(None if isinstance(call.issue, Pull) else call.issue)
    issues.delete(call.world, issue, call.actor)


@route("POST ~/_sim/issue-forms", "issues:write", "read")
def submit_issue_form(call: Call) -> Json:
    """A form's labels are set whoever fills it in."""
    text = call.field("title", str), call.field("body", str, None)
    labels = call.field("labels", list, [])
    return issue_view(issues.create(call.world, call.repo, call.actor, *text, labels))
