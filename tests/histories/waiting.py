"""Why a pull request cannot land, by the promises alone, and whether GitHub says so.

A reason is a pattern for the words in which anyone would give it.
"""

import re

from tests.histories.trees import changed
from tests.histories.witness import CHECK, HOLD, RULED_SIDE, TRUNK, passes, source, unguarded

READY = "foureyes/ready"
REVIEWERS = ("reviewer", "reviewer2", "maintainer", "admin")
# Where the promises leave it to the App whether to land, any reason will do.
ANY = "."
_WHO = re.compile(r"Who can clear it: (.+?)\.\*")


class Waiting:
    def __init__(self, seen, accounts):
        self._seen, self._repo, self._accounts = seen, seen.repo, accounts
        self.was_deaf = False

    def obstacles(self, pull):
        """What no label, approval or run of CI would clear. With none, it has to land."""
        return [*self._of_its_state(pull), *self._of_its_branches(pull), *self._of_its_files(pull)]

    def lacking(self, pull, files):
        """For each approval that it lacks, those who may give it."""
        seen, trunk = self._seen, self._seen.tip_for(pull)
        paths = changed(seen.git.files(trunk), files) | seen.own_paths(pull, pull.head_sha)
        approvers = seen.approvers(pull, trunk, files, as_shown=False)
        groups = [*unguarded(paths, approvers), *([] if approvers else [REVIEWERS])]
        return [self._able(pull, group) for group in groups]

    def everyone_needed(self, pull):
        """One of each group whose approval it can need."""
        seen = self._seen
        paths = seen.own_paths(pull, pull.head_sha)
        if files := seen.restacked(pull):
            paths |= changed(seen.git.files(seen.tip_for(pull)), files)
        groups = [self._able(pull, group) for group in unguarded(paths, {}) or [REVIEWERS]]
        return sorted({group[0] for group in groups if group})

    def said(self, pull):
        suites = self._repo.suites.get(pull.head_sha, [])
        runs = [run for suite in suites for run in suite.runs if run.name == READY]
        return max(runs, key=lambda run: run.id).output["summary"] if runs else ""

    def silence(self, pull):
        """What is wrong with the App's account of a pull request that has stopped moving."""
        said = self.said(pull)
        # A check belongs to a commit, so pull requests with one head share it.
        twins = [one for one in self._seen.pulls() if one.head_sha == pull.head_sha]
        reasons = [reason for one in twins for reason in self.obstacles(one)]
        if any(run.conclusion != "success" for run in self._seen.results(pull).values()):
            reasons.append(f"`{CHECK}`")
        # Until someone updates a branch that the App may not push to, nobody sees the result.
        is_behind = self._seen.tip_for(pull) not in self._seen.git.history(pull.head_sha)
        of_the_result = {f"`{CHECK}`", "nothing"}.intersection(reasons)
        if of_the_result and is_behind and self._seen.is_long_lived(source(pull)):
            reasons.append("latest commit of its target")
        if not (clearers := _WHO.findall(said)):
            return f"does not say what it waits for and who can clear that: {said!r}"
        if set(clearers) == {"the App, by itself"}:
            return f"waits only for the App, which does nothing: {said!r}"
        if not re.search("|".join(reasons), said):
            return f"gives none of the reasons {reasons}: {said!r}"
        return None

    def _able(self, pull, group):
        able = (x for x in REVIEWERS if self._seen.is_independent(pull, self._accounts[x]))
        return [login for login in able if login in group]

    def _of_its_state(self, pull):
        seen = self._seen
        if pull.draft:
            yield "draft"
        if seen.has_label(pull, HOLD):
            yield HOLD
        if seen.is_held_by_a_freeze(pull):
            yield ANY  # One that has other blockers is not told of it.
        if any(not self._able(pull, [login]) for login in seen.objectors(pull)):
            yield "Changes are requested"
        if seen.node_of(pull.head_ref) and self._has_given_up(pull):
            yield ANY

    def _has_given_up(self, pull):
        """A node ends with its pull request, and its one attempt is spent by a failing check."""
        heads = [tip for branch, tip in self._seen.tips if branch == source(pull)]
        suites = [suite for head in heads for suite in self._repo.suites.get(head, [])]
        results = {run.conclusion for suite in suites for run in suite.runs if run.name == CHECK}
        return bool(results - {"success", None}) or any(e.event == "closed" for e in pull.events)

    def _of_its_branches(self, pull):
        seen, ancestors = self._seen, self._seen.ancestors(pull)
        if any(not ancestor.merged_at for ancestor in ancestors):
            yield r"#\d+"
        elif any(ancestor.base_ref != seen.target_of(pull) for ancestor in ancestors):
            yield ANY
        elif pull.base_ref not in seen.targets and not self._targets_what_landed(pull, ancestors):
            yield f"`{pull.base_ref}`"
        if seen.is_long_lived(source(pull)):
            if self._repo.settings["delete_branch_on_merge"] and pull.head_ref not in (
                RULED_SIDE,
                TRUNK,
            ):
                yield "delet"
            if "[skip ci]" in seen.git.messages(seen.tip_for(pull), pull.head_sha):
                yield "skip ci"
        if pull.user.type != "Bot":
            yield from self._of_a_shared_branch(pull)
        # CI would run a Builder's new work with these, and the App may not mark their heads.
        into = [one for one in self._seen.pulls() if one.base_ref == pull.head_ref]
        is_sent_back = any(
            review.state == "CHANGES_REQUESTED" and seen.can_write(review.user)
            for review in pull.reviews
        )
        if is_sent_back and pull.user.type == "Bot":
            yield from ("unreleased" for one in into if seen.is_long_lived(source(one)))
        # Unless it saw the parent's former head, the App cannot tell whose commits those are.
        if self.was_deaf and any(source(ancestor) in seen.rewritten for ancestor in ancestors):
            yield ANY

    def _targets_what_landed(self, pull, ancestors):
        """A parent's branch that has moved since its merge holds work that the trunk lacks."""
        return any(self._repo.tip(pull.base_ref) == one.head_sha for one in ancestors[:1])

    def _of_a_shared_branch(self, pull):
        """Updating a branch must not take the trunk's work into its other pull requests."""
        seen, trunk = self._seen, self._seen.tip_for(pull)
        for other in seen.pulls_from(source(pull)):
            if other is pull or other.state != "open":
                continue
            if other.user.type == "Bot":
                yield r"#\d+"
            elif seen.is_long_lived((self._repo, other.base_ref)):
                tips = pull.head_sha, self._repo.tip(other.base_ref)
                if all(trunk not in seen.git.history(tip) for tip in tips):
                    yield f"#{other.number}"

    def _of_its_files(self, pull):
        seen, git, trunk = self._seen, self._seen.git, self._seen.tip_for(pull)
        if seen.outside_radius(pull, seen.own_paths(pull, pull.head_sha)):
            yield "radius"
        if (files := seen.restacked(pull)) is None:
            yield "conflict"
            return
        if not (paths := changed(git.files(trunk), files)):
            yield "nothing"
        if seen.outside_radius(pull, paths):
            yield "radius"
        if not all(self.lacking(pull, files)):
            yield "approval"
        # The result of another pull request from its branch is on its head too.
        others = [p for p in seen.pulls_from(source(pull)) if p is not pull and p.state == "open"]
        tested = [git.merge(self._repo.tip(p.base_ref), p.head_sha) or () for p in others]
        if not all(map(passes, [files, *tested])):
            yield f"`{CHECK}`"
        # Only GitHub's own merge can update a fork, and that knows of no squashed parent.
        if seen.is_fork(pull) and git.merge(trunk, pull.head_sha) != files:
            yield ANY
