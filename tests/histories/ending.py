"""The end of a history: GitHub behaves, people supply what is missing, and the clock moves on.

All that can land then has to, and all else has to say why not.
"""

from github_app.trial.people.issues import Pull
from tests.histories.cast import refusable
from tests.histories.witness import CANDIDATES, CHECK, MERGE, source

# Past a retry, a look by the line, a sweep, and the longest waits for an approval and a check.
LEAPS = (3, 15, 65, 1900, 3700, 3700)
MAX_MOVES = 60


class Ending:
    def __init__(self, cast):
        self._cast, self._repo, self._state, self._seen = cast, cast.repo, cast.state, cast.seen
        self._waiting = cast.waiting
        self._supplied = set()

    def play(self):
        """Returns the faults against promise 9."""
        # Before any sweep, so that the App comes to its merges with whatever it has missed.
        self._cast.sim.webhooks("deliver")
        self._cast.ci(slow=False)
        self._repo.settle()
        self._cast.odd_results.clear()
        self._repo.settle()
        if faults := self._come_to_rest():
            return faults
        with self._repo.unsettled():
            has_relented = self._cast.relent()
        return self._come_to_rest() if has_relented else []

    def _come_to_rest(self):
        self._ask_for_all()
        for _ in range(MAX_MOVES):
            if self._cast.oracle.faults:
                return []
            if (stalled := self._stalled()) and not self._approve_again(stalled):
                return [
                    f"#{pull.number} is ready and has not landed: {self._waiting.said(pull)!r}"
                    for pull in stalled
                ]
            if not (stalled or self._supply() or self._tempt() or self._moves_in_time()):
                return list(self._silences())
        return [f"It has not come to rest after {MAX_MOVES} moves."]

    def _stalled(self):
        """Those that lack nothing. Only time passes, since a person's act might wake the App."""
        while complete := [pull for pull in self._ready() if not self._want(pull)]:
            if not self._moves_in_time():
                return complete
        return []

    def _moves_in_time(self):
        def position():
            return dict(self._state.refs), [pull.base_ref for pull in self._seen.pulls()]

        before = position()
        for seconds in LEAPS:
            self._cast.stage.advance(seconds)
            if position() != before:
                return True
        return False

    def _silences(self):
        for pull in self._seen.pulls():
            if why := self._waiting.silence(pull):
                yield f"#{pull.number} {why}"
        for branch in self._state.branches:
            if branch.startswith(CANDIDATES):
                yield f"The candidate {branch} was left behind."
        for issue in self._cast.ordered:
            if not (issue.pull or issue.app_comments):
                yield f"#{issue.number} has neither a pull request nor a word of why not."

    def _ask_for_all(self):
        for state in reversed(self._seen.pulls()):
            if not state.merged_at and not self._seen.is_asked(state, surely=True):
                pull = Pull(self._repo, state.number)
                if MERGE in pull.labels:
                    pull.unlabel(MERGE)
                pull.label(MERGE)

    def _ready(self):
        return [pull for pull in self._seen.pulls() if not self._waiting.obstacles(pull)]

    def _supply(self):
        if want := next(filter(None, map(self._want, self._ready())), None):
            key, act = want
            self._supplied.add(key)
            with refusable():  # A target's rules may forbid even a person to update it.
                act()
        return bool(want)

    def _want(self, state):
        """One thing that it lacks, and the act that supplies it. None is supplied twice."""
        for name, act in self._wants(state):
            if (key := (state, state.head_sha, name)) not in self._supplied:
                return key, act
        return None

    def _wants(self, state):
        seen, pull, files = self._seen, Pull(self._repo, state.number), self._seen.restacked(state)
        results = seen.results(state)
        failing = {producer for producer, run in results.items() if run.conclusion != "success"}
        # The App may push to neither of these.
        is_own = seen.is_long_lived(source(state)) or seen.is_fork(state)
        is_behind = seen.tip_for(state) not in seen.git.history(state.head_sha)
        if not seen.is_asked(state, surely=True):
            yield "label", self._ask_for_all
        if is_behind and seen.is_long_lived(source(state)):
            yield "update", pull.update_branch
        lacking = [who[0] for who in self._waiting.lacking(state, files)]
        for login in [*sorted(seen.objectors(state)), *lacking]:
            yield login, lambda login=login: pull.approve(login)
        # Two runs that fail for no reason, or that outlast the limit, take a change out.
        if self._cast.mishaps > 1 and "/foureyes retry" in self._waiting.said(state):
            yield "retry", lambda: pull.comment("/foureyes retry")
        if "ci" in failing:
            yield "check", lambda: pull.report_check(CHECK)
        tested = [seen.tested(run) for run in seen.results(state, files).values()]
        # Nothing tells the App which tree a run tested before a retargeting.
        doubts = ("base_ref_changed", "ready_for_review")
        in_doubt = files not in tested or any(event.event in doubts for event in state.events)
        if (
            failing - {"ci"}
            or seen.failed_for_another(state)
            or (is_own and not is_behind and in_doubt)
        ):
            yield "push", lambda: pull.push({}, "Test it on today's trunk")

    def _tempt(self):
        """Asks for and approves what must not land, so that only its obstacle stops it."""
        self._ask_for_all()
        return any(self._approve_once(pull, "tempted") for pull in self._seen.pulls())

    def _approve_again(self, stalled):
        """Only an App that may have missed something is allowed to ask twice."""
        return self._waiting.was_deaf and any(self._approve_once(p, "again") for p in stalled)

    def _approve_once(self, state, occasion):
        if (state, occasion) in self._supplied:
            return False
        self._supplied.add((state, occasion))
        with self._repo.unsettled():
            for login in {*self._waiting.everyone_needed(state), *self._seen.objectors(state)}:
                Pull(self._repo, state.number).approve(login)
        return True
