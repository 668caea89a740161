"""Rulesets and classic protection, and what they forbid."""

import re
from dataclasses import dataclass

from simulator.state import trees
from simulator.state.accounts import Account, Token, at_least
from simulator.state.checks import PASSING
from simulator.state.git import ZERO, Commit, is_verified
from simulator.state.refusals import Json
from simulator.state.repos import Pull, Repo

BYPASS_ROLES = {2: "maintain", 4: "write", 5: "admin"}
GLOB_SYNTAX = {"**/": "(?:.*/)?", "**": "[^/]*", "*": "[^/]*", "?": "[^/]"}
WORKFLOWS = ".github/workflows"


@dataclass(frozen=True)
class Rules:
    """All the rules on one branch, in the form that rulesets use."""

    rules: list[Json]

    def __contains__(self, type: str) -> bool:
        return any(rule["type"] == type for rule in self.rules)

    def of(self, type: str) -> list[Json]:
        return [rule.get("parameters", {}) for rule in self.rules if rule["type"] == type]

    def any(self, type: str, parameter: str) -> bool:
        return any(parameters.get(parameter) for parameters in self.of(type))

    @property
    def checks(self) -> list[Json]:
        listed = self.of("required_status_checks")
        return [check for rule in listed for check in rule["required_status_checks"]]

    @property
    def strict(self) -> bool:
        # GitHub ignores the setting until a check is required.
        wanted = self.any("required_status_checks", "strict_required_status_checks_policy")
        return wanted and bool(self.checks)


def rulesets_on(repo: Repo, branch: str) -> list[Json]:
    def matches(pattern: str) -> bool:
        if pattern in ("~ALL", "~DEFAULT_BRANCH"):
            return pattern == "~ALL" or branch == repo.default_branch
        regex = re.sub(r"\*\*/|\*+|.", lambda m: GLOB_SYNTAX.get(m[0], re.escape(m[0])), pattern)
        return re.fullmatch(regex, f"refs/heads/{branch}") is not None

    def applies(ruleset: Json) -> bool:
        names = ruleset["conditions"].get("ref_name", {})
        return (
            (ruleset["enforcement"], ruleset["target"]) == ("active", "branch")
            and any(map(matches, names.get("include", [])))
            and not any(map(matches, names.get("exclude", [])))
        )

    return [ruleset for ruleset in repo.rulesets.values() if applies(ruleset)]


def rules_on(repo: Repo, branch: str, token: Token | None = None) -> Rules:
    """The rules in force, less those that the token's holder may bypass."""
    if repo.quirks.free_plan:
        return Rules([])
    kept = [r for r in rulesets_on(repo, branch) if not (token and bypasses(repo, r, token))]
    rules = [rule for ruleset in kept for rule in ruleset["rules"]]
    if (classic := repo.protections.get(branch)) is not None:
        is_admin = token is not None and repo.role_of(token.actor) == "admin"
        rules += _classic_rules(classic, exempt=is_admin and not classic.get("enforce_admins"))
        only, app = classic.get("restrictions"), token and token.app
        rules += [{"type": "update"}] if only and app and app.slug not in only["apps"] else []
    return Rules(rules)


def bypasses(repo: Repo, ruleset: Json, token: Token) -> bool:
    def names_holder(kind: str, id: int | None) -> bool:
        if token.app:
            return kind == "Integration" and id == token.app.id
        if kind == "Team":
            teams = repo.owner.teams.values()
            return any(team.id == id and token.actor in team.everyone() for team in teams)
        if kind == "RepositoryRole":
            return at_least(repo.role_of(token.actor), BYPASS_ROLES.get(id or 0, "admin"))
        return kind == "OrganizationAdmin" and repo.owner.members.get(token.actor.login) == "admin"

    return any(names_holder(a["actor_type"], a.get("actor_id")) for a in ruleset["bypass_actors"])


def classic_checks(protection: Json) -> list[Json]:
    given = protection.get("required_status_checks") or {}
    listed = given.get("checks") or [{"context": name} for name in given.get("contexts", [])]
    return [{"context": check["context"], "app_id": check.get("app_id")} for check in listed]


def _classic_rules(protection: Json, exempt: bool) -> list[Json]:
    # These two bind admins as well.
    always = {"non_fast_forward": "allow_force_pushes", "deletion": "allow_deletions"}
    rules: list[Json] = [{"type": t} for t, key in always.items() if not protection.get(key)]
    if exempt:
        return rules
    flags = ("required_linear_history", "required_signatures", "required_conversation_resolution")
    rules += [{"type": flag} for flag in flags if protection.get(flag)]
    rules += [{"type": "update"}] if protection.get("lock_branch") else []
    if method := protection.get("merge_queue"):
        rules.append({"type": "merge_queue", "parameters": {"merge_method": method}})
    if environments := protection.get("required_deployments"):
        wanted = {"required_deployment_environments": environments}
        rules.append({"type": "required_deployments", "parameters": wanted})
    if checks := protection.get("required_status_checks"):
        parameters = {
            "strict_required_status_checks_policy": checks.get("strict"),
            "required_status_checks": [
                {"context": check["context"], "integration_id": check["app_id"]}
                for check in classic_checks(protection)
            ],
        }
        rules.append({"type": "required_status_checks", "parameters": parameters})
    if (reviews := protection.get("required_pull_request_reviews")) is not None:
        parameters = {"dismiss_stale_reviews_on_push": reviews.get("dismiss_stale_reviews")}
        rules.append({"type": "pull_request", "parameters": reviews | parameters})
    return rules


