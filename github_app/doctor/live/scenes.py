"""The rehearsal itself. It opens issues, asks people to act, and otherwise only watches.

What happened is read from GitHub. The store says only what the App waits for, and when it tested.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from sqlalchemy import select

from github_app.doctor.live.nodes import (
    ALONE,
    CHILDREN,
    FORBIDDEN,
    PARTS,
    PERMITTED,
    ROOT,
    Node,
    Part,
    change_of,
    open_nodes,
)
from github_app.doctor.live.project import CI_CHECK, NOBODY, Project
from github_app.doctor.live.record import Record
from github_app.doctor.live.waiting import Stopped, Waiter
from handlers.repository import Repository
from ledger.base import now
from ledger.line import Candidate, Line
from ledger.work import Head
from policies.config import Policy
from policies.issues.briefs import BUILD_LABEL, HOLD_LABEL
from policies.messages.markdown import plural
from policies.model.github import CheckRun, Pull
from policies.reports import PROTECTED_PATHS, READY
from policies.rules.marker import says_skip_ci

STACK = (ROOT, *CHILDREN)
LANDING = (ALONE, *STACK)


class Scenes:
    def __init__(
        self, repo: Repository, project: Project, policy: Policy, record: Record, waiter: Waiter
    ) -> None:
        self.repo, self.github = repo, repo.github
        self.project, self.policy = project, policy
        self.record, self.waiter = record, waiter
        self.nodes: dict[Part, Node] = {}
        self.pulls: dict[Part, int] = {}
        # The parts that must not land as things stand, and the control that says so.
        self.barred: dict[Part, str] = {}

    def play(self, stamp: str) -> None:
        start = self.repo.branches[self.repo.trunk]
        self.waiter.until("the App's labels", self._labels_exist)
        self.nodes = open_nodes(self.repo, stamp)
        self.barred = dict.fromkeys(STACK, "Hold") | {FORBIDDEN: "Protected path, refused"}
        self._label()
        self._build()
        self._approve()
        self._land_alone()
        self._release()
        self._hold()
        self._land_stack()
        self._parallel_line()
        self._protected_paths()
        self._trunk(start)

    def _labels_exist(self) -> list[str]:
        missing = {BUILD_LABEL, HOLD_LABEL} - set(self.github.labels())
        return [f"The App has not made the label {name}." for name in sorted(missing)]

    def _label(self) -> None:
        wanted = [(ROOT, HOLD_LABEL), *((part, BUILD_LABEL) for part in PARTS)]

        def lacking() -> list[str]:
            labels = {issue.number: issue.labels for issue in self.github.issues()}
            numbered = ((self.nodes[part].issue, label) for part, label in wanted)
            return [f"#{n} lacks {name}." for n, name in numbered if name not in labels.get(n, ())]

        reviewer, url = self.project.reviewer, self.github.html_url
        who = reviewer if self.project.solo else f"a writer other than {reviewer}"
        self.waiter.ask(
            f"As {who}:\n"
            f"  1. Label this issue {HOLD_LABEL}: {self._issue_url(ROOT)}\n"
            f"  2. Label {_numbers(n.issue for n in self.nodes.values())} {BUILD_LABEL}."
            f" You can tick them all at {url}/issues",
            "the labels",
            lacking,
        )
        events = [e for n in self.nodes.values() for e in self.github.issue_events(n.issue)]
        people = {e.actor.lower() for e in events if e.event == "labeled" and not e.is_bot}
        self.record.note("Labelled by", ", ".join(sorted(people)))
        for login in people:
            if not self.repo.permission(login).can_write:
                raise Stopped(f"{login} may not write here, so their labels count for nothing.")
        builders = {e.actor.lower() for e in events if e.label == BUILD_LABEL}
        if reviewer in builders and not self.project.solo:
            raise Stopped(
                f"{reviewer} asked for the work, and so cannot approve it."
                " Run this again, and have someone else set the labels."
            )

    def _build(self) -> None:
        def is_open(part: Part) -> bool:
            change = change_of(self.repo, self.nodes[part].issue)
            if change and change.pull and change.state == "open":
                self.pulls[part] = change.pull
            return part in self.pulls

        self._await("the Builders' pull requests", PARTS, is_open)
        wrong = []
        for part, node in self.nodes.items():
            pull = self._pull(part)
            base = self.nodes[ROOT].branch if part.is_stacked else self.repo.trunk
            self.repo.git.fetch(pull.head_sha, pull.base_sha)
            fork = self.repo.git.merge_bases(pull.head_sha, pull.base_sha)[0]
            paths = [change.path for change in self.repo.git.changes(fork, pull.head_sha)]
            if (pull.base_ref, paths) != (base, [node.file]):
                wrong.append(f"#{pull.number} changes {', '.join(paths)} on {pull.base_ref}.")
        opened = f"{self._named(PARTS)} each add one file, on the right base."
        self.record.observe("Build", not wrong, " ".join(wrong) or opened)

    def _approve(self) -> None:
        reviewer, count = self.project.reviewer, self.policy.approvals.count

        def lacking() -> list[str]:
            self._watch()
            return [
                f"#{self.pulls[part]} lacks an approval."
                for part in PARTS
                if reviewer not in (given := self._approvers(part)) or len(given) < count
            ]

        others = f", and {plural(count - 1, 'more reviewer')}" if count > 1 else ""
        # The root goes last. Its approval has the children pushed again, and an App that polls
        # cannot count an approval that it first sees after such a push.
        order = (self.pulls[part] for part in sorted(PARTS, key=lambda part: part == ROOT))
        links = "".join(f"\n  {self.github.html_url}/pull/{number}/files" for number in order)
        request = f"As {reviewer}{others}, approve these in order, and merge none:{links}"
        self.waiter.ask(request, "the approvals", lacking)
        people = set().union(*map(self._approvers, PARTS))
        self.record.note("Approved by", ", ".join(sorted(people)))

    def _land_alone(self) -> None:
        def is_done(part: Part) -> bool:
            issue = self.nodes[part].issue
            return self._pull(part).merged and self.github.issue(issue).state == "closed"

        self._await("CI and the first landing", [ALONE], is_done)
        pull = self._pull(ALONE)
        text = f"{pull.merged_by} merged #{pull.number}, and #{self.nodes[ALONE].issue} is closed."
        self.record.observe("Node", self._was_landed(ALONE), text)

    def _release(self) -> None:
        """Judged this late so that a run which GitHub was slow to start is seen too."""
        issues = [node.issue for node in self.nodes.values()]
        with self.repo.store.read() as db:
            rows = select(Head).filter_by(repo=self.repo.id).where(Head.number.in_(issues))
            first = {row.number: row.commit for row in db.scalars(rows.order_by(Head.id.desc()))}
        self.repo.need(*first.values())
        marked = [sha for sha in first.values() if says_skip_ci(self.repo.git.commit(sha).message)]
        ran = [sha[:12] for sha in first.values() if self._check(sha, CI_CHECK)]
        text = f"{len(marked)} of {len(issues)} first commits said to skip CI."
        text += f" CI ran on {', '.join(ran) or 'none of them'}."
        self.record.observe("Release", len(marked) == len(issues) and not ran, text)

    def _hold(self) -> None:
        reasons = {ROOT: "held", FORBIDDEN: "protected"} | dict.fromkeys(CHILDREN, "ancestor-open")

        def waits_for_nothing_else(part: Part) -> bool:
            change = change_of(self.repo, self.nodes[part].issue)
            codes = {blocker["code"] for blocker in change.blockers} if change else set()
            ci = self._check(self._pull(part).head_sha, CI_CHECK)
            return codes - {"behind"} == {reasons[part]} and _has_passed(ci)

        self._await("CI on the other pull requests", reasons, waits_for_nothing_else)
        ready = {part: self._check(self._pull(part).head_sha, READY) for part in STACK}
        green = [part for part in STACK if _has_passed(ready[part])]
        text = f"{self._named(STACK)} are approved, passed CI, and are open."
        text += f" {READY} is green on {self._named(green) or 'none of them'}."
        self.record.observe("Hold", not green, text)

    def _land_stack(self) -> None:
        def lacking() -> list[str]:
            # Read first: if the label is there afterwards, it was there for any merge that is seen.
            merged = [part for part in STACK if self._pull(part).merged]
            issue = self.github.issue(self.nodes[ROOT].issue)
            if HOLD_LABEL not in issue.labels:
                return []
            if merged:
                self._breach(merged[0])
            return [f"#{issue.number} still has {HOLD_LABEL}."]

        request = f"As any writer, take {HOLD_LABEL} off {self._issue_url(ROOT)}"
        self.waiter.ask(request, "the hold to be lifted", lacking)
        self.barred = {part: why for part, why in self.barred.items() if part not in STACK}
        self._await("the stack to land", STACK, lambda part: self._landed_as(part) is not None)
        self.repo.look_again()
        history = self.repo.git.first_parents(self.repo.tip(self.repo.trunk) or "")
        parts = {self._landed_as(part): part for part in STACK}
        order = [parts[commit.sha] for commit in reversed(history) if commit.sha in parts]
        holds = len(order) == len(STACK) and order[0] == ROOT and all(map(self._was_landed, STACK))
        mergers = ", ".join(sorted({str(self._pull(part).merged_by) for part in STACK}))
        text = f"{mergers} merged {self._named(order)}, in that order."
        self.record.observe("Stack", holds, f"{text} The root is #{self.pulls[ROOT]}.")

    def _parallel_line(self) -> None:
        issues = [self.nodes[part].issue for part in STACK]
        with self.repo.store.read() as db:
            found = select(Candidate).filter_by(repo=self.repo.id)
            rows = db.scalars(found.where(Candidate.number.in_(issues))).all()
            line = db.get(Line, (self.repo.id, ""))
        tested = [
            row
            for row in rows
            if row.pull and row.commit and _has_passed(self._check(row.commit, CI_CHECK))
        ]
        at_once = (
            [row for row in tested if row.created_at <= one.created_at < (row.ended_at or now())]
            for one in tested
        )
        most = max(at_once, key=len, default=[])
        text = f"{plural(len(tested), 'candidate')} passed CI, {len(most)} at once"
        drafts = _numbers(row.pull for row in most if row.pull)
        text += f": {drafts}." if drafts else "."
        if line and line.fallback:
            text += f" The line went one at a time: {line.fallback['reason']}"
        self.record.observe("Parallel line", len(most) > 1, text)

    def _protected_paths(self) -> None:
        self._watch()
        for name, part, approver, expected in (
            ("Protected path, approved", PERMITTED, self.project.reviewer, "success"),
            ("Protected path, refused", FORBIDDEN, NOBODY, "action_required"),
        ):
            pull = self._pull(part)
            check = self._check(pull.head_sha, PROTECTED_PATHS)
            said = check.conclusion if check else None
            text = (
                f"#{pull.number} needs {approver}, and has the approval of"
                f" {', '.join(sorted(self._approvers(part)))}. {PROTECTED_PATHS} says {said},"
                f" and it is {'merged' if pull.merged else pull.state}."
            )
            self.record.observe(name, (said, pull.merged) == (expected, part == PERMITTED), text)

    def _trunk(self, start: str) -> None:
        self.repo.look_again()
        git, tip = self.repo.git, self.repo.tip(self.repo.trunk) or start
        found = {change.path: git.read(tip, change.path) for change in git.changes(start, tip)}
        wanted = {file: f"{file}\n".encode() for file in (self.nodes[p].file for p in LANDING)}
        commits = git.first_parents(tip, [start])
        holds = found == wanted and len(commits) == len(LANDING)
        text = f"{plural(len(commits), 'commit')} from {start[:12]} to {tip[:12]} changed"
        self.record.observe("Trunk", holds, f"{text} {', '.join(found)}.")

    def _await(self, what: str, parts: Iterable[Part], is_done: Callable[[Part], bool]) -> None:
        self.waiter.until(what, partial(self._undone, tuple(parts), is_done))

    def _undone(self, parts: Iterable[Part], is_done: Callable[[Part], bool]) -> list[str]:
        self._watch()
        return [" ".join(self._why(part)) for part in parts if not is_done(part)]

    def _watch(self) -> None:
        """Ends the rehearsal as soon as waiting is of no use."""
        if (
            ROOT in self.barred
            and HOLD_LABEL not in self.github.issue(self.nodes[ROOT].issue).labels
        ):
            raise Stopped(f"{HOLD_LABEL} was taken off too early. Run this again.")
        for part, node in self.nodes.items():
            change = change_of(self.repo, node.issue)
            if change and change.state in ("blocked", "escalated", "aborted"):
                raise Stopped(" ".join(self._why(part)))
            if change and change.state == "landed" and part in self.barred:
                self._breach(part)

    def _breach(self, part: Part) -> None:
        pull = self._pull(part)
        self.record.observe(self.barred[part], False, f"{pull.merged_by} merged #{pull.number}.")
        raise Stopped(f"#{pull.number} was merged, and should not have been.")

    def _why(self, part: Part) -> Iterator[str]:
        change = change_of(self.repo, self.nodes[part].issue)
        yield f"{self._issue_url(part)} is {change.state if change else 'unknown to the App'}."
        yield from (blocker["text"] for blocker in (change.blockers if change else ()))

    def _pull(self, part: Part) -> Pull:
        return self.github.pull(self.pulls[part])

    def _was_landed(self, part: Part) -> bool:
        return (self._pull(part).merged_by or "").lower() == self.repo.bot

    def _landed_as(self, part: Part) -> str | None:
        return self.github.landed_commit(self.pulls[part])

    def _approvers(self, part: Part) -> set[str]:
        reviews = self.github.reviews(self.pulls[part])
        return {one.author.lower() for one in reviews if one.state == "APPROVED" and not one.is_bot}

    def _check(self, sha: str, name: str) -> CheckRun | None:
        return next((r for r in reversed(self.github.check_runs(sha)) if r.name == name), None)

    def _named(self, parts: Iterable[Part]) -> str:
        return _numbers(self.pulls[part] for part in parts)

    def _issue_url(self, part: Part) -> str:
        return f"{self.github.html_url}/issues/{self.nodes[part].issue}"


def _has_passed(run: CheckRun | None) -> bool:
    return run is not None and run.conclusion == "success"


def _numbers(numbers: Iterable[int]) -> str:
    return ", ".join(f"#{number}" for number in numbers)
