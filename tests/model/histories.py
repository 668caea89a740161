"""Seeded histories through `decide` alone, watched by an oracle that knows nothing of the App."""

import random
from collections import defaultdict
from dataclasses import replace

from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL
from policies.model.records import ENDED
from policies.rules.blockers import may_keep_front
from tests.model.hub import BOT, TRUNK
from tests.model.world import IDLE, World

STEPS, MAX_CHANGES = 25, 8
LONG_LIVED = (TRUNK, "develop")
WRITERS = ("author", "other", "reviewer", "owner")


class Watched(World):
    """Every text is written once, so a blob says whose work a tree holds."""

    def __init__(self):
        super().__init__()
        self.hands, self.own = defaultdict(set), defaultdict(set)
        self.shown, self.green = {}, set()
        self.unreleased, self.holds, self.asked = set(), set(), set()
        self.landings_by_app = 0

    def blobs(self, commit):
        return set(self.git.files(commit).values())

    def diff(self, base, head):
        return {(c.path, c.new_blob or f"no {c.path}") for c in self.git.changes(base, head)}

    def commit(self, branch, edits, by="author", **more):
        made = super().commit(branch, edits, by, **more)
        self.hands[branch].add(by)
        self.own[branch] |= {self.git.files(made).get(path) for path in edits}
        self.unreleased -= self.blobs(made)
        return made

    def review(self, number, by="reviewer", state="approved", radius=None):
        super().review(number, by, state, radius)
        head, target = self.head(number), self.branches[self.pulls[number].base_ref]
        bases = self.git.merge_bases(head, target)
        self.shown[self.reviews[number][-1].id] = set().union(*(self.diff(b, head) for b in bases))
        if state == "approved" and by in WRITERS:
            self.unreleased -= {blob for _, blob in self.shown[self.reviews[number][-1].id]}

    def run_ci(self, number, conclusion="success"):
        """As Actions does: for each pull request of the head, merged with its target."""
        head = self.head(number)
        for pull in self.open_pulls(head_sha=head):
            target = self.branches[pull.base_ref]
            merged = self.git.restack(head, target, target)
            has_run = any(report.suite == pull.number for report in self.checks[head])
            if not ("[skip ci]" in self.git.commit(head).message or merged.conflicts or has_run):
                self.report(pull.number, conclusion)
                self.green |= {merged.tree} if conclusion == "success" else set()

    def try_candidate(self, number):
        """As the line does for one whose own head will not serve."""
        change, tip = self.changes[number], self.branches[TRUNK]
        entry, merged = change.in_line, self.git.restack(change.head, change.base, tip)
        if not (entry.alone or entry.waits or merged.conflicts):
            assert not self.unreleased & self.blobs(merged.tree), "unreleased work in a candidate"
            self.candidate(number)
            self.green.add(merged.tree)

    def push(self, branch, commit, by="author"):
        before = self.branches.get(branch)
        if by == BOT and commit not in self.landed.values():
            assert branch not in LONG_LIVED, "a push to a long-lived branch"
            if "[skip ci]" not in self.git.commit(commit).message:
                assert not self.unreleased & self.blobs(commit), "unreleased work reaches CI"
            if before:
                # What the trunk, or a branch that is merged in, has edited further is not lost.
                tips = (self.branches[TRUNK], *self.git.commit(commit).parents[1:])
                elsewhere = set().union(*(self.blobs(c) for t in tips for c in self.git.history[t]))
                lost = self.own[branch] & self.blobs(before) - self.blobs(commit) - elsewhere
                assert not lost or branch.startswith("foureyes/"), "a person's work is lost"
        return super().push(branch, commit, by)

    def merge(self, number, by="admin", method="squash"):
        pull = self.pulls[number]
        before = self.branches[pull.base_ref]
        merged = super().merge(number, by, method)
        if by == BOT:
            self._judge_landing(pull, before, self.landed[number])
        else:
            self.unreleased -= self.blobs(pull.head_sha) | self.blobs(self.branches[pull.base_ref])
        return merged

    def _judge_landing(self, pull, before, after):
        self.landings_by_app += 1
        assert pull.base_ref == TRUNK and not pull.draft and pull.number not in self.holds
        assert pull.author == BOT or pull.author in self.asked, "nobody asked"
        assert self.git.tree(after) in self.green, "the tree was not tested"
        latest = {review.author: review for review in self.reviews[pull.number]}
        latest = {login: review for login, review in latest.items() if login in WRITERS}
        assert all(review.state != "CHANGES_REQUESTED" for review in latest.values())
        involved = {pull.author, *self.hands[pull.head_ref]}
        seen = {
            login: self.shown[review.id]
            for login, review in latest.items()
            if review.state == "APPROVED" and login not in involved
        }
        landed = self.diff(before, after)
        content = {blob for _, blob in landed}
        assert any(content <= {blob for _, blob in diff} for diff in seen.values()), "unreviewed"
        protected = {change for change in landed if change[0].startswith("billing/")}
        assert protected <= seen.get("owner", set()), "a protected path, without its owner"


