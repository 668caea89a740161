"""The `foureyes/protected-paths` check, and what it says of approvals that do not count."""

from collections.abc import Collection, Sequence

from policies.messages.blockers import named
from policies.messages.markdown import code, fit, listing, plural, prose
from policies.paths.contracts import ContractViolation
from policies.paths.rules import Role
from policies.reports import MAX_SUMMARY_BYTES, PROTECTED_PATHS, Annotation, CheckReport
from policies.rules.approvals import Flaw, Reviews, RuleApprovals

MAX_ANNOTATIONS = 200
MAX_RULES_SHOWN = 25

_ROLES: dict[Role, str] = {"maintainer": "a maintainer or an admin", "admin": "an admin"}
_FLAWS: dict[Flaw, str] = {
    "bot": "does not count: it is a bot's",
    "no-access": "does not count: they have no write permission",
    "asked": "does not count: they asked for this work",
    "opened": "does not count: they opened this pull request",
    "pushed": "does not count: they pushed to this pull request",
    "dismissed": "lapsed: it was dismissed",
    "unrecorded": "lapsed: we were never told which commit it was for, so please approve again",
    "changed": "lapsed: the change is no longer the one that they approved",
    "retargeted": "lapsed: it was given for landing on another branch",
    "original": "does not count: they could not approve the pull request that this backports",
    "widened": "lapsed: the blast radius was widened after it",
}


def flawed_approvals(reviews: Reviews) -> str:
    return listing(
        f"The approval of {code(login)} {_FLAWS[flaw]}." for login, flaw in reviews.flawed
    )


def report(
    protected: Sequence[RuleApprovals],
    reviews: Reviews,
    contracts: Sequence[ContractViolation],
    *,
    draft: bool,
    moved: Collection[str] = (),
) -> CheckReport:
    if not protected and not contracts:
        summary = "This change touches no protected path."
        return CheckReport(PROTECTED_PATHS, "success", "No protected path is changed", summary)
    unmet = [approvals for approvals in protected if approvals.missing]
    waiting = {path for approvals in unmet for path in approvals.touched.paths}
    parts = [listing(f"{code(v.path)} {prose(v.rule)}" for v in contracts)]
    if contracts:
        parts.append("Mend each, and push. No approval lifts this.")
    shown = sorted(protected, key=lambda approvals: not approvals.missing)[:MAX_RULES_SHOWN]
    parts += [*map(_rule, shown), flawed_approvals(reviews)]
    if unseen := sorted(waiting.intersection(moved)):
        parts.append(
            f"The target has moved a file that this edits, so merging would change {named(unseen)}."
            " An approval counts for that once the branch is updated and its diff shows it."
        )
    elif again := [
        who for approvals in unmet for who in approvals.can_approve if who in reviews.approvers
    ]:
        parts.append(
            f"The diff that {named(sorted(set(again)))} approved did not show all of these paths."
            " They can approve again."
        )
    if unmet and not any(approvals.can_approve for approvals in unmet):
        parts.append("Nobody is left who can approve this. An admin must mend the policy's rule.")
    elif unmet:
        asked = "will be requested when this is no longer a draft" if draft else "is requested"
        parts.append(f"Their review {asked}. This check runs again by itself when they answer.")
    notes = [
        *(Annotation(v.path, "Contract changed", f"This {v.rule}.") for v in contracts),
        *(
            _annotation(path, approvals)
            for approvals in unmet
            for path in approvals.touched.paths[:MAX_ANNOTATIONS]
        ),
    ]
    return CheckReport(
        PROTECTED_PATHS,
        "failure" if contracts else "action_required" if unmet else "success",
        _title(len(contracts), len(waiting), len({p for g in protected for p in g.touched.paths})),
        fit("\n\n".join(filter(None, parts)), MAX_SUMMARY_BYTES),
        tuple(notes[:MAX_ANNOTATIONS]),
    )


def _title(contracts: int, waiting: int, guarded: int) -> str:
    if contracts:
        return f"{plural(contracts, 'contract')} changed without a higher version"
    if waiting:
        return f"{plural(waiting, 'protected path')} need{'s' * (waiting == 1)} approval"
    return f"{plural(guarded, 'protected path')} {'is' if guarded == 1 else 'are'} approved"


def _rule(approvals: RuleApprovals) -> str:
    rule = approvals.touched.rule
    approvers = _ROLES[rule.role] if rule.role else named(rule.approvers, "or")
    source = ", by CODEOWNERS" * rule.of_owners
    lines = [
        f"{named(rule.paths)}: needs {plural(rule.count, 'approval')} from {approvers}{source}."
    ]
    if approvals.stand_ins:
        lines.append("None of those can approve this change, so a maintainer or an admin may.")
    if approvals.approved_by:
        lines.append(f"Approved by {named(approvals.approved_by)}.")
    if approvals.missing and approvals.can_approve:
        lines.append(f"Can still approve: {named(approvals.can_approve)}.")
    if approvals.missing and approvals.unknown_teams:
        kind = "team or person" if rule.of_owners else "team"
        lines.append(f"GitHub shows the App no {kind} {named(approvals.unknown_teams, 'or')}.")
    elif approvals.missing > len(approvals.can_approve):
        lines.append(
            "Too few of them are left who did not ask for, open or push to this."
            " Someone else must make the change, or an admin must add an approver."
        )
    return f"{' '.join(lines)}\n\n{listing(map(code, approvals.touched.paths))}"


def _annotation(path: str, approvals: RuleApprovals) -> Annotation:
    rule = approvals.touched.rule
    approvers = _ROLES[rule.role] if rule.role else ", ".join(rule.approvers)
    needs = f"{plural(rule.count, 'approval')} from {approvers}"
    return Annotation(
        path, "Protected path", f"This is under {', '.join(rule.paths)}, which needs {needs}."
    )
