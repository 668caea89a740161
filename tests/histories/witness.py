"""What people did and saw in one repository and its forks. Nothing here is the App's."""

import re
from collections import defaultdict
from itertools import takewhile

TRUNK = "main"
# The last has no customary name. It is long-lived because a rule names it.
SIDES = ("develop", "release/1", "integration")
RULED_SIDE = SIDES[-1]
MERGE, HOLD, URGENT = "foureyes:merge", "foureyes:hold", "foureyes:urgent"
CANDIDATES = "foureyes/line/"
CHECK = "test"
# Where the required job only sums up, this is the one that runs the tests.
INNER_JOB = "suite"
VAULT = "src/vault/"
GUARDIANS = {VAULT: {"reviewer"}, ".github/": {"maintainer", "admin"}}
NO_COMMIT = "0" * 40


def passes(paths):
    """The project's tests. Two of the files are fine apart, and fail together."""
    return "src/broken" not in paths and not {"src/left", "src/right"} <= set(paths)


def source(pull):
    """A branch is known by its repository and its name, since a fork may use any name."""
    return pull.head_repo, pull.head_ref


class Witness:
    def __init__(self, repo, git, targets):
        self.repo, self.git, self.targets = repo, git, targets
        self.is_frozen = False
        # Each branch's every tip, oldest first.
        self.tips = [((repo, TRUNK), repo.tip(TRUNK))]
        self.pushers = defaultdict(set)
        self.rewritten = set()
        self._parents = {}
        self._labellers = {}
        # By review: its commit, where the change began, where GitHub's diff of it began, and the
        # target that it was bound for.
        self._shown = {}

    def hear(self, event):
        subject = event.subject
        if event.name == "push" and subject.new != NO_COMMIT:
            branch = event.repo, subject.branch
            self.tips.append((branch, subject.new))
            self.pushers[branch].add(event.sender.login)
            if subject.forced:
                self.rewritten.add(branch)
        elif (event.name, event.action) == ("pull_request", "opened"):
            self._parents[subject] = self._stacked_on(subject)
        elif (event.name, event.action) == ("pull_request", "labeled"):
            self._labellers[subject, event.payload["label"]["name"]] = event.sender
        elif (event.name, event.action) == ("pull_request_review", "submitted"):
            review = subject.reviews[-1]
            commit, target = review.commit_id, self.target_of(subject)
            shown_from = self.git.merge_base(subject.base_sha, commit)
            self._shown[review] = commit, self.base_of(subject, commit), shown_from, target
        elif (event.name, event.action) == ("issue_comment", "created"):
            said = event.payload["comment"]["body"]
            if said.endswith("freeze") and self.can_maintain(event.sender):
                self.is_frozen = said == "/foureyes freeze"

    def can_write(self, account):
        role = self.repo.role_of(account)
        return account.type == "User" and role in ("write", "maintain", "admin")

    def can_maintain(self, account):
        return self.repo.role_of(account) in ("maintain", "admin")

    def pulls(self, state="open"):
        """People's and agents', and none of the line's candidates."""
        return [one for one in self.repo.pulls(state) if not one.head_ref.startswith(CANDIDATES)]

    def target_of(self, pull):
        roots = (one.base_ref for one in (pull, *self.ancestors(pull)))
        return next((branch for branch in roots if branch in self.targets), TRUNK)

    def tip_for(self, pull):
        return self.repo.tip(self.target_of(pull))

    def is_held_by_a_freeze(self, pull):
        covering = [one for one in self.pulls() if pull in self.ancestors(one)]
        urgent = (one for one in (pull, *covering) if self.has_label(one, URGENT))
        return self.is_frozen and not any(
            self.can_maintain(self._labellers[one, URGENT]) for one in urgent
        )

    def is_long_lived(self, branch):
        return branch[0] is self.repo and branch[1] in (TRUNK, *SIDES)

    def is_fork(self, pull):
        return pull.head_repo is not self.repo

    def node_of(self, name):
        found = re.fullmatch(r"foureyes/node-(\d+)", name)
        return found and self.repo.issues[int(found[1])]

    def pulls_from(self, branch):
        return [pull for pull in self.repo.pulls("all") if source(pull) == branch]

    def ancestors(self, pull):
        parent = self._parents.get(pull)
        return [parent, *self.ancestors(parent)] if parent else []

    def has_landed(self, pull):
        """Whether it was merged, and then reached a target."""
        if not pull.merged_at or pull.base_ref in self.targets:
            return bool(pull.merged_at)
        later = self.repo.merged[self.repo.merged.index(pull) + 1 :]
        return any(source(p) == (self.repo, pull.base_ref) and self.has_landed(p) for p in later)

    def outside_radius(self, pull, paths):
        described = self.node_of(pull.head_ref) or pull
        return outside_radius(described, paths)

    def base_of(self, pull, commit):
        """Where the change begins. None where that is its target, and so git's to find."""
        trunk, history = (self.repo, self.target_of(pull)), self.git.history(commit)
        below = {trunk, *map(source, self.ancestors(pull))}
        branch, tip = next(t for t in reversed(self.tips) if t[0] in below and t[1] in history)
        if branch != trunk:
            return tip
        if pull.base_ref not in self.targets and not self.ancestors(pull):
            return self.git.merge_base(pull.base_sha, commit)
        return None

    def own_paths(self, pull, commit):
        return self._paths(pull, self.base_of(pull, commit), commit)

    def restacked(self, pull):
        """The files that it would leave on its target's present tip, or None on a conflict."""
        head = pull.head_sha
        return self.git.merge(self.tip_for(pull), head, self.base_of(pull, head))

    def has_label(self, pull, name):
        present = any(label.name == name for label in pull.labels)
        return present and self.can_write(self._labellers[pull, name])

    def is_asked(self, pull, surely=False):
        """Whether a label reaches past a closed or another's pull request is left to the App."""

        def covers(other):
            def is_plain(one):
                return not (surely and (one.closed_at or one.user is not other.user))

            reached = takewhile(is_plain, self.ancestors(other))
            return other.user is pull.user and not self.is_fork(other) and pull in reached

        labelled = any(self.has_label(p, MERGE) for p in (pull, *filter(covers, self.pulls())))
        return labelled or (not self.is_fork(pull) and bool(self.node_of(pull.head_ref)))

    def is_independent(self, pull, account):
        asker = (self.node_of(pull.head_ref) or pull).user
        involved = {asker.login, *self.pushers[source(pull)]}
        return self.can_write(account) and account.login not in involved

    def objectors(self, pull):
        return {review.user.login for review in self._standing(pull, "CHANGES_REQUESTED")}

    def approvers(self, pull, trunk, files, as_shown=True):
        """Who approved the very change that turns `trunk` into `files`, with the paths each saw.

        After a parent is rewritten GitHub shows reviewers more than the change itself. With
        `as_shown`, what they were shown counts as approved too.
        """
        found = defaultdict(set)
        for review in self._standing(pull, "APPROVED"):
            commit, base, shown_from, target = self._shown[review]
            if target != self.target_of(pull):
                continue
            for start in (base, shown_from) if as_shown else (base,):
                is_same = self.git.merge(trunk, commit, start) == files
                if is_same and self.is_independent(pull, review.user):
                    found[review.user.login] |= self._paths(pull, start or shown_from, commit)
        return dict(found)

    def results(self, pull, files=None):
        """Each producer's latest run of the required check on its head.

        With `files`, runs that tested other files for another pull request are left out.
        """

        def counts(workflow):
            is_own = not (files and workflow) or workflow.pull == pull.number
            return is_own or self.git.files(workflow.tree) == files

        suites = [s for s in self.repo.suites.get(pull.head_sha, []) if counts(s.workflow)]
        runs = [run for suite in suites for run in suite.runs if run.name == CHECK]
        return {run.suite.app.slug: run for run in sorted(runs, key=lambda run: run.id)}

    def failed_for_another(self, pull):
        """GitHub does not say for which pull request a run was, so the App must count it."""
        workflows = (suite.workflow for suite in self.repo.suites.get(pull.head_sha, []))
        others = (one for one in workflows if one and one.pull not in (None, pull.number))
        return any(one.conclusion == "failure" for one in others)

    def tested(self, run):
        workflow = run.suite.workflow
        return self.git.files(workflow.tree if workflow else run.suite.head_sha)

    def has_passed(self, pull, files):
        """Whether CI really ran the tests on these files, for one of its heads or a candidate.

        Of each producer's runs on a commit, only the latest on those files counts.
        """
        tips = {
            tip
            for branch, tip in self.tips
            if branch == source(pull) or branch[1].startswith(CANDIDATES)
        }
        for commit in {*tips, pull.head_sha}:
            suites = self.repo.suites.get(commit, [])
            runs = sorted(
                (r for s in suites for r in s.runs if r.name == CHECK), key=lambda r: r.id
            )
            latest = {run.suite.app: run for run in runs if self.tested(run) == files}
            for run in latest.values():
                inner = {job.conclusion for job in run.suite.latest() if job.name == INNER_JOB}
                if {run.conclusion, *inner} == {"success"}:
                    return True
        return False

    def _paths(self, pull, base, commit):
        return self.git.changed(base or self.git.merge_base(self.tip_for(pull), commit), commit)

    def _standing(self, pull, state):
        latest = {review.user: review for review in pull.reviews if review.state != "COMMENTED"}
        return [r for r in latest.values() if r.state == state and self.can_write(r.user)]

    def _stacked_on(self, pull):
        target = self.repo, pull.base_ref
        if (node := self.node_of(pull.head_ref)) and pull.user.type == "Bot":
            if not (named := re.search(r"### Stacked on\n#(\d+)", node.body)):
                return None
            parents = self.pulls_from((self.repo, f"foureyes/node-{named[1]}"))
            return parents[0] if parents else self.repo.issues[int(named[1])]
        if self.is_long_lived(target) or self.is_long_lived(source(pull)):
            return None
        return self.pulls_from(target)[0]


def outside_radius(described, paths):
    radius = re.search(r"### Blast radius\n(\S+)", described.body or "")
    return sorted(path for path in paths if radius and not path.startswith(radius[1]))


def unguarded(paths, approvers):
    """Each group of guardians of which none has approved, and seen, all of its paths."""
    return [
        who
        for under, who in GUARDIANS.items()
        for path in sorted(paths)
        if path.startswith(under) and not any(path in approvers.get(login, ()) for login in who)
    ]
