"""Why the App cannot update or merge a pull request, in Markdown."""

from collections.abc import Iterable, Mapping

from policies.messages.markdown import code, prose
from policies.rules.branch_rules import CommitPattern

UNCONFIRMED = "It looked ready, but a fresh look at GitHub never agreed. It will be tried again."


def no_method(is_node: bool) -> str:
    if is_node:
        return "An agent's work is always squashed, and this repository does not allow that."
    return "This repository and its rules leave no merge method that can be used."


def push_refused(reason: str) -> str:
    return f"The App could not push to this branch, and will try again: {_line(reason)}"


def fork(target: str, reason: str) -> str:
    return (
        f"This fork must be tested on the latest {code(target)}, and GitHub could not update it"
        f" ({prose(reason)}). Its author can update the branch, or push to it."
    )


def fork_is_behind(target: str) -> str:
    return (
        f"GitHub wants it up to date with {code(target)}, and its fork allows no edits by"
        " maintainers. Its author can allow those, or update the branch."
    )


def merge_refused(reason: str) -> str:
    return f"GitHub refused the merge: {_line(reason)}"


def commit_breaks(rule: CommitPattern, commit: str, *, is_ours: bool) -> str:
    remedy = "Amend that commit, and force-push."
    if is_ours:
        remedy = "The App made it: set `commits` in the policy to fit, and rebase without it."
    return f"{_demand(rule)}, and {code(commit[:12])} breaks that. {remedy}"


def restack_breaks(rule: CommitPattern) -> str:
    return (
        f"{_demand(rule)}, and the App's restack would break that. Set `commits` in the policy to"
        " fit, or rebase it by hand."
    )


def merge_breaks(rule: CommitPattern) -> str:
    return f"{_demand(rule)}, and its merge would break that. Edit its title or description."


def timed_out(waits_for: str, blockers: Iterable[Mapping[str, str]]) -> str:
    what = "an approval" if waits_for == "approval" else "its checks"
    texts = " ".join(blocker["text"] for blocker in blockers)
    return f"It waited too long for {what} at the front of the line, so others go first. {texts}"


def trunk_keeps_moving(trunk: str, times: int) -> str:
    return (
        f"**This has started its checks {times} times, because {code(trunk)} keeps moving.**"
        " It lands only as the tree that was tested, so each push or merge by hand starts them"
        " again. It will land once nobody else writes to that branch for one run of CI: give"
        " other pull requests the label `foureyes:merge`, and they wait their turn."
    )


def evidence_refused(branch: str, reason: str) -> str:
    return (
        f"**This has landed, but its evidence is not on {code(branch)} yet.** GitHub refused the"
        f" push: {_line(reason)}\n\nIf a rule covers that branch, an admin must exempt the branch"
        " or let the App bypass the rule. The App keeps the evidence, and that of later landings,"
        " and keeps trying."
    )


def evidence_unsigned(reason: str) -> str:
    return (
        f"**This has landed, but its evidence could not be made:** {_line(reason)}\n\n"
        "The App keeps trying. Until then `foureyes audit verify` lists its commit, and the"
        " App's operator can see more in the log."
    )


def event_failed(cause: str) -> str:
    return (
        f"**Foureyes could not take in something that was done here:** {_line(cause)}\n\n"
        "If a label, command or review has had no effect, do it again. If that does not help,"
        " the App's operator can see more in the log."
    )


def line_stopped(pull: int, head: str, trunk: str, commit: str | None) -> tuple[str, str]:
    body = (
        f"#{pull} was merged, but what landed is not the tree that was tested. Most likely its"
        " target moved in the instant before the merge.\n\n"
        f"| | Commit |\n|---|---|\n| Tested | {head} |\n| On top of | {trunk} |\n"
        f"| Landed | {commit} |\n\n"
        f"See the difference with `git diff {head[:12]} {(commit or '')[:12]}`. Check that the"
        " branch is sound, and revert if it is not.\n\n"
        "**Nothing more lands until someone with write permission comments `/foureyes resume`.**"
        " Where this is an issue, closing it does the same.\n\n"
        'To have GitHub prevent this, turn on "Require branches to be up to date before merging".'
    )
    return f"Foureyes stopped the line: pull request {pull} did not land as tested", body


def parent_merged_elsewhere(number: int) -> str:
    return (
        f"It is stacked on #{number}, which was merged into another branch than its target."
        " Stack it on something else."
    )


def parent_long_lived(number: int, branch: str) -> str:
    return (
        f"It is stacked on #{number}, whose branch {code(branch)} is long-lived and so is no"
        " stack's parent. It starts once that lands."
    )


def long_lived(obstacle: str, branch: str) -> str:
    start = f"It comes from {code(branch)}, which is long-lived"
    return {
        "method": f"{start} and so lands only as a merge commit. This repository, its rules or"
        " its merge queue do not allow one. Allow that, or merge it by hand.",
        "auto-delete": f"{start}, and GitHub would delete that branch on merging. Protect it from"
        ' deletion, or turn off "Automatically delete head branches".',
        "behind": f"{start}, so the App never pushes to it. It must be tested on the latest"
        " commit of its target: merge that in, or push a new commit if it holds that already.",
    }[obstacle] + " If the branch is not long-lived, list it under `short_lived` in the policy."


def proposed_elsewhere(pull: int, target: str) -> str:
    return (
        f"It must be restacked, which would bring unrelated work into #{pull}, from the same branch"
        f" into {code(target)}. Merge or close that first, or open this from a branch of its own."
    )


def nodes_branch(node: int) -> str:
    return (
        f"Its branch belongs to #{node}, whose work lands only through its own pull request."
        " Close this one, or open it from a branch of your own."
    )


def long_lived_child(number: int, branch: str) -> str:
    """Plain text."""
    return (
        f"Pull request {number} is open from {branch} into this branch, and CI would run the"
        " agent's work with it, which nobody has let it run. Close that pull request."
    )


def _demand(rule: CommitPattern) -> str:
    subject = "message" if rule.subject == "message" else f"{rule.subject}'s address"
    verb = {"starts_with": "start with", "ends_with": "end with", "contains": "contain"}
    how = f"{'not ' * rule.negate}to {verb.get(rule.operator, 'match')}"
    return f"GitHub wants each commit's {subject} {how} {code(rule.pattern)}"


def _line(text: str) -> str:
    return prose(" ".join(text.split()))
