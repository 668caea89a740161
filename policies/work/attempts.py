"""All of a node's attempts: beginning them, moving them on, and joining what is accepted."""

from collections.abc import Sequence
from typing import Literal, assert_never

from policies.issues.briefs import Instruction
from policies.messages import node as words
from policies.model.graph import Graph, changed_paths
from policies.model.node import Node
from policies.model.records import AttemptRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import BeginAttempts, MoveAttempts, NewAttempt, ShowManifest
from policies.rules.attempts import (
    UNDER_WAY,
    Need,
    addressees,
    issue_step,
    owner_of,
    spent,
    unanswered,
)
from policies.runs.answers import Answer
from policies.work.attempt import advance_attempt, conflicted, moved
from policies.work.combined import CombinedWork, unpublished
from policies.work.progress import Progress, gravest, trouble

Next = BeginAttempts | MoveAttempts | ShowManifest | Progress


def has_work(node: Node) -> bool:
    return bool(unpublished(node)) or any(_need(node, issue) != "done" for issue in _issues(node))


def supersede(s: Snapshot, epoch: str | None) -> MoveAttempts | None:
    """Ends what is under way for any other epoch. Its results are then ignored."""
    old = [a for a in s.attempts if a.state in UNDER_WAY and a.epoch != epoch]
    return MoveAttempts(tuple(moved(s, a, "superseded") for a in old)) if old else None


def advance(s: Snapshot, git: Graph, work: CombinedWork) -> Next | None:
    """None once every issue's work is accepted and joined."""
    if work.clash:
        return _fail_clash(s, work.node, *work.clash)
    found = []
    for issue in _issues(work.node):
        match _work_on(s, git, work, issue):
            case Progress() as progress:
                found.append(progress)
            case BeginAttempts() | MoveAttempts() | ShowManifest() as step:
                return step
    return gravest(found) if found else _resolve_conflicts(s, git, work)


def send_back(
    s: Snapshot,
    work: CombinedWork,
    issue: int,
    why: str,
    evidence: str,
    resolves: Sequence[str] = (),
    failed_check: str | None = None,
) -> BeginAttempts | Progress:
    """For a failure that showed only after the issue's work was accepted."""
    node = work.node
    if spent(node.attempts_of(issue), node.epoch, node.limits(node.brief.task(issue)).attempts):
        return _spent(s, work, issue, why, evidence)
    return _begin(s, work, issue, f"{why}\n\n{evidence}".strip(), resolves, failed_check)


def owners(git: Graph, node: Node, paths: Sequence[str]) -> set[int]:
    if len(node.radii) == 1 and not paths:
        return set(node.radii)
    written: dict[int, set[str]] = {}
    for attempt in node.attempts:
        if attempt.state == "accepted" and attempt.commit:
            changed = changed_paths(git, attempt.start, attempt.commit)
            written.setdefault(attempt.issue, set()).update(changed)
    return {issue for path in paths for issue in owner_of(path, node.radii, written)}


def _issues(node: Node) -> list[int]:
    return list(dict.fromkeys([*node.radii, node.brief.whole.issue.number]))


def _demands(node: Node, issue: int) -> tuple[Instruction, ...]:
    whole = node.brief.whole.issue.number
    its = [one for one in node.demands if issue in addressees(one, node.radii, whole)]
    return unanswered(its, node.attempts_of(issue))


def _only_replied(node: Node, issue: int) -> bool:
    """Then the work stands, and the reviewer's own request for changes is what holds it."""
    last = [attempt for attempt in node.attempts_of(issue) if attempt.state != "superseded"][-1]
    is_for_reviews = {one.name for one in _demands(node, issue)} == {"changes"}
    is_a_repair = last.failed_check or last.resolves
    return last.why == words.ONLY_REPLIED and is_for_reviews and not is_a_repair


def _is_withdrawn(node: Node, issue: int) -> bool:
    """Then the work that was pushed stands, however the attempts to change it went."""
    asked, tried = {one.id for one in _demands(node, issue)}, node.attempts_of(issue)
    is_built = issue not in node.radii or any(attempt.published for attempt in tried)
    is_a_repair = any(
        last.failed_check or last.resolves for last in tried[-1:] if not last.published
    )
    return bool(asked) and asked <= node.withdrawn and is_built and not is_a_repair


