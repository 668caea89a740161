"""The rarer rules that refuse a merge: deployments, workflows, scans, teams and patterns."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from simulator.behaviour.rules import Rules, check_state, verdicts
from simulator.state.checks import PASSING
from simulator.state.refusals import Json
from simulator.state.repos import Pull
from simulator.views.issues import changes


def unmet(pull: Pull, rules: Rules, base: str, message: str | None) -> Iterator[str]:
    """`message` is that of the commit that the merge would make."""
    repo, head = pull.repo, pull.head_sha
    deployed = {
        one.environment
        for one in repo.deployments.values()
        if one.sha == head and any(status["state"] == "success" for status in one.statuses)
    }
    for name in _listed(rules, "required_deployments", "required_deployment_environments"):
        if name not in deployed:
            yield f"Missing successful active {name} deployment."
    runs = {one.workflow.path: one.conclusion for one in repo.suites.get(head, []) if one.workflow}
    for workflow in _listed(rules, "workflows", "workflows"):
        if runs.get(workflow["path"]) not in PASSING:
            yield f"Required workflow '{workflow['path']}' is not satisfied."
    for tool in _listed(rules, "code_scanning", "code_scanning_tools"):
        if check_state(repo, head, {"context": tool["tool"]}) != "passed":
            yield f"Code scanning is waiting for results from {tool['tool']}."
    yield from _unreviewed(pull, rules)
    commits = (
        repo.git.commits(head, base) if any("_pattern" in r["type"] for r in rules.rules) else []
    )
    texts = {
        "commit_message_pattern": [*(one.message for one in commits), *filter(None, [message])],
        "commit_author_email_pattern": [one.author.email for one in commits],
        "committer_email_pattern": [one.committer.email for one in commits],
    }
    for kind, found in texts.items():
        for rule in rules.of(kind):
            if any(_fits(rule, text) == bool(rule.get("negate")) for text in found):
                yield f"A commit breaks the rule {kind}: {rule['pattern']}"


def _unreviewed(pull: Pull, rules: Rules) -> Iterator[str]:
    approvers = {user for user, state in verdicts(pull).items() if state == "APPROVED"}
    teams = {team.id: team for team in pull.repo.owner.teams.values()}
    for rule in _listed(rules, "pull_request", "required_reviewers"):
        team, patterns = teams.get(rule["reviewer"]["id"]), rule["file_patterns"]
        applies = any(fnmatchcase(one.path, text) for one in changes(pull) for text in patterns)
        if team and applies and len(approvers & set(team.everyone())) < rule["minimum_approvals"]:
            yield f"Waiting on required reviews from {team.slug}."


def _listed(rules: Rules, kind: str, key: str) -> list[Any]:
    return [item for parameters in rules.of(kind) for item in parameters.get(key, ())]


def _fits(rule: Json, text: str) -> bool:
    literal = re.escape(rule["pattern"])
    forms = {"starts_with": f"^{literal}", "ends_with": f"{literal}$", "contains": literal}
    return re.search(forms.get(rule["operator"], str(rule["pattern"])), text) is not None
