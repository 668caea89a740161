"""Answers to commands and labels that cannot be followed."""

NO_WORK_HERE = "Nothing is being built for this issue. The label `foureyes:build` starts that."
STILL_NOT_STARTED = (
    "The work still cannot start, for the reason given above. An edit to the issue counts once you"
    " remove the label and set it again."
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
        return "There is no work to release yet. Give the command again once there is."
    return f"That released nothing. To release the present head: `/foureyes ci {head}`"


def already_landed(pull: int | None) -> str:
    return f"This has landed with #{pull}. For more work, open a new issue."


def label_ignored(label: str) -> str:
    return (
        f"`{label}` counts only from someone with write permission, so nothing has started."
        " One of them can remove it and set it again."
    )
