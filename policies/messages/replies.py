"""Answers to commands and labels that cannot be followed."""

from policies.messages.markdown import code

HELP = """\
Anyone with write permission can start a line with `/foureyes` and one of these:

| Command | What it does |
|---|---|
| `status` | Says what this waits for, and who can clear that |
| `ask TEXT` | Has an agent answer a question. It changes nothing |
| `review` | Has an agent review this pull request. It approves nothing |
| `modify TEXT` | Tells the coding agent what to do differently |
| `retry`, `abort` | Gives the agent more attempts, or stops it |
| `approve` | Approves a plan |
| `allow` | Allows the new dependency that the coding agent asked for |
| `ci` | Lets CI run an agent's code, without approving it |
| `backport BRANCH`, `revert` | On a merged pull request: opens one that copies it, or undoes it |
| `freeze REASON`, `unfreeze` | From a maintainer: stops all merging, or lets it go on |
| `resume` | Lets merging go on after the App has stopped it |
| `explain REASON`, `accept` | On an exception: gives its cause, and then closes it |

The label `foureyes:build` has an agent work on an issue, and `foureyes:plan` has it plan first. \
On a pull request, `foureyes:merge` asks for its merge, `foureyes:hold` stops that, and \
`foureyes:urgent` puts it first."""
NO_WORK_HERE = "Nothing is being built for this issue. The label `foureyes:build` starts that."
STILL_NOT_STARTED = (
    "The work still cannot start, for the reason given above. An edit to the issue counts once you"
    " remove the label and set it again."
)
NOT_IN_A_REVIEW = (
    "In a review only `/foureyes ask`, `review`, `status` and `help` are followed. Give any other"
    " command in a comment of its own."
)
MODIFY_WHAT = "Say what to change after the command, as in `/foureyes modify keep the old name`."
APPROVE_BY_REVIEW = (
    "A pull request is approved with a review. `/foureyes approve SHA` is for its own author, and"
    " only where the policy says `allow_self_approval: true`."
)


def only_once_landed(name: str) -> str:
    return f"`/foureyes {name}` is for a pull request that has landed. Give it again there."


def approve_which(head: str | None) -> str:
    return f"Name the commit that you approve. The head is now: `/foureyes approve {head}`"


def only_for_nodes(name: str) -> str:
    return (
        f"`/foureyes {name}` is for an agent's work. On a person's pull request, the labels"
        " `foureyes:merge` and `foureyes:hold` say whether it lands."
    )


def nothing_to_release(head: str | None) -> str:
    if head is None:
        return "There is no work for CI to run yet. Give the command again once there is."
    return f"That let CI run nothing. For the latest commit, say `/foureyes ci {head}`"


def already_landed(pull: int | None) -> str:
    return f"This has landed with #{pull}. For more work, open a new issue."


def label_ignored(label: str) -> str:
    return (
        f"`{label}` counts only from someone with write permission, so nothing has started."
        " One of them can remove it and set it again."
    )


def unknown_command(name: str, nearest: str | None) -> str:
    hint = f" Did you mean `/foureyes {nearest}`?" if nearest else ""
    if name in ("urgent", "merge", "hold", "build", "plan"):
        hint = f" Set the label `foureyes:{name}` instead."
    return f"{code(f'/foureyes {name[:40]}')} is not a command.{hint}\n\n{HELP}"
