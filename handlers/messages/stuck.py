"""Why the App cannot update or merge a pull request, in Markdown."""

from collections.abc import Iterable, Mapping

from handlers.messages.markdown import code, prose

UNCONFIRMED = "It looked ready, but a fresh look at GitHub never agreed. It will be tried again."


def no_method(is_node: bool) -> str:
    if is_node:
        return "An agent's work is always squashed, and this repository does not allow that."
    return "This repository and its rules leave no merge method that can be used."


def push_refused(reason: str) -> str:
    return f"GitHub refused to let the App update this branch: {prose(' '.join(reason.split()))}"


def fork(target: str, reason: str) -> str:
    return (
        f"This fork must be tested on the latest {code(target)}, and GitHub could not update it"
        f" ({prose(reason)}). Its author can update the branch, or push to it."
    )


def merge_refused(reason: str) -> str:
    return f"GitHub refused the merge: {prose(' '.join(reason.split()))}"


def timed_out(waits_for: str, blockers: Iterable[Mapping[str, str]]) -> str:
    what = "an approval" if waits_for == "approval" else "its checks"
    texts = " ".join(blocker["text"] for blocker in blockers)
    return f"It waited too long for {what} at the front of the line, so others go first. {texts}"


def line_stopped(pull: int, head: str, trunk: str, commit: str | None) -> tuple[str, str]:
    body = (
        f"#{pull} was merged, but what landed is not the tree that was tested. Most likely the"
        " default branch moved in the instant before the merge.\n\n"
        f"| | Commit |\n|---|---|\n| Tested | {head} |\n| On top of | {trunk} |\n"
        f"| Landed | {commit} |\n\n"
        f"See the difference with `git diff {head[:12]} {(commit or '')[:12]}`. Check that the"
        " default branch is sound, and revert if it is not.\n\n"
        "**Nothing more lands until someone with write permission closes this issue.**\n\n"
        'To have GitHub prevent this, turn on "Require branches to be up to date before merging".'
    )
    return f"Foureyes stopped the line: pull request {pull} did not land as tested", body