def check_state(repo: Repo, sha: str, required: Json) -> str:
    """One of passed, failing, in progress and expected."""
    name, app_id = required["context"], required.get("integration_id")
    pinned = app_id not in (None, -1)
    latest = {
        (suite.app, suite.workflow and (suite.workflow.path, suite.workflow.event)): run
        for suite in repo.suites.get(sha, [])
        for run in suite.runs
        if run.name == name and not (pinned and suite.app.id != app_id)
    }
    results = [run.conclusion for run in latest.values()]
    statuses = [s for s in repo.statuses.get(sha, []) if s.context.lower() == name.lower()]
    for status in statuses[-1:]:
        if not pinned or any(
            suite.app.id == app_id and suite.app.bot is status.creator
            for suite in repo.suites.get(sha, [])
        ):
            results.append(None if status.state == "pending" else status.state)
    if not results:
        return "expected"
    if any(result and result not in PASSING for result in results):
        return "failing"
    return "in progress" if None in results else "passed"


def unmet_checks(repo: Repo, rules: Rules, sha: str) -> list[str]:
    states = ((check["context"], check_state(repo, sha, check)) for check in rules.checks)
    return [f'Required status check "{n}" is {state}.' for n, state in states if state != "passed"]


def verdicts(pull: Pull) -> dict[Account, str]:
    """Each writer's standing review. A later comment does not cancel one."""
    return {
        review.user: review.state
        for review in pull.reviews
        if review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        and (review.user.type == "Bot" or at_least(pull.repo.role_of(review.user), "write"))
    }


def unmet_reviews(pull: Pull, rules: Rules) -> list[str]:
    wants_resolved = "required_conversation_resolution" in rules or rules.any(
        "pull_request", "required_review_thread_resolution"
    )
    found = []
    if wants_resolved and not all(thread.is_resolved for thread in pull.threads):
        found.append("A conversation must be resolved before this pull request can be merged.")
    if "pull_request" not in rules:
        return found
    standing = verdicts(pull)
    approvers = [user for user, state in standing.items() if state == "APPROVED"]
    needed = max(
        rule.get("required_approving_review_count", 0) for rule in rules.of("pull_request")
    )
    if "CHANGES_REQUESTED" in standing.values():
        found.append("Changes requested by reviewers with write access.")
    if len(approvers) < needed:
        reviews = "review is" if needed == 1 else "reviews are"
        found.append(
            f"At least {needed} approving {reviews} required by reviewers with write access."
        )
    if rules.any("pull_request", "require_last_push_approval") and not any(
        review.state == "APPROVED"
        and review.user in approvers
        and review.user is not pull.last_pusher
        and review.saw == pull.fingerprint
        for review in pull.reviews
    ):
        found.append("New changes require approval from someone other than the last pusher.")
    return found


def unmet_by_commits(rules: Rules, commits: list[Commit]) -> list[str]:
    found = []
    if "required_signatures" in rules and not all(map(is_verified, commits)):
        found.append("Commits must have verified signatures.")
    if "required_linear_history" in rules and any(len(c.parents) > 1 for c in commits):
        found.append("This branch must not contain merge commits.")
    return found


def push_violations(repo: Repo, token: Token, branch: str, old: str, new: str) -> list[str]:
    rules = rules_on(repo, branch, token)
    if new == ZERO:
        return ["Cannot delete this branch"] if "deletion" in rules else []
    found = []
    if old == ZERO:
        if "creation" in rules:
            found.append("Cannot create ref due to creations being restricted.")
    else:
        if "update" in rules:
            found.append("Cannot update this protected ref.")
        if "non_fast_forward" in rules and not repo.git.contains(new, old):
            found.append("Cannot force-push to this branch")
        if "pull_request" in rules:
            found.append("Changes must be made through a pull request.")
        if "merge_queue" in rules:
            found.append("Changes must be made through the merge queue")
        found += unmet_checks(repo, rules, new)
    if "required_signatures" in rules or "required_linear_history" in rules:
        known = [old] if old != ZERO else list(repo.branches.values())
        found += unmet_by_commits(rules, repo.git.commits(new, *known))
    return found


def workflow_refusal(repo: Repo, token: Token, old: str | None, new: str) -> str | None:
    """Applies to whatever differs on the branch, even if it only came in from the trunk."""
    if token.grants("workflows", "write"):
        return None

    def workflows(sha: str | None) -> set[tuple[str, str]]:
        folder = trees.find(repo.git, repo.git.commit(sha).tree, WORKFLOWS) if sha else None
        listed = trees.walk(repo.git, folder.sha) if folder and folder.type == "tree" else ()
        return {(name, entry.sha) for name, entry in listed}

    if not (changed := workflows(old) ^ workflows(new)):
        return None
    return (
        "refusing to allow a GitHub App to create or update workflow "
        f"`{WORKFLOWS}/{min(changed)[0]}` without `workflows` permission"
    )
