"""The answer to "why has this not merged?": each blocker, and who can clear it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import assert_never

from policies.messages import stuck
from policies.messages.line import who_lifts_a_freeze
from policies.messages.markdown import code, listing, plural, prose, some_of
from policies.messages.policy import base_is_broken
from policies.rules.blockers import Blocker, Work
from policies.workflows.files import is_workflow

WRITER = "anyone with write permission"
AUTHOR = "its author"
ADMIN = "an admin"
NOBODY = "the App, by itself"
GATES = {
    "unit": "The unit tests",
    "verifier": "The Verifier's review",
    "integration": "The integration tests",
    "e2e": "The end-to-end tests",
}


@dataclass(frozen=True)
class Explained:
    code: str
    text: str
    who: str


def named(names: Sequence[str], word: str = "and") -> str:
    """As code, so that a login is no mention."""
    return some_of([code(name) for name in names], word)


def explain(blocker: Blocker) -> Explained:
    return Explained(blocker.code, *_words(blocker))


def stored(blockers: Iterable[Blocker]) -> list[dict[str, str]]:
    """As the store keeps them, for the dashboard and `status`."""
    return [vars(explain(blocker)) for blocker in blockers]


def blocker_list(blockers: Iterable[Mapping[str, str]]) -> str:
    return listing((f"{b['text']} *Who can clear it: {b['who']}.*" for b in blockers), limit=50)


def status(state: str, blockers: Sequence[Mapping[str, str]], into: str | None = None) -> str:
    if state == "landed":
        return f"This was merged into {code(into)}." if into else "This was merged."
    if not blockers:
        return "Nothing is in its way."
    return f"**Why this has not merged**\n\n{blocker_list(blockers)}"


def announcement(blocker: Blocker) -> str:
    return f"**This cannot land yet.** {explain(blocker).text}"


def failed_when_restacked(blocker: Blocker, taken_in: Sequence[str]) -> str:
    return f"{announcement(blocker)} It was just restacked, which brought in {named(taken_in)}."


def _words(blocker: Blocker) -> tuple[str, str]:
    about, who, count = blocker.about, blocker.who, blocker.count
    match blocker.code:
        case "work":
            assert blocker.work is not None
            return blocker.work.reason, _who_moves(blocker.work)
        case "not-asked":
            return "Nobody has asked for it to land. The label `foureyes:merge` does that.", WRITER
        case "draft":
            return "It is a draft.", AUTHOR
        case "held" if count:
            return (
                f"It is held: no writer has lifted the hold on #{count}, though its label is gone."
                " Set `foureyes:hold` there, and take it off again.",
                WRITER,
            )
        case "held":
            return "It is held by the label `foureyes:hold`.", WRITER
        case "policy-broken" if about:
            return base_is_broken(about[0]), "its admins or the App's operator"
        case "policy-broken":
            return "The policy on the default branch has mistakes.", ADMIN
        case "proposed-policy-broken":
            return "The policy that it proposes has mistakes.", AUTHOR
        case "ancestor-open":
            return (
                f"It is stacked on #{count}, which must land first.",
                f"whoever can clear #{count}",
            )
        case "ancestor-closed":
            text = f"It is stacked on #{count}, which was closed or aborted without landing."
            return f"{text} Reopen that, or stack this on something else.", WRITER
        case "ancestor-elsewhere":
            return stuck.parent_merged_elsewhere(count), WRITER
        case "other-target" if len(about) > 1:
            return (
                f"It targets {code(about[0])}, and is meant for {code(about[1])}. Retarget it.",
                WRITER,
            )
        case "other-target":
            text = f"It targets {code(about[0])}, on which the App does not land. List that under"
            text += (
                " `branches` in the policy, or merge this by hand. To stack on that branch, open"
            )
            text += (
                " its pull request; if its name makes it long-lived, list it under `short_lived`."
            )
            return text, WRITER
        case "target-merged":
            text = f"It targets {code(about[0])}, which has been merged already, so merging it"
            return f"{text} would land it nowhere. Retarget it.", AUTHOR
        case "long-lived":
            return stuck.long_lived(*about), WRITER if about[0] == "behind" else ADMIN
        case "conflict":
            return f"It conflicts with its base in {named(about)}. Merge the base in.", AUTHOR
        case "purged":
            text = f"It holds {named([sha[:12] for sha in about])}, which a force-push took off its"
            return f"{text} target. Rebase it without that, and force-push.", AUTHOR
        case "would-expose":
            text = f"GitHub would then rebase its stack, and CI would run #{count} with the agent's"
            return f"{text} work below that. Approve that work, or take the stack apart.", WRITER
        case "dequeued":
            text = "It was taken out of the merge queue by hand."
            return f"{text} To enqueue it again, comment `/foureyes retry`.", WRITER
        case "empty":
            return "It changes nothing. Push the change, or close it.", AUTHOR
        case "radius-unreadable":
            return "Its blast radius cannot be read.", AUTHOR
        case "outside-radius":
            return f"It changes {named(about)}, outside its blast radius.", AUTHOR
        case "contract":
            return f"It changes {named(about)} without raising the version.", AUTHOR
        case "changes-requested":
            dismissal = f", or {WRITER} by dismissing that" * any("[" in one for one in who)
            return f"Changes are requested by {named(who)}.", named(who) + dismissal
        case "unresolved":
            text = f"GitHub wants {plural(count, 'conversation')} resolved, on {named(about)}."
            return text, f"{AUTHOR} or {WRITER}"
        case "locked":
            return f"{code(about[0])} is locked by its branch protection.", ADMIN
        case "restricted":
            text = f"GitHub lets only some merge into {code(about[0])}, and the App is not among"
            return (
                f"{text} them. Add it to the rule that restricts pushes, or merge by hand.",
                ADMIN,
            )
        case "undeployed":
            return f"GitHub wants its last commit deployed to {named(about)}.", "whoever deploys"
        case "commit-pattern":
            return about[0], f"{AUTHOR} or {ADMIN}"
        case "pushers-unknown":
            text = "GitHub has not told us who made one of its pushes, so no approval counts yet."
            return text, f"{NOBODY}; if it lasts, {AUTHOR}, by opening it anew"
        case "approvals":
            others = f"{WRITER} who did not ask for, open or push to it"
            asked = f", such as {named(who, 'or')}" if who else ""
            return f"It needs {plural(count, 'more approval')}.", others + asked
        case "protected":
            text = f"It needs {plural(count, 'approval')} for {named(about)}, under protection."
            return text, named(who, "or") or ADMIN
        case "unreleased" if about:
            text = "It may hold an agent's work that CI has not seen."
            return f"{text} An approval or a push on top lets CI run it.", WRITER
        case "unreleased":
            text = "CI has not seen it. CI runs an agent's code once it and all below it have"
            return f"{text} an approval or `/foureyes ci`.", WRITER
        case "gate-pending":
            waits = f" Waiting for: {prose(about[1])}" if about[1] else ""
            return f"{GATES[about[0]]} must still pass.{waits}", NOBODY
        case "gate-failed":
            text = f"{GATES[about[0]]} did not pass: {prose(' '.join(about[1].split()))}"
            return text, f"{WRITER}, with a push, `/foureyes modify` or `/foureyes retry`"
        case "rules-unreadable":
            return f"Its target's rules cannot be read: {prose(about[0])}", ADMIN
        case "no-required-checks":
            text = "No check is required. Name some under `required_checks` in the policy,"
            return f"{text} or write `required_checks: []`.", ADMIN
        case "checks-failed":
            return f"Required, and not passed: {named(about)}.", f"{AUTHOR}, or a re-run"
        case "checks-filtered":
            text = f"Required, and will not start: {named(about)}."
            if all(map(is_workflow, about)):
                text += " The file is missing, or no longer starts for this change."
                return (
                    text,
                    f"{AUTHOR}, by putting it back, or {ADMIN}, by a change to the policy alone",
                )
            text += " The workflow's `paths` or `branches` leave this change out."
            return (
                text,
                f"{ADMIN}, by requiring the whole `workflow` in the policy, or widening those",
            )
        case "checks-skipped":
            text = f"Required, and its last commit tells CI to skip it: {named(about)}."
            return f"{text} Push a commit whose message does not.", AUTHOR
        case "checks-pending":
            return f"Required, and not finished: {named(about)}.", "CI"
        case "stuck":
            return about[0], f"{AUTHOR} or {ADMIN}"
        case "set-aside":
            return about[0], f"{WRITER}, by mending that or with `/foureyes retry`"
        case "stopped":
            see = f": see #{count}" if count else ""
            return f"The line is stopped{see}.", f"{WRITER}, with `/foureyes resume`"
        case "frozen":
            return about[0], who_lifts_a_freeze()
        case "turn" | "behind":
            return " ".join(about), NOBODY
        case "reapproval":
            text = "The change is the same, but GitHub's rules want it approved again since it was"
            return f"{text} restacked.", named(who)
        case _:
            assert_never(blocker.code)


def _who_moves(work: Work) -> str:
    if isinstance(work.waits_for, int):
        return f"whoever can clear #{work.waits_for}"
    if work.state == "planning":
        return f"{WRITER}, by approving the plan once it is shown"
    return NOBODY if work.state == "building" and work.waits_for is None else WRITER
