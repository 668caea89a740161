"""What GitHub demands of a branch. Where rules overlap, the strictest holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from forge.errors import Forbidden, NotFound, Unprocessable
from forge.parsers import Json, optional_time
from forge.repo.base import RepoBase
from forge.repo.rule_lines import classic_lines, ruleset_lines
from policies.evidence.rule_versions import SeenRuleset
from policies.rules.branch_rules import (
    MERGE_METHODS,
    BranchRules,
    CommitPattern,
    RuleCheck,
    TeamReview,
)

_AGAINST_PUSHES = {"deletion", "update", "pull_request", "merge_queue", "required_status_checks"}
_PATTERNS: dict[str, Literal["message", "author", "committer"]] = {
    "commit_message_pattern": "message",
    "commit_author_email_pattern": "author",
    "committer_email_pattern": "committer",
}
_MODELLED = {
    *("pull_request", "required_status_checks", "merge_queue", "required_signatures"),
    *("required_linear_history", "non_fast_forward", "deletion", "lock_branch", "update"),
    *("required_conversation_resolution", "required_deployments", "workflows", "code_scanning"),
    *("restrictions", *_PATTERNS),
    # These refuse no merge. The last four are met by whatever could be pushed.
    *("creation", "copilot_code_review", "branch_name_pattern", "tag_name_pattern"),
    *("file_path_restriction", "file_extension_restriction", "max_file_path_length"),
    "max_file_size",
}
_CLASSIC_EXTRAS = """
query($owner: String!, $name: String!, $branch: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) { configuration { mergeMethod } }
    ref(qualifiedName: $ref) { branchProtectionRule { requiredDeploymentEnvironments } }
  }
}
"""
# REST does not say by which pattern a branch has classic protection.
_CLASSIC_RULES = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    branchProtectionRules(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        pattern allowsDeletions
        lockBranch requiresApprovingReviews requiresStatusChecks restrictsPushes
      }
    }
  }
}
"""


@dataclass(frozen=True)
class Protection:
    """A branch's rules as GitHub gives them: those of rulesets, and classic protection."""

    listed: list[Json] = field(default_factory=list)
    classic: Json = field(default_factory=dict)
    classic_extras: list[Json] = field(default_factory=list)


