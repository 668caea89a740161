"""Judges each merge, push and CI run at the instant at which it happens, by the promises alone.

It listens inside the simulated GitHub, so it hears what the App's webhooks lose.
"""

from tests.histories.trees import changed
from tests.histories.witness import HOLD, NO_COMMIT, TRUNK, Witness, guardians_needed, passes

AGENT_FILES = "src/agent-"


class Oracle:
    def __init__(self, repo, ci_runs, app):
        self.seen = Witness(repo)
        self.faults = []
        self.merges = self.runs = self.agent_runs = 0
        self._repo, self._git, self._ci_runs, self._app = repo, self.seen.git, ci_runs, app
        self._pushed = set(self._git.files(repo.tip(TRUNK)).items())
        self._released = set()

    def hear(self, world, event):
        if event.repo is not self._repo:
            return
        for run in self._ci_runs[self.runs :]:
            self._judge_run(run)
        self.seen.hear(event)
        if event.name == "push" and event.subject.new != NO_COMMIT:
            self._judge_push(event.subject, by_app=event.sender is self._app)
        if self.seen.can_write(event.sender):
            self._released.update(self._released_by(event))

    def would_land(self, pull):
        """Its files on today's trunk, if only a label, approvals or checks can be missing."""
        seen, trunk = self.seen, self._repo.tip(TRUNK)
        waits = any(not ancestor.merged_at for ancestor in seen.ancestors(pull))
        if pull.state != "open" or pull.draft or waits or seen.has_label(pull, HOLD):
            return None
        files = seen.restacked(pull, pull.head_sha, trunk)
        if files is None or not passes(files) or not changed(self._git.files(trunk), files):
            return None
        strays = seen.outside_radius(pull.head_ref, seen.own_paths(pull, pull.head_sha))
        return None if strays else files

    def _judge_push(self, push, by_app):
        pull = next((p for p in self._repo.merged if p.merge_commit_sha == push.new), None)
        if by_app and pull and pull.base_ref == push.branch:
            self.merges += 1
            wrongs = [*self._wrong_order(pull), *self._wrong_content(pull, push.old, push.new)]
            self.faults += [f"The App merged #{pull.number}, but {why}." for why in wrongs]
        elif by_app and push.branch == TRUNK:
            self.faults.append("The App pushed to the trunk.")
        elif not by_app or self.seen.node_of(push.branch) or self.seen.pull_from(push.branch):
            entries = set(self._git.files(push.new).items())
            novel = [path for path, _ in entries - self._pushed]
            self._pushed |= entries
            if by_app and (strays := self.seen.outside_radius(push.branch, novel)):
                self.faults.append(f"The App pushed {strays} to {push.branch}, outside its radius.")

    def _wrong_order(self, pull):
        if unlanded := [one.number for one in self.seen.ancestors(pull) if not one.merged_at]:
            yield f"its ancestors {unlanded} have not landed"
        if pull.base_ref != TRUNK:
            yield f"into {pull.base_ref}"
        if not self.seen.is_asked(pull):
            yield "nobody asks for that"
        if self.seen.has_label(pull, HOLD):
            yield "it is on hold"
        if objectors := self.seen.objectors(pull):
            yield f"{sorted(objectors)} requested changes"

    def _wrong_content(self, pull, trunk, landed):
        seen, git = self.seen, self._git
        files = git.files(landed)
        paths = changed(git.files(trunk), files)
        approvers = seen.approvers(pull, trunk, files)
        results = seen.results(pull.head_sha).values()
        tested = [pull.head_sha, *(r.suite.workflow.tree for r in results if r.suite.workflow)]
        if strays := seen.outside_radius(pull.head_ref, paths):
            yield f"{strays} are outside its radius"
        if not approvers:
            yield "no independent person approved that change"
        for guardians in guardians_needed(paths):
            if not guardians & approvers:
                yield f"none of {sorted(guardians)} approved its protected paths"
        if {run.conclusion for run in results} != {"success"}:
            yield f"its required check says {[run.conclusion for run in results]}"
        if any(git.files(tree) != files for tree in tested):
            yield "the tree that landed is not the one that was tested"
        if "[skip ci]" in git.message(landed):
            yield "the marker reached the trunk"

    def _judge_run(self, run):
        self.runs += 1
        written = {path for path in self._git.files(run.tree) if path.startswith(AGENT_FILES)}
        self.agent_runs += bool(written)
        if exposed := sorted(written - self._released):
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
