"""The people of a history. Each public method is a step."""

import itertools
from contextlib import contextmanager
from functools import partial

from github_app.trial.people.client import ApiError
from github_app.trial.people.issues import Pull
from github_app.trial.people.organisation import as_yaml
from github_app.trial.people.rules import Rules
from tests.histories.edits import PROJECT, edited
from tests.histories.oracle import AGENT_FILES, Oracle
from tests.histories.waiting import Waiting
from tests.histories.witness import (
    CHECK,
    HOLD,
    INNER_JOB,
    MERGE,
    RULED_SIDE,
    TRUNK,
    URGENT,
    VAULT,
    passes,
    source,
)
from tests.support.builds import BUILD, agents
from tests.support.harness import workflow

BUILDER = f"date +%s%N >{AGENT_FILES}$(cat /proc/sys/kernel/random/uuid)"
FORKER = "triager"
KEEP_THE_SIDE = {
    "name": "side",
    "enforcement": "active",
    "conditions": {"ref_name": {"include": [f"refs/heads/{RULED_SIDE}"], "exclude": []}},
    "rules": [{"type": "deletion"}],
}
RULES = {
    None: None,
    "checks": Rules(checks=[CHECK]),
    "ready": Rules(checks=["foureyes/ready", "foureyes/stack"], strict=True, approvals=1),
    "dismiss": Rules(approvals=1, dismiss_stale=True),
    "up-to-date": Rules(checks=[CHECK], strict=True),
    "dismiss-stale": Rules(checks=[CHECK], strict=True, approvals=1, dismiss_stale=True),
}
_STEPS = {"runs-on": "ubuntu-latest", "steps": [{"uses": "actions/checkout@v4"}]}
# The required job passes where the tests were skipped.
SKIPS_DRAFTS = {
    "on": "pull_request",
    "jobs": {
        INNER_JOB: _STEPS | {"if": "github.event.pull_request.draft == false"},
        CHECK: _STEPS | {"needs": INNER_JOB, "if": "always()"},
    },
}


@contextmanager
def refusable():
    """As when someone approves their own pull request, or takes off a label that is not there."""
    try:
        yield
    except ApiError as error:
        if error.status not in (403, 404, 405, 409, 422):
            raise


