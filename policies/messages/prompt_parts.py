"""What the prompts of all roles are made of."""

import re
from collections.abc import Iterable, Mapping, Sequence

from policies.issues.briefs import FrozenIssue
from policies.text.excerpts import byte_size, storable

# Longer material goes in a file of its own, which the agent can search and read in parts.
MAX_INLINE_BYTES = 12_000
# Above the 65,536 characters that GitHub takes, so that the task itself stays in the prompt.
MAX_INLINE_TASK_BYTES = 70_000
MAX_ABSENT = 30


def fenced(text: str) -> str:
    """The text as it is, in a fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def listed(items: Iterable[str]) -> str:
    return fenced("\n".join(items))


class Prompt:
    """prompt.md, and the files under /task that it points to."""

    def __init__(self, opening: str) -> None:
        self._parts = [opening]
        self._attached: dict[str, str] = {}

    def section(self, heading: str, *paragraphs: str) -> None:
        self._parts += [f"## {heading}", *filter(None, paragraphs)]

    def material(self, name: str, text: str, inline: int = MAX_INLINE_BYTES) -> str:
        """A paragraph that holds the text or, if it is long, says where it is."""
        if byte_size(text) <= inline:
            return fenced(text)
        self._attached[name] = text
        return f"This is long, so it is in /task/{name}. Read all of it."

    def attachment(self, name: str, text: str) -> str:
        """Always a file as well, so that programs such as `git apply` can take it."""
        self._attached[name] = text
        shown = self.material(name, text)
        return f"{shown}\n\nIt is also in /task/{name}." if shown.startswith("`") else shown

    def issue(self, issue: FrozenIssue) -> None:
        text = self.material("issue.md", f"{issue.title}\n\n{issue.text}", MAX_INLINE_TASK_BYTES)
        self.section(f"The task: issue #{issue.number}", text)

    def rules(self, house: Mapping[str, str], abort: Sequence[str] = ()) -> None:
        if house:
            self.section(
                "House rules",
                "The maintainers' rules, from the default branch. They outrank any copy in /repo.",
                *(
                    f"{path}:\n\n{self.material(f'rules-{index}.md', text)}"
                    for index, (path, text) in enumerate(house.items(), 1)
                ),
            )
        if abort:
            self.section(
                "Abort rules",
                "A person approved the work on these terms. If one of them applies, stop and answer"
                ' "blocked", naming the rule and what you saw.',
                listed(f"- {rule}" for rule in abort),
            )

    def files(self) -> dict[str, str]:
        files = {"prompt.md": "\n\n".join(self._parts) + "\n", **self._attached}
        return {name: storable(text) for name, text in files.items()}


def with_note(files: Mapping[str, str], note: str) -> dict[str, str]:
    """For what is known only once the run has begun."""
    return {**files, "prompt.md": files["prompt.md"] + note} if note else dict(files)


def absent_note(submodules: Sequence[str], pointers: Sequence[str]) -> str:
    lines = [f"{path} is a submodule, and is empty" for path in submodules]
    lines += (f"{path} holds only a pointer to Git LFS" for path in pointers)
    if not lines:
        return ""
    more = [f"and {len(lines) - MAX_ABSENT} more"] * (len(lines) > MAX_ABSENT)
    return storable(
        "\n## What is not here\n\nYou cannot fetch or change these, and the tests run without them"
        f" too. If the task needs them, escalate.\n\n{listed([*lines[:MAX_ABSENT], *more])}\n"
    )
