"""Review threads as a Builder gets them, the replies to them, and advice that people ask for."""

from collections.abc import Sequence

from policies.messages.markdown import block, code, details, fit, listing, prose, quoted
from policies.messages.prompt_parts import fenced
from policies.model.github import ReviewComment
from policies.runs.verdicts import LineComment
from policies.text.visible import visible_text

LINES_ABOVE = 3
MAX_CODE_LINES = 60
MAX_DIFF_BYTES = 40_000

ASK_WHAT = "Write the question after the command, as in `/foureyes ask why is this cached?`"
NO_AGENT = "The policy names no agent that could do this. An admin can add `verifier` and an image."
NOTHING_TO_REVIEW = "There is no open pull request here to review."
NO_SUCH_COMMIT = (
    "That is no commit of this pull request. `/foureyes review` alone reviews the last."
)
TOO_LARGE = "This change is too large for an agent to read whole, so it was not reviewed."


def thread(first: ReviewComment, said: Sequence[ReviewComment], *, is_hidden: bool) -> str:
    """Plain text, for a Builder."""
    start, end = first.first_line or first.line, first.line
    lines = "" if end is None else f":{end}" if start == end else f":{start}-{end}"
    parts = [f"Thread {first.id}, on {first.path}{lines}"]
    if (hunk := first.hunk.split("\n")[1:]) and end and not is_hidden:
        wanted, shown = LINES_ABOVE + abs(end - (start or end)) + 1, 0
        while shown < min(len(hunk), MAX_CODE_LINES) and wanted:
            shown += 1
            wanted -= not hunk[-shown].startswith("-")
        parts.append(fenced("\n".join(hunk[-shown:])))
    return "\n".join([*parts, *(visible_text(one.body) for one in said)])


def reply(said: str | None, commit: str | None, *, file_changed: bool) -> str:
    if commit is None:
        fact = "Nothing was changed."
    else:
        fact = f"This file {'changed' if file_changed else 'did not change'} in {commit}."
    words = (
        f"The coding agent says:\n\n{quoted(said)}" if said else "The agent gave no answer here."
    )
    return f"{words}\n\n{fact} Resolve this conversation if that settles it."


def changed_since(reviewer: str, seen: str, link: str | None, diff: str) -> str:
    what = f"[What changed since {seen[:7]}]({link})" if link else f"What changed since {seen[:7]}"
    left_out = "" if link else " Its base has moved since, and that is left out."
    return (
        f"@{reviewer}, the agent has pushed its answer. {what}, which you saw, is below."
        f"{left_out}\n\n{details('The difference', fit(block(diff, 'diff'), MAX_DIFF_BYTES))}"
    )


def answer(asker: str, text: str, commit: str) -> str:
    return (
        f"@{asker}, an agent that can change nothing read {commit[:7]}, and says:\n\n{quoted(text)}"
    )


def review(asker: str, text: str, commit: str, unplaced: Sequence[LineComment]) -> str:
    more = listing((f"{code(f'{c.path}:{c.line}')}: {prose(c.text)}" for c in unplaced), 50)
    parts = (
        f"**An agent's review of {commit[:7]}**, which {code(asker)} asked for. It is advice, and"
        " approves nothing.",
        quoted(text),
        more,
    )
    return fit("\n\n".join(filter(None, parts)), 60_000)


def on_a_line(text: str) -> str:
    return f"An agent says:\n\n{quoted(text)}"


def landed_first(asker: str, command: str) -> str:
    return (
        f"@{asker}, this landed before the agent had finished your `/foureyes {command}`, so no"
        " answer will come."
    )


def no_advice(command: str, cause: str) -> str:
    return f"There is no answer. {prose(cause)} Say `/foureyes {command}` again to try once more."
