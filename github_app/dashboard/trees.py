"""Stacks as rows, each with the lines that join it to its parent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from github_app.dashboard.open_changes import OpenChange

# Deeper rows are not indented further. They name their parent instead.
MAX_GUIDES = 6

Guide = Literal["through", "blank", "fork", "last"]


@dataclass(frozen=True)
class TreeRow:
    change: OpenChange
    root: int
    guides: tuple[Guide, ...]
    has_children: bool

    @property
    def is_deep(self) -> bool:
        return len(self.guides) == MAX_GUIDES


def tree_rows(changes: Sequence[OpenChange]) -> list[TreeRow]:
    """Newest stack first. Changes that are stacked on each other in a circle are shown too."""
    oldest_first = sorted(changes, key=lambda change: change.number)
    numbers = {change.number for change in changes}
    children: dict[int | None, list[OpenChange]] = defaultdict(list)
    for change in oldest_first:
        children[change.parent if change.parent in numbers else None].append(change)
    rows: dict[int, TreeRow] = {}
    for root in [*reversed(children[None]), *oldest_first]:
        ahead: list[tuple[OpenChange, tuple[Guide, ...]]] = [(root, ())]
        while ahead and ahead[-1][0].number not in rows:
            change, guides = ahead.pop()
            below = [c for c in children[change.number] if c is not root and c.number not in rows]
            rows[change.number] = TreeRow(change, root.number, guides, bool(below))
            kept: list[Guide] = ["through" if g in ("fork", "through") else "blank" for g in guides]
            for child in reversed(below):
                joint: Guide = "last" if child is below[-1] else "fork"
                ahead.append((child, (*kept[: MAX_GUIDES - 1], joint)))
    return list(rows.values())
