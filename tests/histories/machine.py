"""The state machine that makes histories. A step is a method of Cast, with its arguments.

Which step comes next never depends on the App's timing, so a history can be printed, cut down
and played again. A value that is listed twice is drawn twice as often.
"""

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

STEPS = 5
MAX_CHANGES = 3
# Hypothesis begins with the simplest examples, so each seed's first few are passed over.
EXAMPLES_PER_SEED = 4


def one_of(*values):
    return st.sampled_from(values)


NODES = ("node", "node", "node", "rogue")
CHANGE = one_of(0, 1, 2)
MOSTLY = one_of(True, True, True, False)
SELDOM = one_of(False, False, False, True)
EDIT = one_of(*["own", "own", "shared"] * 3, "stray", "vault", "vault", "github", "broken", "mend")
# A node costs containers, and as much time as the rest of a history.
OPENING = st.tuples(
    one_of(*["own", "own", "own", "shared", "shared", "vault", "left", "right"] * 4, *NODES),
    one_of("last", "last", "last", "first", None),
    MOSTLY,
    one_of("reviewer2", "reviewer2", "reviewer", None),
    st.booleans(),
)


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.steps = []
        self.changes = self.nodes = 0

    @initialize(
        method=one_of("squash", "squash", "merge", "rebase"),
        rules=one_of(None, None, None, "up-to-date", "dismiss-stale"),
        auto_delete=SELDOM,
        slow_ci=MOSTLY,
        openings=st.lists(OPENING, min_size=2, max_size=2),
    )
    def begin(self, method, rules, auto_delete, slow_ci, openings):
        """Slow CI keeps changes on the brink of landing while things happen to them."""
        self.steps += [("begin", method, rules, auto_delete), ("ci", slow_ci)]
        for opening in openings:
            self.open(opening)

    @precondition(lambda self: self.changes < MAX_CHANGES)
    @rule(opening=OPENING)
    def open(self, opening):
        self.changes += 1
        self.nodes += opening[0] == "node"
        self.steps.append(("open", *opening))

    @rule(change=CHANGE, edit=EDIT, by=one_of("developer", "developer", "reviewer2"), force=SELDOM)
    def push(self, change, edit, by, force):
        self.steps.append(("push", change, edit, by, force))

    @rule(change=CHANGE, edit=EDIT, force=st.booleans(), mode=one_of("lose", "drop", "hold"))
    def push_unheard(self, change, edit, force, mode):
        self._unheard(mode, ("push", change, edit, "developer", force))

    @rule(
        change=CHANGE,
        verdict=one_of("approve", "approve", "approve-old", "object", "comment", "dismiss"),
        by=one_of("reviewer", "reviewer2", "reviewer2", "maintainer", "developer", "triager"),
    )
    def review(self, change, verdict, by):
        self.steps.append(("review", change, verdict, by))

    @rule(change=CHANGE, result=one_of("failure", "success", "skipped", None))
    def check(self, change, result):
        self.steps.append(("check", change, result))

    @rule(slow=SELDOM)
    def ci(self, slow):
        self.steps.append(("ci", slow))

    @rule(edit=one_of("own", "own", "shared", "left"))
    def move_trunk(self, edit):
        self.steps.append(("move_trunk", edit))

    @rule(change=CHANGE, by=one_of("developer", "developer", "triager"))
    def ask(self, change, by):
        self.steps.append(("ask", change, by))

    @rule(
        change=CHANGE,
        move=one_of("hold", "close", "unask", "draft", "demote", "merge_by_hand", "update"),
        mode=one_of(None, None, "lose"),
    )
    def interfere(self, change, move, mode):
        self._unheard(mode, (move, change))

    @precondition(lambda self: any(step[0] in ("hold", "close", "draft") for step in self.steps))
    @rule()
    def relent(self):
        self.steps.append(("relent",))

    @rule(change=CHANGE, mishap=one_of("push", "502"))
    def at_the_merge(self, change, mishap):
        self.steps.append(("at_the_merge", change, mishap))

    @precondition(lambda self: self.nodes)
    @rule(move=one_of("release", "rework"), by=one_of("reviewer", "reviewer", "triager"))
    def steer_node(self, move, by):
        self.steps.append((move, by))

    @rule(mode=one_of("drop", "lose", "duplicate", "shuffle", "hold", "random", "deliver"))
    def webhooks(self, mode):
        self.steps.append(("webhooks", mode))

    def _unheard(self, mode, step):
        self.steps += [("webhooks", mode), step, ("webhooks", "deliver")] if mode else [step]


def history(number):
    machines = []

    @seed(number)
    def machine():
        machines.append(Histories())
        return machines[-1]

    chosen = settings(
        max_examples=EXAMPLES_PER_SEED,
        stateful_step_count=STEPS + 1,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=chosen)
    return max((one.steps for one in machines), key=lambda steps: len(set(steps)))
