"""The words of backports and reverts."""

from collections.abc import Sequence
from typing import Literal

from policies.messages.markdown import code, listing, plain, prose, some_of
from policies.model.github import Pull
from policies.model.graph import Commit
from policies.model.line import PortRecord
from policies.rules.marker import with_marker
from policies.text.markdown_blocks import fenced

MAX_TITLE_CHARACTERS = 200
GONE = "The commit that landed this can no longer be had from GitHub, so nothing was opened."
CAME_WITH_ANOTHER = (
    "This landed as part of another pull request, and has no commit of its own there. Give the"
    " command on that one."
)

Obstacle = Literal["no-builder", "off-limits", "too-large"]
_OBSTACLES: dict[Obstacle, str] = {
    "no-builder": "The policy names no Builder",
    "off-limits": "It changes paths that no Builder may change",
    "too-large": "It is too large to hand to a Builder",
}


def title(kind: str, pull: Pull) -> str:
    said = plain(pull.title)[:MAX_TITLE_CHARACTERS]
    return f'Revert "{said}"' if kind == "revert" else f"{said} (backport of #{pull.number})"


def description(port: PortRecord) -> str:
    return (
        f"This is the {_what(port)}, which {code(port.by)} asked for. It lands"
        " once it is approved and has the label `foureyes:merge`."
    )


def commit(port: PortRecord, landed: Commit) -> str:
    """A backport keeps what the original said, as `git cherry-pick -x` does."""
    if port.kind == "revert":
        return f"{port.title}\n\nThis reverts commit {landed.sha}."
    said = with_marker(landed.message, False).partition("\n")[2]
    lines = [line for line in said.split("\n") if not line.startswith(_OWN_TRAILERS)]
    parts = (port.title, "\n".join(lines).strip(), f"(cherry picked from commit {landed.sha})")
    return "\n\n".join(filter(None, parts))


_OWN_TRAILERS = ("Approved-by:", "Self-approved-by:", "Requested-by:", "Tested-head:", "Closes #")


def task(port: PortRecord, conflicts: Sequence[str], patch: str) -> str:
    return (
        f"Finish the {port.kind} of pull request {port.original} on the branch {port.target}. All"
        " that git could merge is in place already. The patch below did not apply to"
        f" {', '.join(conflicts)}: make the same change there, fitted to the code as it is on this"
        f" branch, and change nothing else.\n\n{fenced(patch.rstrip(), 'diff')}"
    )


def opened(port: PortRecord) -> str:
    if port.branch is None:
        return f"A Builder is resolving the {_what(port)} in #{port.opened}."
    return f"#{port.opened} is the {_what(port)}. Have it approved, and label it `foureyes:merge`."


def already_open(port: PortRecord) -> str:
    return f"#{port.opened} is the {_what(port)} already. Close that to have a new one."


def conflicts(port: PortRecord, paths: Sequence[str], obstacle: Obstacle | None) -> str:
    is_revert = port.kind == "revert"
    command = "/foureyes revert" if is_revert else f"/foureyes backport {port.target}"
    offer = (
        f"{_OBSTACLES[obstacle]}, so make it by hand."
        if obstacle
        else f"To have a Builder resolve that, comment {code(f'{command} resolve')}. It may change"
        " only this pull request's files, and CI runs its work only once a person lets it."
    )
    return f"The {_what(port)} conflicts in:\n\n{listing(map(code, paths))}\n\n{offer}"


def nothing_to_do(kind: str, target: str) -> str:
    has = "no longer has" if kind == "revert" else "already has"
    return f"{code(target)} {has} this change, so nothing was opened."


def refused(kind: str, target: str, reason: str) -> str:
    why = prose(" ".join(reason.split()))
    return f"GitHub refused the {kind} to {code(target)}: {why} Mend that, and ask again."


def reverts_only_here(landed_on: str, named: str) -> str:
    return (
        f"This landed on {code(landed_on)}, so nothing was opened. To revert it on {code(named)},"
        " give the command on the pull request that landed it there."
    )


def not_landed(branch: str) -> str:
    return (
        f"This was merged into {code(branch)}, and so lands only with that branch. Give the command"
        " on that branch's pull request."
    )


def which_branch(targets: Sequence[str], most: int) -> str:
    known = f"The App lands on {some_of([code(one) for one in targets])}."
    none = "The policy lists none under `branches` yet."
    return (
        f"Name 1 to {most} branches after the command, as in `/foureyes backport stable`."
        f" {known if targets else none}"
    )


def not_a_target(branch: str, exists: bool, nearest: str | None) -> str:
    if exists:
        return f"The App does not land on {code(branch)}. List it under `branches` in the policy."
    hint = f" Did you mean {code(nearest)}?" if nearest else ""
    return f"There is no branch {code(branch[:100])}.{hint}"


def _what(port: PortRecord) -> str:
    where = "on" if port.kind == "revert" else "to"
    return f"{port.kind} of #{port.original} {where} {code(port.target)}"
