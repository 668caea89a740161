"""What an issue or a pull request's description asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from policies.config.budget import UNSAID, Budget
from policies.issues.acceptance import MAX_CRITERIA, read_acceptance, read_criteria
from policies.issues.radius import is_a_remark, read_radius
from policies.issues.sections import (
    ACCEPTANCE,
    BUDGET,
    CONTRACT,
    RADIUS,
    STACKED,
    TARGET,
    TASK,
    VERBATIM,
    IssueSection,
    TextLine,
    lists_criteria,
    split_sections,
)
from policies.issues.values import read_budget, read_parent, read_target
from policies.text.markdown_blocks import blocks, fenced
from policies.text.quantities import show_bytes
from policies.text.visible import visible_text

__all__ = [
    "IssueError",
    "IssueText",
    "declared_radius",
    "parse_issue",
    "render_issue",
    "visible_text",
]

MAX_BODY_CHARACTERS = 65_536  # GitHub's own limit
MAX_MESSAGES = 20


@dataclass(frozen=True)
class IssueText:
    task: str
    radius: tuple[str, ...] | None = None  # as typed; Radius.parse resolves components
    stacked_on: int | None = None
    acceptance: str | None = None
    contract: str | None = None
    budget: Budget = UNSAID
    target: str | None = None
    criteria: tuple[str, ...] = ()


class IssueError(ValueError):
    """Each message is a sentence that quotes the author, so show it through `prose`."""

    def __init__(self, messages: Iterable[str]) -> None:
        self.messages = tuple(dict.fromkeys(messages))[:MAX_MESSAGES]
        super().__init__(self.messages)

    def __str__(self) -> str:
        return "\n".join(self.messages)


def parse_issue(text: str | None, repo_full_name: str) -> IssueText:
    """Raises IssueError, with every mistake."""
    sections = _sections(text)
    mistakes = _heading_mistakes(sections, (RADIUS, STACKED, ACCEPTANCE, CONTRACT, BUDGET))
    task: list[str] = []
    radius = parent = acceptance = contract = None
    targets: list[str] = []
    criteria: list[str] = []
    budget = UNSAID
    for section in sections:
        rest: list[TextLine] = []
        faults: list[str] = []
        if section.name and section.empty:
            continue
        if section.name == RADIUS:
            radius, rest, faults = read_radius(section.lines)
        elif section.name == STACKED:
            parent, rest, faults = read_parent(section.lines, repo_full_name)
        elif section.name == ACCEPTANCE:
            said = read_acceptance(section.lines)
            acceptance, rest = said.command, list(said.rest)
            criteria += said.criteria
        elif section.name == BUDGET:
            budget, rest, faults = read_budget(section.lines)
        elif section.name == TARGET:
            named, rest = read_target(section.lines)
            targets += named
        elif section.name == CONTRACT:
            contract = _unwrapped(_text(section.lines))
        elif section.name == TASK:
            task.append(_unwrapped(_text(section.lines)))
        else:
            rest = section.lines
            criteria += read_criteria(rest[1:]) if lists_criteria(section) else ()
        task.append(_text(rest))
        mistakes += [f"{section.name}: {fault}" for fault in faults]
    if len(set(targets)) > 1:
        mistakes.append(f"{TARGET}: names more than one branch. Name one, and backport the rest.")
    if len(criteria) > MAX_CRITERIA:
        mistakes.append(f"{ACCEPTANCE}: has more than {MAX_CRITERIA} criteria. Split the issue.")
    if mistakes:
        raise IssueError(mistakes)
    target = next(iter(targets), None)
    whole = "\n\n".join(filter(None, task))
    return IssueText(
        whole, radius or None, parent, acceptance, contract, budget, target, tuple(criteria)
    )


def declared_radius(pull_body: str | None) -> tuple[str, ...] | None:
    """The radius in a pull request's description, if it has one. Raises IssueError."""
    sections = _sections(pull_body)
    mistakes = _heading_mistakes(sections, (RADIUS,))
    radius: tuple[str, ...] = ()
    for section in sections:
        if section.name == RADIUS and not section.empty:
            radius, _, faults = read_radius(section.lines)
            if is_a_remark(section.lines, radius):
                radius, faults = (), []
            mistakes += [f"{RADIUS}: {fault}" for fault in faults]
    if mistakes:
        raise IssueError(mistakes)
    return radius or None


def render_issue(
    task: str,
    radius: Sequence[str] | None = None,
    stacked_on: int | None = None,
    acceptance: str | None = None,
    contract: str | None = None,
    budget: Budget = UNSAID,
    target: str | None = None,
) -> str:
    """A body that `parse_issue` reads back. Each value is code, so it is inert and adds nothing.

    Raises IssueError if the radius would be read back as any other.
    """
    limits = [
        f"{name}: {show_bytes(value) if name in ('memory', 'disk', 'output') else _plain(value)}"
        for name, value in budget.model_dump(exclude_none=True).items()
    ]
    paths = "\n".join(f"- `` {path} ``" if "`" in path else f"- `{path}`" for path in radius or ())
    sections = {
        TASK: task and fenced(task, VERBATIM),
        RADIUS: paths,
        STACKED: stacked_on and f"#{stacked_on}",
        TARGET: target and fenced(target, "text"),
        ACCEPTANCE: acceptance and fenced(acceptance, "sh"),
        CONTRACT: contract and fenced(contract, VERBATIM),
        BUDGET: "\n".join(f"- {limit}" for limit in limits),
    }
    body = "\n\n".join(f"### {name}\n\n{value}" for name, value in sections.items() if value)
    if (declared_radius(body) or ()) != tuple(dict.fromkeys(radius or ())):
        raise IssueError([f"{RADIUS}: each entry must be one path, on one line."])
    return body + "\n"


def _plain(number: float) -> str:
    # Never three decimals, which would read as a thousands separator.
    return str(int(number)) if number == int(number) else f"{number:.12f}".rstrip("0") + "000"


def _sections(text: str | None) -> list[IssueSection]:
    if len(text or "") > MAX_BODY_CHARACTERS:
        raise IssueError([f"The text is longer than {MAX_BODY_CHARACTERS:,} characters."])
    return split_sections(visible_text(text))


def _heading_mistakes(sections: list[IssueSection], names: Sequence[str]) -> list[str]:
    filled = [section.name for section in sections if not section.empty]
    twice = [f"There is more than one {n} section; keep one." for n in names if filled.count(n) > 1]
    return twice + [
        f"`{section.lines[0].source.strip()}` is not a section. Did you mean `{section.meant}`?"
        for section in sections
        if section.meant in names and section.meant not in filled
    ]


def _text(lines: Sequence[TextLine]) -> str:
    return "\n".join(line.source for line in lines).strip("\n").rstrip()


def _unwrapped(text: str) -> str:
    found = blocks(text)
    if len(found) == 1 and found[0].token.info == VERBATIM:
        return found[0].token.content.removesuffix("\n")
    return text
