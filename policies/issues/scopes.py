"""Reading an order's issues into what each Builder may do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from policies.issues.briefs import Brief, FrozenIssue, Order, Task
from policies.issues.text import IssueError, IssueText, parse_issue
from policies.paths.rules import Radius, RadiusError
from policies.runs.context import CONTRACT_LIMIT
from policies.text.excerpts import byte_size

Components = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ReadIssue:
    frozen: FrozenIssue
    said: IssueText
    radius: Radius | None

    def task(self, inherited_radius: tuple[str, ...] = ()) -> Task:
        acceptance = (self.said.acceptance,) if self.said.acceptance else ()
        return Task(
            self.frozen,
            self.said.radius or inherited_radius,
            acceptance,
            self.said.budget,
            self.said.criteria,
            self.said.task,
        )


@dataclass(frozen=True)
class ParsedOrder:
    node: ReadIssue
    sub_issues: tuple[ReadIssue, ...]

    def beyond(self, radius: Radius, paths: Sequence[str]) -> list[str]:
        """A sentence for each pattern of a sub-issue's that reaches outside `radius`."""
        return [
            f"Sub-issue #{sub.frozen.number}: `{pattern}` is outside the blast radius of"
            f" #{self.node.frozen.number}. Narrow the one or widen the other."
            for sub in self.sub_issues
            if sub.radius
            for pattern in sub.radius.beyond(radius, paths)
        ]

    def unmatched(self, paths: Sequence[str]) -> tuple[str, ...]:
        radii = [issue.radius for issue in (self.node, *self.sub_issues) if issue.radius]
        return Radius(tuple(dict.fromkeys(p for r in radii for p in r.patterns))).unmatched(paths)


def read_order(order: Order, repository: str, components: Components) -> ParsedOrder:
    """Raises IssueError, with the mistakes of all the issues."""
    issues: list[ReadIssue] = []
    mistakes: list[str] = []
    for frozen in (order.issue, *order.sub_issues):
        is_sub_issue = frozen.number != order.issue.number
        try:
            issue = read_issue(frozen, repository, components)
        except (IssueError, RadiusError) as error:
            found: Iterable[str] = error.messages
        else:
            issues.append(issue)
            found = () if is_sub_issue else contract_faults(issue.said)
            if is_sub_issue and issues[0].frozen == order.issue:
                found = _misplaced(issue, issues[0])
        prefix = f"Sub-issue #{frozen.number}: " if is_sub_issue else ""
        mistakes += [prefix + message for message in found]
    if mistakes:
        raise IssueError(mistakes)
    return ParsedOrder(issues[0], tuple(issues[1:]))


def read_issue(frozen: FrozenIssue, repository: str, components: Components) -> ReadIssue:
    """Raises IssueError or RadiusError."""
    said = parse_issue(frozen.text, repository)
    return ReadIssue(frozen, said, Radius.parse(said.radius, components) if said.radius else None)


def contract_faults(said: IssueText) -> list[str]:
    size = byte_size(said.contract or "")
    if size <= CONTRACT_LIMIT:
        return []
    return [
        f"Contract: it has {size:,} bytes, and a child can be handed {CONTRACT_LIMIT:,}."
        " Keep what children rely on, and move the rest into the task."
    ]


def direct_brief(order: Order, reading: ParsedOrder) -> Brief:
    """The brief of an order that needs no plan."""
    whole = reading.node.task()
    return Brief(
        id=order.id,
        by=order.by,
        at=order.at,
        whole=whole,
        sub_tasks=tuple(sub.task(whole.radius) for sub in reading.sub_issues),
        stacked_on=reading.node.said.stacked_on,
        contract=reading.node.said.contract,
        target=reading.node.said.target,
    )


def with_radius(reading: ParsedOrder, radius: Radius) -> ParsedOrder:
    said = replace(reading.node.said, radius=radius.patterns)
    return replace(reading, node=replace(reading.node, said=said, radius=radius))


def _misplaced(sub: ReadIssue, node: ReadIssue) -> list[str]:
    if sub.said.target not in (None, node.said.target):
        return ["Target: sub-issues land with their node. Name the branch in the node's own issue."]
    if sub.said.stacked_on in (None, node.frozen.number, node.said.stacked_on):
        return []
    return [
        "Stacked on: sub-issues are built side by side, into one pull request. Remove this"
        " section, or make the issue a node of its own."
    ]
