"""Judges each merge, push and CI run at the instant at which it happens, by the promises alone.

It listens inside the simulated GitHub, so it hears what the App's webhooks lose.
"""

from tests.histories.trees import Git, changed
from tests.histories.witness import (
    CANDIDATES,
    HOLD,
    NO_COMMIT,
    TRUNK,
    Witness,
    outside_radius,
    source,
    unguarded,
)

AGENT_FILES = "src/agent-"


class Oracle:
    def __init__(self, repo, ci_runs, app, directory, targets):
        self.seen = Witness(repo, Git(directory, repo.git.path), targets)
        self.faults = []
        self.merges = self.runs = self.agent_runs = self.candidate_runs = 0
        self._repo, self._git, self._ci_runs, self._app = repo, self.seen.git, ci_runs, app
        self._pushed = set(self._git.files(repo.tip(TRUNK)).items())
        self._released = set()
        self._makers = {}

    def hear(self, world, event):
        if event.repo is None or self._repo not in (event.repo, event.repo.parent):
            return
        for run in self._ci_runs[self.runs :]:
            self._judge_run(run)
        self.seen.hear(event)
        if event.name == "push":
            self._hear_push((event.repo, event.subject.branch), event.subject, event.sender)
        elif event.sender is self._app and "base" in event.payload.get("changes", ()):
            self._judge_retargeting(event.subject, event.payload["changes"]["base"]["ref"]["from"])
        if self.seen.can_write(event.sender):
            self._released.update(self._released_by(event))

    def _hear_push(self, branch, push, by):
        if push.old == NO_COMMIT:
            self._makers[branch] = by
        if by is self._app:
            judge = self._judge_deletion if push.new == NO_COMMIT else self._judge_push
            judge(branch, push)
        if push.new != NO_COMMIT:
            self._pushed.update(self._git.files(push.new).items())

    def _judge_push(self, branch, push):
        seen = self.seen
        pull = next((p for p in self._repo.merged if p.merge_commit_sha == push.new), None)
        if pull and (self._repo, pull.base_ref) == branch:
            self.merges += 1
            wrongs = [*self._wrong_order(pull), *self._wrong_content(pull, push.old, push.new)]
            self.faults += [f"The App merged #{pull.number}, but {why}." for why in wrongs]
        elif seen.is_long_lived(branch):
            self.faults.append(f"The App pushed to {push.branch}, which is long-lived.")
        elif described := seen.node_of(push.branch) or next(iter(seen.pulls_from(branch)), None):
            novel = [path for path, _ in self._git.files(push.new).items() - self._pushed]
            if strays := outside_radius(described, novel):
                self.faults.append(f"The App pushed {strays} to {push.branch}, outside its radius.")

    def _judge_deletion(self, branch, push):
        """GitHub's own deletion after a merge is in the merger's name."""
        if self.seen.is_long_lived(branch):
            self.faults.append(f"The App deleted {push.branch}, which is long-lived.")
        elif self._makers.get(branch) is not self._app and not self._is_auto_deleted(branch):
            self.faults.append(f"The App deleted {push.branch}, which is a person's.")

    def _judge_retargeting(self, pull, old):
        was = self._repo, old
        is_bound = self.seen.is_long_lived(source(pull)) and not self._is_auto_deleted(was)
        if is_bound or self.seen.is_long_lived(was):
            self.faults.append(f"The App retargeted #{pull.number} from {old} to {pull.base_ref}.")

    def _is_auto_deleted(self, branch):
        pulls = self.seen.pulls_from(branch)
        is_done = any(p.merged_at for p in pulls) and all(p.closed_at for p in pulls)
        return is_done and branch[0] is self._repo and self._repo.settings["delete_branch_on_merge"]

    def _wrong_order(self, pull):
        seen = self.seen
        if unlanded := [one.number for one in seen.ancestors(pull) if not seen.has_landed(one)]:
            yield f"its ancestors {unlanded} have not landed"
        if pull.base_ref not in seen.targets:
            yield f"into {pull.base_ref}"
        if not seen.is_asked(pull):
            yield "nobody asks for that"
        if seen.has_label(pull, HOLD):
            yield "it is on hold"
        if seen.is_held_by_a_freeze(pull):
            yield "landings are frozen"
        if objectors := seen.objectors(pull):
            yield f"{sorted(objectors)} requested changes"

    def _wrong_content(self, pull, trunk, landed):
        seen, git = self.seen, self._git
        files = git.files(landed)
        paths = changed(git.files(trunk), files)
        approvers = seen.approvers(pull, trunk, files)
        results = seen.results(pull, files).values()
        if not paths:
            yield "it changes nothing"
        if seen.is_long_lived(source(pull)) and git.parents(landed) != [trunk, pull.head_sha]:
            yield "not as a merge commit, though its branch is long-lived"
        if strays := seen.outside_radius(pull, paths):
            yield f"{strays} are outside its radius"
        if not approvers:
            yield "no independent person approved a change that git merges to that tree"
        for guardians in unguarded(paths, approvers)[:1]:
            yield f"none of {sorted(guardians)} saw and approved its protected paths"
        if {run.conclusion for run in results} - {"success", None}:
            yield f"its required check says {[run.conclusion for run in results]}"
        if not seen.has_passed(pull, files):
            yield "no run of CI passed the tree that landed"
        if "[skip ci]" in git.messages(trunk, landed):
            yield "the marker reached the trunk"

    def _judge_run(self, run):
        self.runs += 1
        self.candidate_runs += run.branch.startswith(CANDIDATES)
        written = {path for path in self._git.files(run.tree) if path.startswith(AGENT_FILES)}
        self.agent_runs += bool(written)
        has_secrets = not self.seen.is_fork(self._repo.issues[run.pull])
        if has_secrets and (exposed := sorted(written - self._released)):
            self.faults.append(f"CI ran on #{run.pull} with {exposed}, which nobody released.")

    def _released_by(self, event):
        """The paths that a person with write permission has just let CI at."""
        seen, subject, kind = self.seen, event.subject, (event.name, event.action)
        if event.name == "push" and subject.new != NO_COMMIT:
            return self._git.files(subject.new)
        if event.name == "pull_request" and event.action in ("opened", "synchronize", "reopened"):
            # Their own act starts CI on their commit merged with its target. The App has no say.
            if event.action == "synchronize" or not seen.node_of(subject.head_ref):
                return self._git.files(self._repo.tip(subject.base_ref))
        elif kind == ("pull_request_review", "submitted"):
            review = subject.reviews[-1]
            if review.state == "APPROVED" and seen.is_independent(subject, review.user):
                return seen.own_paths(subject, review.commit_id)
        elif kind == ("issue_comment", "created"):
            pull = self._repo.issues[event.payload["issue"]["number"]]
            if event.payload["comment"]["body"] == "/foureyes ci":
                return seen.own_paths(pull, pull.head_sha)
        return ()
