"""What people did and saw in one repository, as GitHub knows it. Nothing here is the App's."""

import re
from collections import defaultdict
from itertools import takewhile

from tests.histories.trees import Git, carried, changed

TRUNK = "main"
MERGE, HOLD = "foureyes:merge", "foureyes:hold"
CHECK = "test"
VAULT = "src/vault/"
GUARDIANS = {VAULT: {"reviewer"}, ".github/": {"maintainer", "admin"}}
NO_COMMIT = "0" * 40


def passes(paths):
    """The project's tests. Two of the files are fine apart, and fail together."""
    return "src/broken" not in paths and not {"src/left", "src/right"} <= set(paths)


class Witness:
    def __init__(self, repo):
        self.repo = repo
        self.git = Git(repo.git.path)
        self.tips = defaultdict(set, {TRUNK: {repo.tip(TRUNK)}})
        self.pushers = defaultdict(set)
        self.rewritten = set()
        self._parents = {}
        self._labellers = {}
        # By review: its commit, and the target that GitHub compared that with.
        self._shown = {}

    def hear(self, event):
        subject = event.subject
        if event.name == "push" and subject.new != NO_COMMIT:
            self.tips[subject.branch].add(subject.new)
            self.pushers[subject.branch].add(event.sender.login)
            if subject.forced:
                self.rewritten.add(subject.branch)
        elif (event.name, event.action) == ("pull_request", "opened"):
            self._parents[subject] = self._stacked_on(subject)
        elif (event.name, event.action) == ("pull_request", "labeled"):
            self._labellers[subject, event.payload["label"]["name"]] = event.sender
        elif (event.name, event.action) == ("pull_request_review", "submitted"):
            review = subject.reviews[-1]
            self._shown[review] = review.commit_id, subject.base_sha

    def can_write(self, account):
        role = self.repo.role_of(account)
        return account.type == "User" and role in ("write", "maintain", "admin")

    def node_of(self, branch):
        found = re.fullmatch(r"foureyes/node-(\d+)", branch)
        return found and self.repo.issues[int(found[1])]

    def pull_from(self, branch):
        return next((pull for pull in self.repo.pulls("all") if pull.head_ref == branch), None)

    def ancestors(self, pull):
        parent = self._parents.get(pull)
        return [parent, *self.ancestors(parent)] if parent else []

    def outside_radius(self, branch, paths):
        described = self.node_of(branch) or self.pull_from(branch)
        radius = re.search(r"### Blast radius\n(\S+)", described.body or "")
        return sorted(path for path in paths if radius and not path.startswith(radius[1]))

    def base_of(self, pull, commit):
        branches = [TRUNK, *(ancestor.head_ref for ancestor in self.ancestors(pull))]
        return self.git.last_taken_in(commit, set().union(*(self.tips[b] for b in branches)))

    def own_paths(self, pull, commit):
        return changed(self.git.files(self.base_of(pull, commit)), self.git.files(commit))

    def restacked(self, pull, commit, trunk):
        return carried(*map(self.git.files, (self.base_of(pull, commit), commit, trunk)))

    def has_label(self, pull, name):
        present = any(label.name == name for label in pull.labels)
        return present and self.can_write(self._labellers[pull, name])

    def is_asked(self, pull, surely=False):
        """Whether a label reaches past a closed pull request is left to the App."""

        def reached(other):
            return takewhile(lambda one: not (surely and one.closed_at), self.ancestors(other))

        above = [other for other in self.repo.pulls() if pull in reached(other)]
        labelled = any(self.has_label(one, MERGE) for one in (pull, *above))
        return labelled or bool(self.node_of(pull.head_ref))

    def is_independent(self, pull, account):
        asker = (self.node_of(pull.head_ref) or pull).user
        involved = {asker.login, *self.pushers[pull.head_ref]}
        return self.can_write(account) and account.login not in involved

    def objectors(self, pull):
        return {review.user.login for review in self._standing(pull, "CHANGES_REQUESTED")}

    def approvers(self, pull, trunk, files, as_shown=True):
        """Those who approved the very change that turns `trunk` into `files`.

        After a parent is rewritten GitHub shows reviewers more than the change itself. With
        `as_shown`, what they were shown counts as approved too.
        """
        found = set()
        for review in self._standing(pull, "APPROVED"):
            commit, target = self._shown[review]
            results = [self.restacked(pull, commit, trunk)]
            if as_shown:
                shown = self.git.merge_base(target, commit), commit, trunk
                results.append(carried(*map(self.git.files, shown)))
            if files in results and self.is_independent(pull, review.user):
                found.add(review.user.login)
        return found

    def results(self, commit):
        """Each producer's latest run of the required check."""
        suites = self.repo.suites.get(commit, [])
        runs = [run for suite in suites for run in suite.runs if run.name == CHECK]
        return {run.suite.app.slug: run for run in sorted(runs, key=lambda run: run.id)}

    def _standing(self, pull, state):
        latest = {review.user: review for review in pull.reviews if review.state != "COMMENTED"}
        return [r for r in latest.values() if r.state == state and self.can_write(r.user)]

    def _stacked_on(self, pull):
        if node := self.node_of(pull.head_ref):
            named = re.search(r"### Stacked on\n#(\d+)", node.body)
            return named and (
                self.pull_from(f"foureyes/node-{named[1]}") or self.repo.issues[int(named[1])]
            )
        return self.pull_from(pull.base_ref)


def guardians_needed(paths):
    """One of each group must approve."""
    return [who for under, who in GUARDIANS.items() if any(p.startswith(under) for p in paths)]
