"""What a reviewer who asked for changes is told once the Builder has answered."""

from collections.abc import Iterator

from policies.landing.revision import Revision
from policies.messages import conversation as words
from policies.messages.node import ONLY_REPLIED
from policies.model.acts import ReviewAct
from policies.model.github import Pull
from policies.model.graph import Graph, changed_paths
from policies.model.node import Node
from policies.model.outputs import Post, ReplyInThread, comment_key, notice
from policies.model.records import AttemptRecord
from policies.model.snapshot import Snapshot
from policies.paths.rules import Radius
from policies.rules.attempts import Epoch
from policies.runs.verdicts import read_replies


def thread_replies(s: Snapshot, git: Graph, node: Node, pull: Pull) -> Iterator[ReplyInThread]:
    for review in _demands(s, node):
        answers = _answers(node, review)
        for thread, path in review.threads if answers else ():
            # A later review that names the thread again shares this answer.
            key = f"reply:{thread}:{answers[0].epoch}"
            if key in s.written:
                continue
            changing = [one for one in answers if _changed(git, node, one, path)]
            said = (_replies(s, attempt).get(thread) for attempt in (*changing, *answers))
            commit = (changing or answers)[-1].published
            body = words.reply(next(filter(None, said), None), commit, file_changed=bool(changing))
            yield ReplyInThread(pull.number, thread, key, body)


def what_changed_since(s: Snapshot, git: Graph, node: Node, at: Revision) -> Iterator[Post]:
    """The version that they saw is put on today's base first, so that restacks do not show."""
    for review in _demands(s, node):
        answers = [one for one in _answers(node, review) if one.published]
        seen = next((head for head in s.heads.on_branch if head.commit == review.commit), None)
        key = f"since:{review.actor}:{answers[0].epoch}" if answers else ""
        if not (key and seen) or comment_key(at.pull.number, key) in s.written:
            continue
        then = git.merge_trees(seen.base, seen.commit, at.base).tree
        diff = git.patch(git.scratch(then, [at.base], "As reviewed"), at.head)
        link = f"../compare/{seen.commit}..{at.head}" if then == git.tree(seen.commit) else None
        yield notice(
            at.pull.number, key, words.changed_since(review.actor, seen.commit, link, diff)
        )


def _demands(s: Snapshot, node: Node) -> list[ReviewAct]:
    given = {one.id for one in node.instructions}
    return [review for review in s.acts.of(ReviewAct) if review.id in given]


def _answers(node: Node, review: ReviewAct) -> list[AttemptRecord]:
    """The attempts of the first epoch since the review that pushed something, or would not."""
    since = [one for one in node.attempts if Epoch.parse(one.epoch).instruction >= review.id]
    ended = [one for one in since if one.published or one.why == ONLY_REPLIED]
    return [one for one in ended if one.epoch == ended[0].epoch]


def _changed(git: Graph, node: Node, attempt: AttemptRecord, path: str) -> bool:
    """The documentation joins an attempt's work only as that is pushed."""
    document = node.policy.document
    pushed = attempt.published if document and Radius(document.paths).covers(path) else None
    return path in changed_paths(git, attempt.start, pushed or attempt.commit or attempt.start)


def _replies(s: Snapshot, attempt: AttemptRecord) -> dict[int, str]:
    own = (run for run in s.runs if (run.issue, run.attempt) == (attempt.issue, attempt.number))
    results = [run.result for run in own if run.role == "builder" and run.result]
    return read_replies(results[-1]) if results else {}
