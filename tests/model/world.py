"""`decide` at work on the model, with no server: passes, runs that end, and the line."""

from collections import defaultdict
from dataclasses import replace

from policies.decide import decide
from policies.issues.briefs import BUILD_LABEL, MERGE_LABEL
from policies.line.results import names_of
from policies.model.line import CandidateRecord
from policies.model.outputs import Post, PublishCheck, RequestReviews, Respond
from policies.model.questions import Plans
from policies.model.records import ACTIVE, IDLE, LandingRecord
from policies.rules.requirements import Requirement
from policies.runs.requests import RunResult
from tests.model import apply
from tests.model.hub import BOT, TRUNK, Hub
from tests.model.read import snapshot

MAX_ROUNDS = 50


class World(Hub):
    def __init__(self):
        super().__init__()
        self.changes, self.requests, self.line, self.other_ci = {}, {}, IDLE, set()
        self.heads, self.landings = defaultdict(list), defaultdict(list)
        self.attempts, self.runs, self.contexts = (defaultdict(list) for _ in range(3))
        self.written, self.plans = defaultdict(dict), defaultdict(lambda: Plans(None, None, (), ()))
        self.candidates, self.ports, self.freeze = [], [], None
        # By the type of a step, what GitHub answers in place of taking it.
        self.refusals = {}
        # Each step that was taken, and each change that was stored anew.
        self.steps, self.moved = [], set()

    def decide(self, number):
        """The next decision, of which nothing is applied."""
        return decide(snapshot(self, number), self.git)

    def look(self, number):
        """One pass of the change's job. Gives the decision in which it came to rest."""
        taken = []
        for _ in range(MAX_ROUNDS):
            decision = decide(snapshot(self, number, taken), self.git)
            if decision.step:
                taken.append((decision.step, apply.take(self, decision)))
            elif not apply.start_runs(self, number, decision.runs):
                apply.finish(self, number, decision)
                return Outcome(decision)
        raise AssertionError(f"#{number} does not come to rest: {decision.step}")

    def propose(self, edits=None, branch=None, into=TRUNK, by="author", start=None, **more):
        """A person's pull request, which the App has seen."""
        branch = branch or f"topic-{next(self.ids)}"
        self.commit(branch, edits or {f"src/{branch}.py": branch}, by, start or into)
        number = self.open_pull(branch, into, by, **more)
        self.look(number)
        return number

    def ready(self, *edits, **more):
        """One that is labelled, approved and green."""
        number = self.propose(*edits, **more)
        self.label(number, MERGE_LABEL)
        self.review(number)
        self.report(number)
        self.look(number)
        return number

    def amend(self, number, edits, by="author", **more):
        return self.commit(self.pulls[number].head_ref, edits, by, **more)

    def to_front(self, number):
        self.line = replace(self.line, state="testing", front=number, since=self.now)
        return self.look(number)

    def candidate(self, number, conclusion="success", checks=("ci",)):
        """One of the change on its target's tip, whose checks have ended so. Gives its commit."""
        change = self.changes[number]
        tip = self.branches[change.lands_on or TRUNK]
        tree = self.git.restack(change.head, change.base, tip).tree
        commit = self.git.make_commit(tree, [tip], f"Candidate {next(self.ids)}")
        for name in checks:
            self.report_on(commit, conclusion, name)
        state = "passed" if conclusion == "success" else "failed"
        required = [Requirement(name, is_githubs=by) for name in checks for by in (False, True)]
        self.candidates.append(
            CandidateRecord(
                id=next(self.ids), number=number, tree=tree, commit=commit, pull=99, state=state,
                is_scout=False,
                required=names_of(required),
                checks=dict.fromkeys(checks, state),
            )
        )  # fmt: skip
        return commit

    def land(self, number):
        """As the line does: a last decision, then the merge. Gives how it merged, if it did."""
        merge = self.decide(number).merge
        if merge:
            pull = self.changes[number].pull
            self.landing(pull, "verified")
            assert self.merge(pull, BOT, merge.method)
            self.line = IDLE
            self.look(number)
        return merge

    def landing(self, pull, state, ticket=None, reason=""):
        ended = {"ticket": ticket, "reason": reason, "ended_at": self.now}
        self.landings[pull].append(LandingRecord(state=state, head=self.head(pull), **ended))
        self.wait(seconds=5)

    def order(self, radius="src/", more="", label=BUILD_LABEL, by="author"):
        number = self.open_issue(f"Do it.\n\n### Blast radius\n\n{radius}\n\n{more}", by)
        self.label(number, label, by)
        self.look(number)
        return number

    def running(self, number):
        return [run for run in self.runs[number] if run.state in ACTIVE]

    def end_run(self, number, outcome, edits=None, state="done", tokens=0, **result):
        """Ends the node's oldest run that is going, and has the App look."""
        run = self.running(number)[0]
        start = self.requests[run.id].commit
        commit = self.git.edit(start, edits) if edits else None
        result = RunResult(outcome=outcome, exit_code=0, commit=commit, **result)
        ended = replace(run, state=state, tokens=tokens, ended_at=self.now)
        ended = replace(ended, result=result) if state == "done" else ended
        self.runs[number][self.runs[number].index(run)] = ended
        return self.look(number)

    def build(self, number, edits=None):
        return self.end_run(number, "finished", edits or {f"src/{next(self.ids)}.py": "work"})

    def verdict(self, number, outcome="approve"):
        return self.end_run(number, "finished", report={"outcome": outcome, "reason": "I read it."})

    def work(self, number, edits=None):
        """Every run of the node ends well, until none is left."""
        outcome = self.look(number)
        while running := self.running(number):
            if running[0].role == "builder":
                outcome = self.build(number, edits)
            elif running[0].role == "runner":
                outcome = self.end_run(number, "passed")
            else:
                outcome = self.verdict(number)
        return outcome

    def node(self, edits=None, **more):
        """A node whose pull request is open and unreleased. Gives both numbers."""
        number = self.order(**more)
        self.work(number, edits)
        return number, self.changes[number].pull

    def ready_node(self, *edits, **more):
        number, pull = self.node(*edits, **more)
        self.review(pull)
        self.look(number)
        self.report(pull)
        self.work(number)
        return number, pull


class Outcome:
    """A decision, as tests like to ask about it."""

    def __init__(self, decision):
        self.decision, self.merge, self.wake_at = decision, decision.merge, decision.wake_at
        self.change, self.outputs = decision.change, decision.outputs

    @property
    def codes(self):
        return [blocker.code for blocker in self.decision.blockers]

    def blocker(self, code):
        (found,) = (blocker for blocker in self.decision.blockers if blocker.code == code)
        return found

    def of(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]

    @property
    def checks(self):
        return {
            one.report.name.partition("/")[2]: one.report.conclusion
            for one in self.of(PublishCheck)
        }

    @property
    def posts(self):
        return [post.key.partition(":")[0] for post in self.of(Post)]

    @property
    def answers(self):
        return [answer.body for answer in self.of(Respond)]

    @property
    def asked_to_review(self):
        return {name for request in self.of(RequestReviews) for name in request.names}
