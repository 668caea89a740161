"""A model of one repository on GitHub: what people can do there, and what the App would hear."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import yaml

from policies.config import POLICY_PATH
from policies.issues.briefs import ORDER_LABELS, FrozenIssue, Order
from policies.model import acts
from policies.model.github import Activity, Issue, IssueEvent, Permission, Pull, RepoInfo, Review
from policies.model.graph import Person
from policies.rules.branch_rules import MERGE_METHODS, BranchRules
from policies.rules.checks import Reported
from tests.model.git import Git

REPOSITORY, TRUNK, BOT = "acme/shop", "main", "foureyes[bot]"
LEVELS = {"admin": "admin", "reader": "read"}
POLICY = {
    "image": "example",
    "builder": {"command": "build"},
    "verifier": {"command": "verify"},
    "tests": {"unit": "test"},
    "required_checks": ["ci"],
    "protected": [{"paths": ["billing/"], "approvers": ["@owner"]}],
    "contracts": [{"paths": ["api.json"]}],
    # Most tables are of one pull request at the front. Those of the line say otherwise.
    "line": {"parallel": 1},
}
FILES = {
    "src/a.py": "a",
    "src/b.py": "b",
    "docs/guide.md": "guide",
    "billing/rates.py": "rates",
    "api.json": '{"version": 1}',
}


def policy_text(**keys):
    return yaml.safe_dump({key: v for key, v in (POLICY | keys).items() if v is not None})


class Hub:
    def __init__(self):
        self.unresolved = []
        # What an edited description said at its merge.
        self.descriptions = {}
        self.git, self.ids = Git(), count(1)
        self.now = self.since = datetime(2026, 1, 1, tzinfo=UTC)
        self.branches = {TRUNK: self.git.edit(None, FILES | {POLICY_PATH: policy_text()})}
        self.rules, self.rules_error = BranchRules(), None
        self.branch_rules = defaultdict(BranchRules)
        self.settings = RepoInfo(1, REPOSITORY, TRUNK, MERGE_METHODS, True, False, False)
        self.teams, self.levels = {}, dict(LEVELS)
        self.issues, self.pulls, self.landed, self.deployments = {}, {}, {}, []
        self.reviews, self.events = defaultdict(list), defaultdict(list)
        self.activity, self.checks = defaultdict(list), defaultdict(list)
        # Each act that the App heard of, with the branch that it was a push to.
        self.heard = []
        self.webhooks = True

    def wait(self, **time):
        self.now += timedelta(**time)

    def permission(self, login):
        level = self.levels.get(login, "write")
        return Permission(level, level, level != "read", level in ("admin", "maintain"))

    def head(self, number):
        return self.pulls[number].head_sha

    def trunk_texts(self):
        return self.git.texts(self.branches[TRUNK])

    def set_rules(self, **rules):
        self.rules = replace(self.rules, **rules)

    def set_policy(self, **keys):
        self.commit(TRUNK, {POLICY_PATH: policy_text(**keys)}, by="admin")

    def commit(self, branch, edits, by="author", start=TRUNK, message="Edit"):
        parent = self.branches.get(branch) or self.branches.get(start, start)
        author = Person(by, f"{by}@example.com")
        return self.push(branch, self.git.edit(parent, edits, message, author, self.now), by)

    def push(self, branch, commit, by="author"):
        before = self.branches.get(branch)
        forced = before and not self.git.is_ancestor(before, commit)
        self.branches[branch] = commit
        self.log_push(branch, "force_push" if forced else "push", by, before, commit)
        self.hear(acts.PushAct, None, by, branch, before=before, after=commit, by_bot=by == BOT)
        for pull in self.open_pulls(head_ref=branch):
            self.edit(pull.number, head_sha=commit)
            if self.rules.dismiss_stale_approvals:
                self.dismiss(pull.number)
        return commit

    def delete_branch(self, branch, by="author"):
        self.log_push(branch, "branch_deletion", by, self.branches.pop(branch), None)
        for pull in (*self.open_pulls(base_ref=branch), *self.open_pulls(head_ref=branch)):
            self.close(pull.number, by)

    def open_pulls(self, **having):
        found = (pull for pull in self.pulls.values() if pull.state == "open")
        return [p for p in found if all(getattr(p, name) == v for name, v in having.items())]

    def open_pull(self, branch, into=TRUNK, by="author", **more):
        number, head = self._number(), self.branches[branch]
        self.pulls[number] = Pull(
            number, "A change", "", "open", False, None, False, by, (), branch, head, REPOSITORY,
            False, into, self.branches[into], True, False, self.now, self.now, None,
        )  # fmt: skip
        self.edit(number, **more)
        return number

    def open_issue(self, body, by="author"):
        number = self._number()
        self.issues[number] = Issue(
            number, number, REPOSITORY, "A task", body, "open", (), by, False, self.now, self.now
        )
        return number

    def edit(self, number, **fields):
        kind = self.pulls if number in self.pulls else self.issues
        kind[number] = replace(kind[number], **fields)

    def close(self, number, by="author"):
        self.edit(number, state="closed")
        self.log_event(number, "closed", by)

    def retarget(self, number, into, by="author"):
        self.edit(number, base_ref=into)
        self.log_event(number, "base_ref_changed", by)

    def label(self, number, label, by="author", added=True):
        one = self.pulls.get(number) or self.issues[number]
        others = [name for name in one.labels if name != label]
        self.edit(number, labels=(*others, label) if added else tuple(others))
        event = "labeled" if added else "unlabeled"
        self.events[number].append(IssueEvent(0, event, by, False, label, None, self.now))
        counts, order = self.permission(by).can_write, None
        if label in ORDER_LABELS and added and counts:
            frozen = FrozenIssue(number, one.title, one.body)
            order = Order(f"label-{next(self.ids)}", label, (by,), self.now, frozen)
        said = {"label": label, "added": added, "counts": counts, "by_bot": False, "order": order}
        said["by_maintainer"] = self.permission(by).can_maintain
        self.hear(acts.LabelAct, number, by, doubtful=(), foreign=(), **said)

    def unlabel(self, number, label, by="author"):
        self.label(number, label, by, added=False)

    def command(self, number, name, argument="", by="author"):
        said = {"name": name, "argument": argument, "counts": self.permission(by).can_write}
        said["by_maintainer"] = self.permission(by).can_maintain
        known = {"nearest": None, "comment": next(self.ids), "knows_radius": True, "radius": None}
        self.hear(acts.CommandAct, number, by, **said, **known)

    def review(self, number, by="reviewer", state="approved", radius=None):
        pull, id = self.pulls[number], next(self.ids)
        self.reviews[number].append(
            Review(id, by, by.endswith("[bot]"), state.upper(), pull.head_sha, "", self.now)
        )
        seen = {"commit": pull.head_sha, "target": pull.base_ref, "radius": radius}
        seen["target_tip"] = self.branches[pull.base_ref]
        counts = state == "changes_requested" and self.permission(by).can_write
        said = {"review": id, "state": state, "counts": counts, "text": "Rename it.", "paths": ()}
        self.hear(acts.ReviewAct, number, by, **seen, **said)

    def dismiss(self, number):
        self.reviews[number] = [
            replace(review, state="DISMISSED") if review.state == "APPROVED" else review
            for review in self.reviews[number]
        ]

    def report(self, number, conclusion="success", name="ci", app="github-actions"):
        """CI's result for the present head."""
        self.report_on(self.head(number), conclusion, name, app, number)

    def report_on(self, commit, conclusion="success", name="ci", app="github-actions", suite=0):
        self.wait(seconds=5)
        self.checks[commit].append(
            Reported(next(self.ids), name, conclusion, app, started_at=self.now, suite=suite)
        )

    def merge(self, number, by="admin", method="squash"):
        """As GitHub does it, from the merge base. False on a conflict."""
        pull, git = self.pulls[number], self.git
        tip = self.branches[pull.base_ref]
        merged = git.restack(pull.head_sha, tip, tip)
        if merged.conflicts:
            return False
        parents = [tip, pull.head_sha] if method == "merge" else [tip]
        self.landed[number] = git.make_commit(merged.tree, parents, f"Land #{number}")
        self.edit(number, state="closed", merged=True, merged_by=by, merged_at=self.now)
        self.push(pull.base_ref, self.landed[number], by)
        return True

    def hear(self, kind, number, by, pushed_to=None, **said):
        id = next(self.ids)
        if self.webhooks:
            times = {"at": self.now, "received_at": self.now}
            act = kind(id=id, key=f"act:{id}", actor=by, number=number, **times, **said)
            self.heard.append((act, pushed_to))
        self.wait(seconds=5)

    def _number(self):
        return len(self.issues) + len(self.pulls) + 1

    def log_event(self, number, event, by):
        self.wait(seconds=1)
        self.events[number].append(IssueEvent(0, event, by, by == BOT, None, None, self.now))

    def log_push(self, branch, kind, by, before, after):
        self.activity[branch].insert(
            0, Activity(next(self.ids), kind, by, by == BOT, before, after, self.now)
        )