class Rules(RepoBase):
    def rules(self, branch: str) -> BranchRules:
        return self.binding(self.protection(branch))

    def protection(self, branch: str) -> Protection:
        """Rulesets and classic protection together. Raises if either cannot be read."""
        try:
            rules = list(self._session.items(self._path("rules", "branches", branch)))
        except Forbidden as error:
            if _needs_paid_plan(error):
                return Protection()
            raise
        classic = self._classic_protection(branch)
        return Protection(rules, classic, self._classic_extras(branch) if classic else [])

    def binding(self, found: Protection) -> BranchRules:
        """What they demand of the App."""
        rules = [one for one in found.listed if one["type"] != "update" or self._binds_the_app(one)]
        if found.classic:
            rules += _as_rules(found.classic) + found.classic_extras
        return combine(rules)

    def rulesets(self, found: Protection) -> tuple[SeenRuleset, ...]:
        """For the evidence. Each ruleset costs a request."""
        classic = [found.classic] if found.classic else []
        seen = [SeenRuleset(ruleset=classic_lines(one, found.classic_extras)) for one in classic]
        for id in dict.fromkeys(rule["ruleset_id"] for rule in found.listed):
            data = self._session.get(self._path("rulesets", id))
            lines = ruleset_lines(data, (rule for rule in found.listed if rule["ruleset_id"] == id))
            seen.append(
                SeenRuleset(ruleset=lines, updated_at=optional_time(data.get("updated_at")))
            )
        return tuple(seen)

    def protected_names(self) -> frozenset[str]:
        """What the rules against deletion or direct pushes name. A wildcard is no branch's name."""
        try:
            listed = list(self._session.items(self._path("rulesets")))
        except Forbidden as error:
            if _needs_paid_plan(error):
                return frozenset()
            raise
        active = [one["id"] for one in listed if one["enforcement"] == "active"]
        rulesets = [self._session.get(self._path("rulesets", id)) for id in active]
        names = {
            name.removeprefix("refs/heads/")
            for ruleset in rulesets
            if ruleset.get("target", "branch") == "branch"
            and any(rule["type"] in _AGAINST_PUSHES for rule in ruleset["rules"])
            for name in ((ruleset.get("conditions") or {}).get("ref_name") or {}).get("include", ())
        }
        try:
            return frozenset({*names, *self._classic_patterns()})
        except Forbidden:
            # Without `administration` a wildcard cannot be told from a name, so all of them count.
            branches = self._session.items(self._path("branches"), protected="true")
            return frozenset({*names, *(one["name"] for one in branches if one["protected"])})

    def _binds_the_app(self, rule: Json) -> bool:
        """Its bypass list is how this rule names those who may merge."""
        try:
            ruleset = self._session.get(self._path("rulesets", rule["ruleset_id"]))
        except (Forbidden, NotFound):
            return False
        return bool(ruleset.get("current_user_can_bypass") == "never")

    def _classic_extras(self, branch: str) -> list[Json]:
        """What REST leaves out of classic protection."""
        names = {"owner": self.owner, "name": self.name, "ref": f"refs/heads/{branch}"}
        try:
            found = self._session.graphql(_CLASSIC_EXTRAS, branch=branch, **names)["repository"]
        except (Forbidden, Unprocessable):  # An older Enterprise Server has no queue.
            return []
        rule = (found["ref"] or {}).get("branchProtectionRule") or {}
        environments = {
            "required_deployment_environments": rule.get("requiredDeploymentEnvironments")
        }
        rules: list[Json] = [{"type": "required_deployments", "parameters": environments}]
        if queue := found["mergeQueue"]:
            method = (queue["configuration"] or {}).get("mergeMethod") or ""
            rules.append({"type": "merge_queue", "parameters": {"merge_method": method}})
        return rules

    def _classic_patterns(self) -> Iterator[str]:
        page: Json = {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            variables = {"owner": self.owner, "name": self.name, "after": page["endCursor"]}
            found = self._session.graphql(_CLASSIC_RULES, **variables)["repository"]
            page = found["branchProtectionRules"]["pageInfo"]
            for rule in found["branchProtectionRules"]["nodes"]:
                pattern, deletable = rule.pop("pattern"), rule.pop("allowsDeletions")
                if not deletable or any(rule.values()):
                    yield pattern

    def _classic_protection(self, branch: str) -> Json:
        try:
            protection: Json = self._session.get(self._path("branches", branch, "protection"))
        except NotFound:
            return {}
        except Forbidden as error:
            if _needs_paid_plan(error) or not self._has_classic_protection(branch):
                return {}
            raise
        return protection

    def _has_classic_protection(self, branch: str) -> bool:
        """Needs no `administration` permission, but does not show what the protection is."""
        try:
            found = self._session.get(self._path("branches", branch))
        except NotFound:
            return False
        return bool(found["protected"] and found["protection"].get("enabled", True))


def combine(rules: list[Json]) -> BranchRules:
    def of(kind: str) -> list[Json]:
        return [rule.get("parameters") or {} for rule in rules if rule["type"] == kind]

    checks, reviews = of("required_status_checks"), of("pull_request")
    methods = MERGE_METHODS.intersection(
        *(review.get("allowed_merge_methods") or MERGE_METHODS for review in reviews)
    )
    linear = bool(of("required_linear_history"))
    required = (
        # Classic protection says -1 for any App.
        RuleCheck(check["context"], app if (app := check.get("integration_id") or 0) > 0 else None)
        for rule in checks
        for check in rule.get("required_status_checks", ())
    )
    kinds = {rule["type"] for rule in rules}
    reviewers = [one for review in reviews for one in review.get("required_reviewers") or ()]
    teams = [one for one in reviewers if one.get("reviewer", {}).get("type") == "Team"]
    kinds.update(["required_reviewers"] * (teams != reviewers))
    allowed = [{app["slug"].lower() for app in one.get("apps") or ()} for one in of("restrictions")]
    allowed += [set() for _ in of("update")]

    def listed(kind: str, key: str) -> list[Any]:
        return [item for rule in of(kind) for item in rule.get(key) or ()]

    return BranchRules(
        required_checks=tuple(dict.fromkeys(required)),
        # GitHub ignores this setting in a rule that names no check.
        up_to_date=any(
            rule.get("strict_required_status_checks_policy") and rule["required_status_checks"]
            for rule in checks
        ),
        pull_request=bool(reviews),
        approvals=max((r.get("required_approving_review_count", 0) for r in reviews), default=0),
        dismiss_stale_approvals=any(r.get("dismiss_stale_reviews_on_push") for r in reviews),
        last_push_approval=any(r.get("require_last_push_approval") for r in reviews),
        code_owners=any(r.get("require_code_owner_review") for r in reviews),
        resolved_threads=bool(of("required_conversation_resolution"))
        or any(r.get("required_review_thread_resolution") for r in reviews),
        signatures=bool(of("required_signatures")),
        linear_history=linear,
        merge_queue=bool(of("merge_queue")),
        queue_method=next((q.get("merge_method", "").lower() for q in of("merge_queue")), None),
        merge_methods=methods - {"merge"} if linear else methods,
        blocks_force_push=bool(of("non_fast_forward")),
        blocks_deletion=bool(of("deletion")),
        locked=bool(of("lock_branch")),
        workflows=tuple(dict.fromkeys(one["path"] for one in listed("workflows", "workflows"))),
        team_reviews=tuple(
            TeamReview(one["reviewer"]["id"], tuple(one["file_patterns"]), one["minimum_approvals"])
            for one in teams
            if one["minimum_approvals"]
        ),
        environments=tuple(
            dict.fromkeys(listed("required_deployments", "required_deployment_environments"))
        ),
        scanning_tools=tuple(
            one["tool"]
            for one in listed("code_scanning", "code_scanning_tools")
            if {one.get("alerts_threshold"), one.get("security_alerts_threshold")} != {"none"}
        ),
        commit_patterns=tuple(
            CommitPattern(subject, one["operator"], one["pattern"], bool(one.get("negate")))
            for kind, subject in _PATTERNS.items()
            for one in of(kind)
            if one
        ),
        only_apps=frozenset(set.intersection(*allowed)) if allowed else None,
        not_modelled=tuple(sorted(kinds - _MODELLED)),
    )


def _as_rules(protection: Json) -> list[Json]:
    """Classic protection, in the shape of a ruleset's rules."""

    def enabled(name: str) -> bool:
        return bool((protection.get(name) or {}).get("enabled"))

    switches = {
        "required_signatures": enabled("required_signatures"),
        "required_linear_history": enabled("required_linear_history"),
        "non_fast_forward": not enabled("allow_force_pushes"),
        "deletion": not enabled("allow_deletions"),
        "lock_branch": enabled("lock_branch"),
        "required_conversation_resolution": enabled("required_conversation_resolution"),
    }
    rules: dict[str, dict[str, Any]] = {kind: {} for kind, on in switches.items() if on}
    if restrictions := protection.get("restrictions"):
        rules["restrictions"] = restrictions
    if status := protection.get("required_status_checks"):
        checks = status.get("checks") or [{"context": name} for name in status["contexts"]]
        rules["required_status_checks"] = {
            "strict_required_status_checks_policy": status.get("strict"),
            "required_status_checks": [{**c, "integration_id": c.get("app_id")} for c in checks],
        }
    if reviews := protection.get("required_pull_request_reviews"):
        rules["pull_request"] = reviews | {
            "dismiss_stale_reviews_on_push": reviews.get("dismiss_stale_reviews"),
            "require_code_owner_review": reviews.get("require_code_owner_reviews"),
        }
    return [{"type": kind, "parameters": parameters} for kind, parameters in rules.items()]


def _needs_paid_plan(error: Forbidden) -> bool:
    return error.message.startswith("Upgrade to GitHub")
