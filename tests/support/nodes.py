"""Agents that do what their issue says, so that one repository can hold many cases.

A Builder runs the command after `DO:` in its feedback, else `mend` if it has feedback, else
`build`. A Verifier runs `judge`, or approves. A tracer runs `trace`.
"""

import json
import shlex

from sqlalchemy import select

from ledger.work import Attempt
from tests.support.builds import APPROVE, BUILD, agents, runs
from tests.support.stores import until

BLOCKED = "foureyes:blocked"
# For an agent that is still at work when the test acts.
HANG = "sleep 600"

_STEP = 'step() { sed -n "s/^.*$1: //p" /task/prompt.md | tail -n 1 | grep .; }'
BUILDER = f"""{_STEP}
    sh -c "$(step DO || (grep -q '^## What to put right' /task/prompt.md && step MEND) ||
        step BUILD)" """
VERIFIER = f"""{_STEP}
    if [ $FOUREYES_AGENT_ROLE = tracer ]; then step TRACE | sh
    elif step JUDGE >/tmp/judge; then sh /tmp/judge
    else {APPROVE}; fi"""


def scripted(verifier=False, attempts=2, **more):
    return agents(BUILDER, verifier and VERIFIER, {"attempts": attempts}, **more)


def answer(outcome, reason="Because.", **more):
    """A command that writes an agent's result."""
    result = json.dumps({"outcome": outcome, "reason": reason, **more})
    return f"printf %s {shlex.quote(result)} >/out/result.json"


def body(build=None, radius="src/", on=None, contract=None, acceptance=None, budget=None, **steps):
    lines = [f"{name.upper()}: {line}" for name, line in {"build": build, **steps}.items() if line]
    sections = {
        "Blast radius": radius,
        "Stacked on": on and f"#{getattr(on, 'number', on)}",
        "Contract": contract,
        "Acceptance": acceptance,
        "Budget": budget,
    }
    named = [f"### {name}\n{text}" for name, text in sections.items() if text]
    return "\n".join(["```", *lines, "```", *named])


def node(repo, *args, title="Do the work", **parts):
    """A labelled issue. The arguments are those of `body`."""
    return repo.open_issue(title, body(*args, **parts)).label(BUILD)


def prompts(stage, of, role="builder", issue=None):
    """Of a node's agents in that role, or only of those for one of its issues."""
    found = [run for run in runs(stage, of, role=role) if not issue or run.issue == issue.number]
    return [run.request["files"]["prompt.md"] for run in found]


def attempts(stage, of, **where):
    """The states of a node's attempts, oldest first."""
    query = select(Attempt.state).filter_by(repo=of.repo.id, node=of.number, **where)
    with stage.store.read() as db:
        return list(db.scalars(query.order_by(Attempt.id)))


def at_work(stage, issue, role="builder"):
    return until(lambda: runs(stage, issue, role=role, state="running"))


def said(issue, text):
    return [comment for comment in issue.app_comments if text in comment]


def status(issue):
    """The one status comment."""
    states = ("Building", "Planning", "Blocked", "Escalated", "Aborted", "Landed", "Ready")
    starts = (*(f"**{state}" for state in states), "**This is being built")
    (comment,) = (text for text in issue.app_comments if text.startswith(starts))
    return comment


def work(issue):
    """The files under src/ on the node's branch."""
    files = issue.repo.files(issue.pull.head)
    return {path[4:]: text.strip() for path, text in files.items() if path.startswith("src/")}


def team(r, *parts, **whole):
    issue = r.open_issue("The whole", body(**whole))
    with r.unsettled():
        subs = [issue.add_sub_issue(f"Part {n}", part) for n, part in enumerate(parts, 1)]
    return issue.label(BUILD), *subs
