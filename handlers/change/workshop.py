"""A node's attempts: beginning them, moving them on, and joining what is accepted."""

from collections.abc import Sequence
from functools import cached_property

from handlers.change.attempt import Step, conflicted, move
from handlers.change.case import Case, Node
from handlers.change.draft import Draft, make_draft, unpublished
from handlers.change.progress import Progress, gravest, trouble
from handlers.messages import node as words
from ledger.work import Attempt
from policies.attempts import (
    DEMANDS,
    UNDER_WAY,
    addressees,
    issue_step,
    owner_of,
    spent,
    unanswered,
)
from policies.briefs import Instruction
from policies.paths import Radius


class Workshop:
    def __init__(self, case: Case, node: Node, context: int | None) -> None:
        self.case, self.node = case, node
        self._context = context
        self._number = case.row.number

    @cached_property
    def draft(self) -> Draft:
        return self._join()

    def _join(self) -> Draft:
        """Accepted work that conflicts with what was accepted before it fails here."""
        while (draft := make_draft(self.case, self.node)).clash:
            first, paths = draft.clash
            # The issue's later attempts stand on this one.
            for attempt in self.node.current(first.issue):
                if attempt.id > first.id and attempt.state in (*UNDER_WAY, "accepted"):
                    move(self.case, attempt, "superseded")
            conflicted(self.case, first, paths)
        return draft

    @cached_property
    def radii(self) -> dict[int, Radius]:
        return {task.issue.number: self.node.radius(task) for task in self.node.brief.tasks}

    @property
    def gates_open(self) -> bool:
        """Work that began early, on a contract, is judged only on top of the parent's."""
        parent = self.case.open_parent
        above = parent.row if parent else None
        return above is None or bool(above.pull and above.state == "open")

    @property
    def has_work(self) -> bool:
        return bool(unpublished(self.node)) or any(self._step(i) != "done" for i in self._issues)

    def advance(self) -> Progress | None:
        """None once every issue's work is accepted and joined."""
        while True:
            before = [(attempt.id, attempt.state) for attempt in self.node.attempts]
            self.draft = self._join()
            found = [progress for issue in self._issues if (progress := self._work_on(issue))]
            found = found or self._resolve_conflicts()
            if before == [(attempt.id, attempt.state) for attempt in self.node.attempts]:
                return gravest(found) if found else None

    def send_back(
        self,
        issue: int,
        why: str,
        evidence: str,
        resolves: Sequence[str] = (),
        failed_check: str | None = None,
    ) -> Progress:
        """For a failure that showed only after the issue's work was accepted."""
        node = self.node
        if spent(node.current(issue), node.epoch, node.limits(node.brief.task(issue)).attempts):
            return self._spent(issue, why, evidence)
        self._begin(issue, f"{why}\n\n{evidence}".strip(), resolves, failed_check)
        return Progress("building", words.at_work(issue, "build"))

    def owners(self, paths: Sequence[str]) -> set[int]:
        git, written = self.case.repo.git, dict[int, set[str]]()
        if len(self.radii) == 1 and not paths:
            return set(self.radii)
        for attempt in self.node.current():
            if attempt.state == "accepted" and attempt.commit:
                self.case.repo.need(attempt.start, attempt.commit)
                changes = git.changes(attempt.start, attempt.commit)
                written.setdefault(attempt.issue, set()).update(c.path for c in changes)
        return {issue for path in paths for issue in owner_of(path, self.radii, written)}

    @property
    def _issues(self) -> list[int]:
        return list(dict.fromkeys([*self.radii, self._number]))

    def _demands(self, issue: int) -> tuple[Instruction, ...]:
        given = [i for i in self.node.instructions if i.name in DEMANDS]
        mine = [i for i in given if issue in addressees(i, self.radii, self._number)]
        return unanswered(mine, self.node.current(issue))

    def _step(self, issue: int) -> str:
        node = self.node
        return issue_step(
            node.current(issue),
            node.epoch,
            node.limits(node.brief.task(issue)).attempts,
            required=issue in self.radii,
            demanded=bool(self._demands(issue)),
        )

    def _work_on(self, issue: int) -> Progress | None:
        step = self._step(issue)
        tried = [a for a in self.node.current(issue) if a.state != "superseded"]
        if step == "done":
            return None
        if step == "stopped":
            last = tried[-1]
            return trouble(self.case, last.state, issue, str(last.id), last.why, last.evidence)
        if step == "spent":
            return self._spent(issue, tried[-1].why, tried[-1].evidence)
        if step == "begin":
            if issue not in self.radii and any(self._step(i) != "done" for i in self.radii):
                return None  # Feedback on the whole waits until there is a whole.
            again = tried[-1] if tried and tried[-1].epoch == str(self.node.epoch) else None
            asked = words.demands(self._demands(issue))
            self._begin(issue, again.feedback if again else asked, again.resolves if again else ())
        attempt = self.node.current(issue)[-1]
        worker = Step(self.case, self.node, self.draft, attempt)
        worker.advance(gates_open=self.gates_open)
        parent = self.case.open_parent
        if attempt.state in ("gate1", "verify") and parent and not self.gates_open:
            return Progress("building", words.gates_wait(parent.number))
        return Progress("building", words.at_work(issue, attempt.state, worker.note))

    def _resolve_conflicts(self) -> list[Progress]:
        resolved = {path for attempt in unpublished(self.node) for path in attempt.resolves}
        by_issue: dict[int, list[str]] = {}
        for path in self.draft.conflicts:
            if path not in resolved:
                by_issue.setdefault(max(self.owners([path]), default=self._number), []).append(path)
        return [
            self.send_back(issue, words.BASE_CONFLICT, "\n".join(paths), paths)
            for issue, paths in by_issue.items()
        ]

    def _spent(self, issue: int, why: str, evidence: str) -> Progress:
        limit = self.node.limits(self.node.brief.task(issue)).attempts
        key = f"{issue}:{self.node.epoch}"
        return trouble(self.case, "escalated", issue, key, words.spent(limit, why), evidence)

    def _begin(
        self, issue: int, feedback: str, resolves: Sequence[str], failed_check: str | None = None
    ) -> None:
        case, node, draft = self.case, self.node, self.draft
        attempt = Attempt(
            repo=case.repo.id,
            node=self._number,
            issue=issue,
            epoch=str(node.epoch),
            number=1 + sum(earlier.issue == issue for earlier in node.attempts),
            onto=draft.onto,
            start=draft.tip,
            context=self._context,
            feedback=feedback,
            resolves=list(resolves),
            failed_check=failed_check,
        )
        data = {"epoch": attempt.epoch, "onto": draft.onto, "start": draft.tip}
        data |= {"feedback": feedback, "brief": node.brief.id}
        case.row.state, case.row.epoch, case.row.eligible_at = "building", attempt.epoch, None
        with case.repo.store.write() as db:
            db.add(attempt)
            case.journal(db, "attempt_begun", data, issue=issue, attempt=attempt.number)
            case.record.save(db)
        node.attempts.append(attempt)


def supersede(case: Case, attempts: Sequence[Attempt], epoch: str | None) -> None:
    """Ends what is under way for any other epoch. Its results are then ignored."""
    for attempt in attempts:
        if attempt.state in UNDER_WAY and attempt.epoch != epoch:
            move(case, attempt, "superseded")
