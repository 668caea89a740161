"""What a node's issues show: one status comment each, and the label of a node that is stopped."""

from collections.abc import Iterator

from policies.issues.briefs import BLOCKED_LABEL, ESCALATED_LABEL
from policies.messages import summary
from policies.model.decision import Effect
from policies.model.github import Issue, Pull
from policies.model.outputs import CloseIssue, Post, SetLabel, comment_key
from policies.model.questions import IssueNumbered
from policies.model.snapshot import Snapshot, lower
from policies.work.orders import Orders
from policies.work.progress import Progress
from policies.work.summary import issue_summaries

STATUS = "status"


def status(
    s: Snapshot, issue: Issue, orders: Orders, progress: Progress | None
) -> Iterator[Effect]:
    change, parent, currency = s.change, orders.stack.open_parent, s.repo.operator.currency
    issues = issue_summaries(s, orders.node) if orders.node else []
    if not (progress and progress.quiet) or comment_key(change.number, STATUS) in s.written:
        work = progress.work if progress else None
        after = parent.shown_as if parent and orders.node else None
        link = s.repo.link(change.number)
        text = summary.status(work, change.pull, after, issues, orders.remarks, currency, link)
        yield Post(change.number, STATUS, text)
    for sub in issues:
        if sub.number != change.number and sub.attempts:
            yield Post(sub.number, STATUS, summary.sub_status(change.number, sub, currency))
    yield from orders.effects
    yield from progress.effects if progress else ()
    yield from _labels(issue, change.state)


def landed_status(s: Snapshot, issue: Issue, pull: Pull) -> Iterator[Effect]:
    for number in (issue.number, *s.change.issues):
        yield Post(number, STATUS, summary.landed(pull.number, pull.base_ref))
    yield from _labels(issue, "landed")
    # GitHub closes them too, but only on the trunk, and while the description still says so.
    if pull.base_ref == s.target:
        others = [s.ask(IssueNumbered(n)) for n in s.change.issues if n != issue.number]
        yield from (
            CloseIssue(one.number) for one in (*others, issue) if one and one.state == "open"
        )


def _labels(issue: Issue, state: str) -> Iterator[SetLabel]:
    for label, wanted in ((BLOCKED_LABEL, "blocked"), (ESCALATED_LABEL, "escalated")):
        if (state == wanted) != (label in lower(issue.labels)):
            yield SetLabel(issue.number, label, state == wanted)