class Cast:
    """`change` picks among the pull requests that have not landed, counting round.

    The side is a second long-lived branch.
    """

    def __init__(self, stage, directory):
        self.stage, self._directory = stage, directory
        self.repo = self.oracle = None
        self.ordered, self.odd_results, self.mishaps = [], [], 0
        self._mode = "deliver"
        self._serial = itertools.count(1)

    def begin(self, method, rules, auto_delete, side="develop", line="usual", lands_on_side=False):
        policy = agents(
            BUILDER,
            required_checks=[CHECK],
            protected=[{"paths": [VAULT], "approvers": ["@acme/qa"]}],
            merge_method=method,
            # The second producer of the check also reports on heads that are not released.
            ci="on-approval",
            line={"parallel": {"one": 1, "two": 2}.get(line, 5)},
            branches=[side] * lands_on_side,
        )
        files = PROJECT | workflow(CHECK)
        if line == "skips-drafts":
            files[".github/workflows/ci.yml"] = as_yaml(SKIPS_DRAFTS)
        self.repo = self.stage.people.create_repo(
            files, policy, RULES[rules], delete_branch_on_merge=auto_delete
        )
        self.sim, self.state = self.repo.sim, self.repo.sim.state
        if side == RULED_SIDE:
            self.repo.api("POST", "/rulesets", KEEP_THE_SIDE)
        self._side_name, self._first_tip = side, self.state.tip(TRUNK)
        github, targets = self.stage.github, {TRUNK, *[side] * lands_on_side}
        self.oracle = Oracle(self.state, self.sim.ci.runs, github.app.bot, self._directory, targets)
        self.seen = self.oracle.seen
        self.waiting = Waiting(self.seen, github.world.accounts)
        github.world.listeners.insert(0, self.oracle.hear)
        self.sim.ci.rule = self._result

    def open(self, edit, on, has_radius, approver, asked, author="developer"):
        """`on` is the first or last pull request that can be a parent, the side, or the trunk."""
        parents = list(filter(self._can_be_parent, self.seen.pulls()))
        parent = (
            parents[0 if on == "first" else -1] if parents and on in ("first", "last") else None
        )
        if edit in ("node", "rogue"):
            pull = self._build("src/" if edit == "node" else "docs/", parent)
            if pull and approver:
                pull.approve(approver)
            return
        target = parent.head_ref if parent else self._side() if on == "side" else TRUNK
        files = self._files(edit, self.state.tip(target))
        body = "### Blast radius\nsrc/" if has_radius else ""
        whose = self._in_a_fork() if author == "fork" else {"author": author}
        with self._in_one_go():
            self._greet(self.repo.open_pull(files, target, body=body, **whose), approver, asked)

    def join(self, head, base, approver, asked):
        """A pull request between branches that exist: "trunk", "side", or a change's."""
        if not ((head := self._branch(head)) and (base := self._branch(base))):
            return
        if self.state.tip(head) in self.seen.git.history(self.state.tip(base)):
            self._commit(head, "own")
        fields = {"title": f"Merge {head} into {base}", "head": head, "base": base}
        with self._in_one_go():
            number = self.repo.api("POST", "/pulls", fields, "developer")["number"]
            self._greet(Pull(self.repo, number), approver, asked)

    def retarget(self, change):
        """From the side to the trunk, which adds the side's own commits to the change."""
        if (pull := self._pick(change)) and pull.base == self._side_name:
            state = self._state_of(pull)
            if self.seen.pulls_from(source(state)) == [state] and state.head_ref != TRUNK:
                pull.retarget(TRUNK)

    def push(self, change, edit, by, force):
        if not (pull := self._pick(change)):
            return
        state = self._state_of(pull)
        if self.seen.is_long_lived(source(state)):
            self._commit(state.head_ref, edit)
        elif tip := state.head_repo.tip(state.head_ref):
            by = FORKER if self.seen.is_fork(state) else by
            pull.push(self._files(edit, tip), by=by, force=force)

    def review(self, change, verdict, by):
        if not (pull := self._pick(change)):
            return
        if verdict == "dismiss":
            reviews = self._state_of(pull).reviews
            if approvals := [review for review in reviews if review.state == "APPROVED"]:
                pull.dismiss(approvals[-1].user.login)
        elif verdict == "approve-old":
            pull.approve(by, commit=self._state_of(pull).previous_head_sha)
        else:
            event = {"approve": "APPROVE", "object": "REQUEST_CHANGES", "comment": "COMMENT"}
            pull.review("I have read it.", by, event[verdict])

    def check(self, change, result):
        """From a second producer of the required check."""
        if pull := self._pick(change):
            pull.report_check(CHECK, result)

    def ci(self, slow):
        self.sim.ci.hold() if slow else self.sim.ci.release()

    def mishap(self, result):
        """The next run to end fails or is cancelled, whatever it tests."""
        self.odd_results.append(result)
        self.mishaps += 1

    def finish_run(self, which):
        """While CI is slow, one run ends before the others."""
        held = [run for run in self.sim.ci.runs if run.conclusion is None]
        if held and self.sim.ci.is_held:
            self.sim.ci.finish(lambda run: run is held[which % len(held)])

    def freeze(self, by):
        self.repo.open_issue("Release").comment("/foureyes freeze", by)

    def urge(self, change, by):
        if pull := self._pick(change):
            pull.label(URGENT, by=by)

    def move_trunk(self, edit):
        self._commit(TRUNK, edit)

    def move_side(self, edit):
        self._commit(self._side(), edit)

    def wait(self, seconds):
        self.mishaps += seconds > 3600
        self.stage.advance(seconds)

    def ask(self, change, by):
        if pull := self._pick(change):
            pull.label(MERGE, by=by)

    def unask(self, change):
        if pull := self._pick(change):
            pull.unlabel(MERGE)

    def hold(self, change):
        if pull := self._pick(change):
            pull.label(HOLD)

    def close(self, change):
        if pull := self._pick(change):
            pull.close()

    def draft(self, change):
        if pull := self._pick(change):
            pull.set_draft()

    def relent(self):
        """Undoes each closing, hold, draft and freeze, and says whether there was any."""
        acts = [self._unfreeze] * self.seen.is_frozen
        for state in self._unlanded():
            pull = Pull(self.repo, state.number)
            acts += [pull.reopen] * bool(state.closed_at)
            acts += [partial(pull.set_draft, False)] * state.draft
            acts += [partial(pull.unlabel, HOLD)] * self.seen.has_label(state, HOLD)
        for act in acts:
            with refusable():
                act()
        return bool(acts)

    def demote(self, change):
        """The latest reviewer loses write permission."""
        if (pull := self._pick(change)) and (reviews := self._state_of(pull).reviews):
            login = reviews[-1].user.login
            if login != "developer":
                self.repo.set_role(login, "read")

    def merge_by_hand(self, change, method="squash"):
        """Into whatever it targets. What comes from a long-lived branch keeps its commits."""
        if not (pull := self._pick(change)):
            return
        state = self._state_of(pull)
        if self.seen.is_long_lived(source(state)):
            if all(map(self._is_root, self.seen.pulls_from((self.state, state.base_ref)))):
                pull.merge("merge")
        elif self._is_root(state) or any(not p.closed_at for p in self.seen.ancestors(state)[:1]):
            pull.merge(method)

    def update(self, change):
        if (pull := self._pick(change)) and self._is_root(state := self._state_of(pull)):
            pull.update_branch(FORKER if self.seen.is_fork(state) else "developer")

    def at_the_merge(self, change, mishap):
        if not (pull := self._pick(change)):
            return

        def push():
            with self.repo.unsettled(settle=False):
                pull.push(self._files("own", pull.head))

        if mishap == "push":
            self.sim.before("PUT", f"{pull.path}/merge", push)
        else:
            self.sim.fail("PUT", f"{pull.path}/merge", after=True)

    def release(self, by):
        for pull in self._nodes()[-1:]:
            pull.comment("/foureyes ci", by)

    def rework(self, by):
        for pull in self._nodes()[:1]:
            pull.request_changes(by=by)

    def webhooks(self, mode):
        self.waiting.was_deaf |= mode not in ("deliver", "duplicate")
        self.stage.github.webhooks.dice.seed(next(self._serial))
        self._mode = mode
        self.sim.webhooks(mode)

    @contextmanager
    def _in_one_go(self):
        """Its webhooks leave together and in order, which spares the App some passes."""
        self.sim.webhooks("hold")
        try:
            yield
        finally:
            self.sim.webhooks(self._mode)

    def _unfreeze(self):
        self.repo.issues[-1].comment("/foureyes unfreeze", "admin")

    def _result(self, job):
        if job.name == CHECK and any(one.name == INNER_JOB for one in job.run.jobs.values()):
            suite = next(s for s in self.state.suites[job.run.commit] if s.workflow is job.run)
            return suite.latest()[0].conclusion in ("success", "skipped")
        is_sound = passes(self.seen.git.files(job.run.tree))
        return self.odd_results.pop(0) if self.odd_results else is_sound

    def _build(self, radius, parent):
        body = f"Do it.\n### Blast radius\n{radius}"
        if parent:
            body += f"\n### Stacked on\n#{(self.seen.node_of(parent.head_ref) or parent).number}"
        issue = self.repo.open_issue("Do the work", body).label(BUILD)
        self.ordered.append(issue)
        self.stage.settle()
        return issue.pull

    def _greet(self, pull, approver, asked):
        if asked:
            pull.label(MERGE)
        if approver:
            pull.approve(approver)

    def _in_a_fork(self):
        """The first takes the side's name, which in a fork means nothing."""
        fork = self.repo.fork(FORKER)
        if self.seen.pulls_from((fork.sim.state, self._side_name)):
            return {"author": FORKER, "fork": True}
        if fork.sim.state.tip(self._side_name):
            fork.delete_branch(self._side_name, FORKER)
        return {"author": FORKER, "fork": True, "branch": self._side_name}

    def _side(self):
        if not self.state.tip(self._side_name):
            self.repo.create_branch(self._side_name, self._first_tip)
        return self._side_name

    def _branch(self, which):
        if which in ("trunk", "side"):
            return TRUNK if which == "trunk" else self._side()
        pulls = list(filter(self._can_be_parent, self.seen.pulls()))
        return pulls and pulls[which % len(pulls)].head_ref

    def _commit(self, branch, edit):
        files = self._files(edit, self.state.tip(branch))
        self.repo.commit(files, "Commit", branch, "admin" if branch == TRUNK else "developer")

    def _files(self, edit, commit):
        return edited(self.seen.git, commit, edit, next(self._serial))

    def _state_of(self, pull):
        return self.state.issues[pull.number]

    def _can_be_parent(self, state):
        seen, branch = self.seen, source(state)
        is_first = seen.pulls_from(branch)[0] is state
        return is_first and not seen.is_fork(state) and not seen.is_long_lived(branch)

    def _unlanded(self):
        return [pull for pull in self.seen.pulls("all") if not pull.merged_at]

    def _pick(self, change):
        pulls = self._unlanded()
        return Pull(self.repo, pulls[change % len(pulls)].number) if pulls else None

    def _nodes(self):
        found = [pull for pull in self.seen.pulls() if pull.user.type == "Bot"]
        return [Pull(self.repo, pull.number) for pull in found]

    def _is_root(self, state):
        """And holds nothing of a parent's, which a person would have to sort out first."""
        seen = self.seen
        is_free = not seen.ancestors(state) or seen.base_of(state, state.head_sha) is None
        return is_free and seen.is_long_lived((self.state, state.base_ref))
