"""The end of a history: GitHub behaves, people supply what is missing, and what is ready lands."""

import time

from github_app.trial.people.pulls import Pull
from tests.histories.trees import changed
from tests.histories.witness import CHECK, MERGE, TRUNK, guardians_needed

REVIEWERS = ("reviewer", "reviewer2", "maintainer", "admin")
# Long enough for the line to look at its front again by itself.
PATIENCE_SECONDS = 15
PAUSE_SECONDS = 1
MAX_ROUNDS = 40


class Ending:
    def __init__(self, cast):
        self._cast, self._repo, self._state, self._seen = cast, cast.repo, cast.state, cast.seen
        self._approved_again = set()

    def play(self):
        """Returns what is ready and yet has not landed."""
        # Before any sweep, so that the App comes to its merges with whatever it has missed.
        self._cast.sim.webhooks("deliver")
        self._cast.ci(slow=False)
        self._repo.settle()
        self._ask_for_all()
        if self._cast.was_deaf:
            self._sweep()
        deadline = time.monotonic() + PATIENCE_SECONDS
        for _ in range(MAX_ROUNDS):
            ready = {pull: files for pull in self._state.pulls() if (files := self._ready(pull))}
            if not ready or self._cast.oracle.faults:
                return []
            if any(self._supply(*one) for one in ready.items()) or self._approve_again(ready):
                deadline = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                break
            else:
                time.sleep(PAUSE_SECONDS)
                self._sweep()
        return [Pull(self._repo, pull.number) for pull in ready]

    def _sweep(self):
        self._cast.stage.wake("watch")
        self._cast.stage.wake(f"repo:{self._repo.id}")

    def _ask_for_all(self):
        for state in reversed(self._state.pulls()):
            if not state.merged_at and not self._seen.is_asked(state, surely=True):
                pull = Pull(self._repo, state.number)
                if MERGE in pull.labels:
                    pull.unlabel(MERGE)
                pull.label(MERGE)

    def _ready(self, pull):
        seen, files = self._seen, self._cast.oracle.would_land(pull)
        if files is None or self._needed(pull, files) is None:
            return None
        # Unless it saw the parent's former head, the App cannot tell whose commits those are.
        if self._cast.was_deaf and any(a.head_ref in seen.rewritten for a in seen.ancestors(pull)):
            return None
        return None if seen.node_of(pull.head_ref) and self._has_given_up(pull) else files

    def _has_given_up(self, pull):
        """A node ends with its pull request, and its one attempt is spent by a failing check."""
        heads = self._seen.tips[pull.head_ref]
        suites = [suite for head in heads for suite in self._state.suites.get(head, [])]
        results = {run.conclusion for suite in suites for run in suite.runs if run.name == CHECK}
        return bool(results - {"success", None}) or any(e.event == "closed" for e in pull.events)

    def _needed(self, pull, files):
        """Groups of which one each must approve. None if some group has nobody who may."""
        accounts = self._cast.stage.github.world.accounts
        able = [login for login in REVIEWERS if self._seen.is_independent(pull, accounts[login])]
        paths = changed(self._seen.git.files(self._state.tip(TRUNK)), files)
        paths |= self._seen.own_paths(pull, pull.head_sha)
        groups = [[x for x in able if x in who] for who in (*guardians_needed(paths), REVIEWERS)]
        return groups if all(groups) else None

    def _supply(self, state, files):
        """One thing that it lacks. False if it lacks nothing."""
        seen, pull = self._seen, Pull(self._repo, state.number)
        approvers = seen.approvers(state, self._state.tip(TRUNK), files, as_shown=False)
        lacking = [who[0] for who in self._needed(state, files) if approvers.isdisjoint(who)]
        failing = {
            p for p, run in seen.results(state.head_sha).items() if run.conclusion != "success"
        }
        if not seen.is_asked(state, surely=True):
            self._ask_for_all()
        elif logins := [*sorted(seen.objectors(state)), *lacking]:
            pull.approve(logins[0])
        elif "ci" in failing:
            pull.report_check(CHECK)
        elif failing:
            pull.push({}, "Test it on today's trunk")
        else:
            return False
        return True

    def _approve_again(self, ready):
        """Only an App that may have missed something is allowed to ask twice."""
        for state, files in ready.items():
            if self._cast.was_deaf and state not in self._approved_again:
                self._approved_again.add(state)
                for login in {who[0] for who in self._needed(state, files)}:
                    if not state.merged_at:
                        Pull(self._repo, state.number).approve(login)
                return True
        return False