def _need(node: Node, issue: int) -> Need:
    need = issue_step(
        node.attempts_of(issue),
        node.epoch,
        node.limits(node.brief.task(issue)).attempts,
        required=issue in node.radii,
        demanded=bool(_demands(node, issue)),
    )
    if need != "advance" and _is_withdrawn(node, issue):
        return "done"
    return "done" if need == "stopped" and _only_replied(node, issue) else need


def _work_on(s: Snapshot, git: Graph, work: CombinedWork, issue: int) -> Next | None:
    node = work.node
    tried = [attempt for attempt in node.attempts_of(issue) if attempt.state != "superseded"]
    match need := _need(node, issue):
        case "done":
            return None
        case "stopped":
            last = tried[-1]
            state: Literal["blocked", "escalated"] = (
                "blocked" if last.state == "blocked" else "escalated"
            )
            return trouble(s, work.stack, state, issue, str(last.id), last.why, last.evidence)
        case "spent":
            return _spent(s, work, issue, tried[-1].why, tried[-1].evidence)
        case "begin":
            if issue not in node.radii and any(_need(node, sub) != "done" for sub in node.radii):
                return None  # Feedback on the whole waits until there is a whole.
            if tried and tried[-1].epoch == str(node.epoch):
                return _begin(s, work, issue, tried[-1].feedback, tried[-1].resolves)
            is_a_part = issue != node.brief.whole.issue.number
            return _begin(s, work, issue, words.demands(_demands(node, issue), is_a_part), ())
        case "advance":
            return _advance(s, git, work, tried[-1])
        case _:
            assert_never(need)


def _advance(s: Snapshot, git: Graph, work: CombinedWork, attempt: AttemptRecord) -> Next:
    found = advance_attempt(s, git, work, attempt)
    if isinstance(found, AttemptRecord):
        return MoveAttempts((found,))
    if not isinstance(found, Answer):
        return found
    if attempt.state != "build" and (parent := work.waits_for_parent):
        return Progress("building", words.gates_wait(parent), waits_for=parent)
    return Progress(
        "building", words.at_work(attempt.issue, attempt.state, found.note), found.wanted
    )


def _fail_clash(
    s: Snapshot, node: Node, first: AttemptRecord, paths: Sequence[str]
) -> MoveAttempts:
    """Accepted work that conflicts with what was accepted before it fails here."""
    # The issue's later attempts stand on this one.
    later = [
        moved(s, attempt, "superseded")
        for attempt in node.attempts_of(first.issue)
        if attempt.id > first.id and attempt.state in (*UNDER_WAY, "accepted")
    ]
    return MoveAttempts((*later, conflicted(s, first, paths)))


def _resolve_conflicts(s: Snapshot, git: Graph, work: CombinedWork) -> Next | None:
    resolved = {path for attempt in unpublished(work.node) for path in attempt.resolves}
    by_issue: dict[int, list[str]] = {}
    for path in work.conflicts:
        if path not in resolved:
            owner = max(owners(git, work.node, [path]), default=s.change.number)
            by_issue.setdefault(owner, []).append(path)
    sent = [
        send_back(s, work, issue, words.BASE_CONFLICT, "\n".join(paths), paths)
        for issue, paths in by_issue.items()
    ]
    if begun := tuple(
        new for one in sent if isinstance(one, BeginAttempts) for new in one.attempts
    ):
        return BeginAttempts(work.node.brief.id, begun)
    return gravest([one for one in sent if isinstance(one, Progress)]) if sent else None


def _spent(s: Snapshot, work: CombinedWork, issue: int, why: str, evidence: str) -> Progress:
    node = work.node
    why = words.spent(node.limits(node.brief.task(issue)).attempts, why)
    return trouble(s, work.stack, "escalated", issue, f"{issue}:{node.epoch}", why, evidence)


def _begin(
    s: Snapshot,
    work: CombinedWork,
    issue: int,
    feedback: str,
    resolves: Sequence[str],
    failed_check: str | None = None,
) -> BeginAttempts:
    attempt = NewAttempt(
        issue=issue,
        number=1 + sum(earlier.issue == issue for earlier in s.attempts),
        epoch=str(work.node.epoch),
        onto=work.onto,
        start=work.tip,
        context=s.contexts[-1].version if s.contexts and work.stack.parent else None,
        feedback=feedback,
        resolves=tuple(resolves),
        failed_check=failed_check,
    )
    return BeginAttempts(work.node.brief.id, (attempt,))