class History:
    def __init__(self, seed):
        self.random, self.w, self.log = random.Random(seed), Watched(), []

    def play(self):
        w, pick = self.w, self.random.choice
        method = pick(["squash", "squash", "merge", "rebase"])
        w.set_policy(merge_method=method, line={"parallel": pick([1, 5, 5])})
        w.set_rules(dismiss_stale_approvals=self.random.random() < 0.2)
        w.set_rules(up_to_date=self.random.random() < 0.3)
        w.push("develop", w.branches[TRUNK])
        for _ in range(STEPS):
            pulls = w.open_pulls()
            room = len(w.changes) < MAX_CHANGES
            if room and self.random.random() < (0.2 if pulls else 1):
                self._open(pulls)
            elif pulls:
                act, pull = pick(self.ACTS), pick(pulls)
                self.log.append(f"{act.__name__} #{pull.number}")
                act(self, pull)
                # The App may hear of it only later. Its last look must make up for that.
                if self.random.random() < 0.8:
                    w.moved.update(c.number for c in w.changes.values() if c.pull == pull.number)
            self._catch_up()
        return w.landings_by_app

    def _edit(self):
        folder = self.random.choice(["src", "src", "src", "billing"])
        known = sorted(path for path in self.w.trunk_texts() if path.startswith(folder))
        text = f"text {next(self.w.ids)}"
        if known and self.random.random() < 0.4:
            return {self.random.choice(known): None if self.random.random() < 0.15 else text}
        return {f"{folder}/{text[5:]}.py": text}

    def _open(self, pulls):
        w, pick = self.w, self.random.choice
        parent = pick([None, *pulls])
        into = parent.head_ref if parent else TRUNK
        kind = pick(["pull", "pull", "pull", "node", "node", "long-lived"])
        self.log.append(f"open {kind} into {into}")
        if kind == "node":
            more = f"### Stacked on\n\n#{parent.number}" if parent else ""
            number = w.order("src/\nbilling/", more)
            w.hands[w.changes[number].branch].add("author")
        elif kind == "pull":
            by, branch = pick(WRITERS[:2]), f"topic-{next(w.ids)}"
            w.commit(branch, self._edit(), by, start=into)
            w.moved.add(w.open_pull(branch, into, by))
        else:
            branch, into = pick([("develop", TRUNK), (TRUNK, into), ("develop", into)])
            if branch != into and not w.open_pulls(head_ref=branch, base_ref=into):
                w.hands[branch].clear()
                w.commit(branch, self._edit())
                w.moved.add(w.open_pull(branch, into))

    def approve(self, pull):
        self.w.review(pull.number, self.random.choice([*WRITERS, "reader"]))

    def finish(self, pull):
        self.ask(pull)
        self.w.review(pull.number, self.random.choice(["reviewer", "owner", "owner"]))
        self.w.run_ci(pull.number)

    def object(self, pull):
        self.w.review(pull.number, "reviewer", "changes_requested")

    def ask(self, pull):
        self.w.label(pull.number, MERGE_LABEL)
        self.w.asked.add(pull.author)

    def hold(self, pull):
        self.w.holds ^= {pull.number}
        self.w.label(pull.number, HOLD_LABEL, added=pull.number in self.w.holds)

    def test(self, pull):
        self.w.run_ci(pull.number, self.random.choice(["success", "success", "failure"]))

    def amend(self, pull):
        self.w.commit(pull.head_ref, self._edit(), self.random.choice(WRITERS))

    def move_trunk(self, _):
        self.w.commit(TRUNK, self._edit(), "admin")

    def move_file(self, _):
        texts = self.w.trunk_texts()
        if paths := sorted(path for path in texts if path.startswith("src/")):
            path = self.random.choice(paths)
            self.w.commit(TRUNK, {path: None, f"billing/{next(self.w.ids)}": texts[path]}, "admin")

    def retarget(self, pull):
        into = self.random.choice([*LONG_LIVED, *(p.head_ref for p in self.w.open_pulls())])
        if into not in (pull.head_ref, pull.base_ref):
            self.w.retarget(pull.number, into)

    def merge_by_hand(self, pull):
        self.w.merge(pull.number, "admin", self.random.choice(["squash", "merge"]))

    def rework(self, pull):
        nodes = [c.number for c in self.w.changes.values() if c.is_node and c.pull == pull.number]
        for number in nodes:
            self.w.command(number, "modify", "More.")

    def propose_again(self, pull):
        into = self.random.choice(LONG_LIVED)
        taken = self.w.open_pulls(head_ref=pull.head_ref, base_ref=into)
        if into != pull.head_ref and not taken and len(self.w.changes) < MAX_CHANGES:
            self.w.moved.add(self.w.open_pull(pull.head_ref, into, "other"))

    def close(self, pull):
        self.w.close(pull.number)

    ACTS = (
        *[finish] * 9,
        *[test] * 3,
        *(approve, approve, object, ask, hold, amend, amend, move_trunk, move_file, retarget),
        *(merge_by_hand, close, rework, rework, propose_again),
    )

    def _catch_up(self):
        """Passes for what has moved, and the line."""
        w = self.w
        for _ in range(200):
            if w.moved:
                self._pass(min(w.moved))
            elif not self._line():
                return
        raise AssertionError("The App does not come to rest.")

    def _pass(self, number):
        w, before = self.w, self.w.changes.get(number)
        if before is None or before.state != "landed":
            w.look(number)
            while running := w.running(number):
                if running[0].role == "builder":
                    edit = {f"src/{next(w.ids)}.py": f"work {next(w.ids)}"}
                    w.unreleased |= w.blobs(w.git.edit(None, edit))
                    w.build(number, edit)
                else:
                    w.end_run(number, "passed") if running[0].role == "runner" else w.verdict(
                        number
                    )
        w.moved.discard(number)
        after = w.changes.get(number)
        facts = ("state", "head", "released", "incoming", "pull")
        if after and any(getattr(before, name, None) != getattr(after, name) for name in facts):
            w.moved.update(c.number for c in w.changes.values() if c.parent == number != c.number)
            w.moved.update([after.parent] if after.parent in w.changes else [])

    def _line(self):
        """Whether it did anything."""
        w = self.w
        front = w.changes.get(w.line.front)
        if front and front.state not in ENDED and may_keep_front(front.codes):
            if self.random.random() < 0.7:
                w.run_ci(front.pull)
                w.try_candidate(front.number)
            if w.land(front.number):
                self.log.append(f"landed #{front.pull}")
                w.moved.update(c.number for c in w.changes.values() if c.parent == front.number)
                return True
            self._pass(front.number)
            return False
        waiting = [c for c in w.changes.values() if c.eligible_at and may_keep_front(c.codes)]
        first = min(waiting, key=lambda change: change.eligible_at, default=None)
        w.line = replace(IDLE, state="testing", front=first.number, since=w.now) if first else IDLE
        w.moved.update([first.number] if first else [])
        return first is not None


def play(seed):
    """Gives the number of the App's landings."""
    history = History(seed)
    try:
        return history.play()
    except Exception as error:
        error.add_note(f"Seed {seed}: " + "; ".join(history.log))
        raise
