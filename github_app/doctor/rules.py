"""Whether GitHub's own rules back up a policy."""

from collections.abc import Iterator

from github_app.doctor.finding import Finding, fault, good, warning
from policies.config import Policy
from policies.evidence.statement import AUDIT_BRANCH
from policies.messages import line
from policies.reports import BLAST_RADIUS, OWN_CHECKS, PROTECTED_PATHS, READY, STACK
from policies.rules.branch_rules import BranchRules
from policies.rules.pace import ci_required_by_github, why_alone

ENFORCED = (BLAST_RADIUS, PROTECTED_PATHS, STACK)
RULESET = "in that branch's ruleset (Settings, Rules)"
FASTEST = (
    "`foureyes rules` prints a ruleset under which {slots} are tested at once, and a green stack"
    " waits for no further CI. List CI's checks in the policy, import it, and take those checks"
    " and the dismissal of stale approvals out of your other rules."
)


def target_findings(
    policy: Policy, rules: BranchRules, allowed_methods: frozenset[str], app_id: int
) -> Iterator[Finding]:
    required = {check.name: check.app_id for check in rules.required_checks}
    has_ci = bool(required.keys() - set(OWN_CHECKS))
    # Where GitHub itself does not ask for CI, only this check keeps a person from merging past it.
    enforced = ENFORCED if has_ci and READY not in required else (*ENFORCED, READY)
    if optional := [name for name in enforced if name not in required]:
        yield warning(
            f"GitHub does not require {', '.join(optional)}, so people can merge past them.",
            f"Add them as required status checks {RULESET}, with this App as their source.",
        )
    elif forgeable := [name for name in enforced if required[name] != app_id]:
        yield warning(
            f"GitHub does not ask that {', '.join(forgeable)} come from this App.",
            f"Choose this App as their source {RULESET}.",
        )
    else:
        yield good("GitHub requires the App's checks")
    if policy.required_checks is None and not has_ci:
        yield fault(
            "No check of your CI is required, so the App merges nothing.",
            "List them under `required_checks` in the policy, or write `required_checks: []`.",
        )
    if not rules.up_to_date and not rules.merge_queue:
        yield warning(
            "Branches need not be up to date, so another merge can slip in before the App's.",
            "The ruleset that `foureyes rules` prints rules that out, and adds no wait.",
        )
    yield _pace(policy, rules)
    if rules.approvals and any(rule.approvals == 0 for rule in policy.auto_merge):
        yield warning(
            "GitHub requires an approval, so `approvals: 0` under `auto_merge` has no effect.",
            f"Require `foureyes/ready`, which counts approvals itself, and 0 approvals {RULESET}.",
        )
    if rules.not_modelled:
        yield warning(
            f"The App cannot check these rules in advance: {', '.join(rules.not_modelled)}.",
            "They stay in force. A change that breaks one is told so only when GitHub refuses it.",
        )
    needed = {policy.merge_method: "`merge_method` asks for it"}
    if policy.builder:
        needed["squash"] = "agents' work is merged that way"
    for method, why in needed.items():
        if method not in allowed_methods:
            where = "under Settings, General, Pull Requests"
        elif method not in rules.merge_methods:
            where = RULESET
        else:
            continue
        yield fault(f"The merge method {method} is turned off, and {why}.", f"Allow it {where}.")


def _pace(policy: Policy, rules: BranchRules) -> Finding:
    slots = policy.line.parallel
    gain = FASTEST.format(slots=slots)
    if cause := why_alone(policy, rules):
        text = f"The App merges one pull request for each CI run, because {line.why_alone(cause)}."
        if cause == "policy":
            return good(text.rstrip("."))
        for_queue = "Require foureyes/ready and each of the policy's checks in the queue's ruleset."
        return warning(text, for_queue if rules.merge_queue else gain)
    if rules.merge_queue:
        return good("The App puts every ready pull request into GitHub's merge queue")
    text = f"The App tests {slots} pull requests at once"
    if rules.dismisses:
        but = "one whose branch must be updated goes alone, since GitHub then wants a new approval"
    elif ci := ci_required_by_github(policy, rules):
        but = f"one whose branch must be updated runs {', '.join(ci)} again, which GitHub requires"
    else:
        return good(f"{text}, and a green stack waits for no further CI")
    return warning(f"{text}, but {but}.", gain)


def audit_finding(rules: BranchRules) -> Finding:
    if rules.blocks_deletion and rules.blocks_force_push:
        return good(f"{AUDIT_BRANCH} is protected")
    return warning(
        f"The branch {AUDIT_BRANCH} can be deleted or rewritten, with the evidence on it.",
        'Give it a ruleset with "Restrict deletions" and "Block force pushes".',
    )
