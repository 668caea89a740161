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

from tests.histories.witness import SIDES

STEPS = 8
CHANGES = 4
# Hypothesis begins with the simplest examples, so each seed's first few are passed over.
EXAMPLES_PER_SEED = 4


def one_of(*values):
    return st.sampled_from(values)


CHANGE = one_of(*range(12))
MOSTLY = one_of(True, True, True, False)
SELDOM = one_of(False, False, False, True)
APPROVER = one_of("reviewer2", "reviewer2", "reviewer", None)
AUTHOR = one_of(*["developer"] * 4, "maintainer", "fork")
# A node costs containers, and as much time as the rest of a history.
NODE = one_of(*[None] * 24, "node", "node", "node", "rogue")
# A history keeps to one kind of edit, or two would seldom meet in one file.
EDITS = {
    "files": one_of(
        *["own", "own", "shared", "shared-end", "vault", "left", "right"] * 2,
        *("stray", "github", "broken", "mend", "undo", "undo"),
    ),
    "renames": one_of("own", "shared", "shared-end", "rename", "delete", "to-vault", "to-docs"),
    "directories": one_of("own", "lib", "lib", "add-to-lib", "move-lib", "lib-to-vault"),
}
DIRECTION = st.one_of(
    one_of(("side", "trunk"), ("side", "trunk"), ("trunk", "side")),
    st.tuples(one_of("trunk", "trunk", "side"), CHANGE),
    st.tuples(CHANGE, st.just("side")),
)


class Histories(RuleBasedStateMachine):
    def __init__(self, most_changes):
        super().__init__()
        self.steps = []
        self.changes_left, self.nodes = most_changes, 0

    @initialize(
        method=one_of("squash", "squash", "merge", "rebase"),
        rules=one_of(
            None, None, "ready", "ready", "checks", "dismiss", "up-to-date", "dismiss-stale"
        ),
        line=one_of("usual", "usual", "usual", "two", "one", "skips-drafts"),
        lands_on_side=st.booleans(),
        auto_delete=SELDOM,
        side=one_of(*SIDES),
        uses_side=st.booleans(),
        edits=one_of(*EDITS),
        slow_ci=MOSTLY,
        data=st.data(),
    )
    def begin(
        self, method, rules, line, lands_on_side, auto_delete, side, uses_side, edits, slow_ci, data
    ):
        """Slow CI keeps changes on the brink of landing while things happen to them."""
        self.edits, self.uses_side = EDITS[edits], uses_side
        self.steps += [
            ("begin", method, rules, auto_delete, side, line, lands_on_side),
            ("ci", slow_ci),
        ]
        self.open(data)
        if uses_side:
            self.move_side(data)
            self.join(data)
        if data.draw(one_of(True, True, False)):
            self.queue_up(data)
        else:
            self.open(data)

    @precondition(lambda self: self.changes_left > 0)
    @rule(data=st.data())
    def queue_up(self, data):
        """Changes that are ready at once, on a trunk that then moves, all need candidates."""
        for _ in range(min(self.changes_left, 3)):
            self.changes_left -= 1
            edit, on = data.draw(self.edits), data.draw(one_of(None, None, "last"))
            self.steps.append(("open", edit, on, False, "reviewer", True))
        self.steps += [("move_trunk", "own"), ("finish_run", data.draw(CHANGE))]

    @precondition(lambda self: self.changes_left > 0)
    @rule(data=st.data())
    def open(self, data):
        edit = data.draw(NODE) or data.draw(self.edits)
        on = one_of("last", "last", "first", None, None, *["side"] * 2 * self.uses_side)
        self.changes_left -= 1
        self.nodes += edit == "node"
        rest = st.tuples(on, MOSTLY, APPROVER, st.booleans(), AUTHOR)
        self.steps.append(("open", edit, *data.draw(rest)))

    @precondition(lambda self: self.changes_left > 0 and self.uses_side)
    @rule(data=st.data())
    def join(self, data):
        self.changes_left -= 1
        self.steps.append(("join", *data.draw(DIRECTION), data.draw(APPROVER), data.draw(MOSTLY)))

    @precondition(lambda self: self.uses_side)
    @rule(data=st.data())
    def move_side(self, data):
        self.steps.append(("move_side", data.draw(self.edits)))

    @precondition(lambda self: self.uses_side)
    @rule(change=CHANGE, mode=one_of(None, None, "lose"))
    def retarget(self, change, mode):
        self._unheard(mode, ("retarget", change))

    @rule(change=CHANGE, data=st.data(), by=one_of("developer", "reviewer2"), force=SELDOM)
    def push(self, change, data, by, force):
        self.steps.append(("push", change, data.draw(self.edits), by, force))

    @rule(change=CHANGE, data=st.data(), force=st.booleans(), mode=one_of("lose", "drop", "hold"))
    def push_unheard(self, change, data, force, mode):
        self._unheard(mode, ("push", change, data.draw(self.edits), "developer", force))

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

    @rule(which=CHANGE, result=one_of(None, None, "failure", "failure", "cancelled"))
    def finish_run(self, which, result):
        self.steps += [("mishap", result)] * bool(result) + [("finish_run", which)]

    @rule(
        change=CHANGE,
        freezes=st.booleans(),
        by=one_of("maintainer", "maintainer", "developer"),
        mode=one_of(None, None, "lose"),
    )
    def manage_a_release(self, change, freezes, by, mode):
        self._unheard(mode, ("freeze", by) if freezes else ("urge", change, by))

    @rule(data=st.data())
    def move_trunk(self, data):
        self.steps.append(("move_trunk", data.draw(self.edits.filter(lambda x: x != "broken"))))

    @rule(seconds=one_of(20, 90, 4000))
    def wait(self, seconds):
        self.steps.append(("wait", seconds))

    @rule(change=CHANGE, method=one_of("squash", "merge"), mode=one_of(None, None, "lose"))
    def merge_by_hand(self, change, method, mode):
        self._unheard(mode, ("merge_by_hand", change, method))

    @rule(change=CHANGE, by=one_of("developer", "developer", "triager"))
    def ask(self, change, by):
        self.steps.append(("ask", change, by))

    @rule(
        change=CHANGE,
        move=one_of("hold", "hold", "close", "unask", "draft", "demote", "update"),
        mode=one_of(None, None, "lose"),
    )
    def interfere(self, change, move, mode):
        self._unheard(mode, (move, change))

    @precondition(
        lambda self: any(step[0] in ("hold", "close", "draft", "freeze") for step in self.steps)
    )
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


def history(number, steps=STEPS, changes=CHANGES):
    machines = []

    @seed(number)
    def machine():
        machines.append(Histories(changes))
        return machines[-1]

    chosen = settings(
        max_examples=EXAMPLES_PER_SEED,
        stateful_step_count=steps + 1,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=chosen)
    return max((one.steps for one in machines), key=lambda steps: len(set(steps)))
