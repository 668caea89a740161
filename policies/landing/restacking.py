"""The next push to a pull request's branch: a new base, its release to CI, or the marker."""

from policies.landing.base_status import brings_marker
from policies.landing.blockers import find_blockers, is_stuck
from policies.landing.entry import waits_outside
from policies.landing.judgement import Judgement
from policies.messages import commits
from policies.model.graph import Graph
from policies.model.questions import LandingsOf, RulesOn
from policies.model.snapshot import Snapshot
from policies.model.steps import NewCommit, PushCommits, RememberOtherCi, UpdateFork
from policies.rules.blockers import may_take_front
from policies.rules.marker import says_skip_ci
from policies.rules.pace import ci_required_by_github
from policies.rules.restacks import Position, next_push
from policies.stacks.authorship import is_builders_alone
from policies.stacks.bases import former_bases, own_commits
from policies.stacks.before_push import BeforePush, before_push
from policies.stacks.pushes import empty_push
from policies.stacks.stack import node_on_its_branch


def wanted_push(s: Snapshot, git: Graph, j: Judgement) -> PushCommits | RememberOtherCi | None:
    at, parent = j.at, j.at.stack.open_parent
    if j.base.long_lived or is_stuck(s, j) or node_on_its_branch(s, s.change):
        return None
    incoming = parent and parent.record and parent.record.incoming
    if incoming and not says_skip_ci(git.commit(at.head).message):
        return empty_push(git, at.pull, at.base, at.head, released=False)
    due = _due(s, git, j)
    if due == "restack" and (restacked := _restack(s, git, j)):
        return restacked
    if not (due and j.skips_ci and j.released):
        return None
    if _sheds_marker(s, git, j) and not j.base.parent_rewritten:
        return _replay(s, git, j, at.base, git.tree(at.head), released=True)
    return empty_push(git, at.pull, at.base, at.head, released=True)


def wanted_update(s: Snapshot, git: Graph, j: Judgement) -> UpdateFork | None:
    """The App cannot push to a fork. GitHub can, if its author allows that."""
    onto = j.base.onto
    if onto is None or not j.asked or is_stuck(s, j) or _due(s, git, j) != "restack":
        return None
    return UpdateFork(j.at.head, onto) if _restacked_tree(git, j, onto) else None


def _due(s: Snapshot, git: Graph, j: Judgement) -> str | None:
    merging = any(one.state == "intended" for one in s.ask(LandingsOf(j.at.pull.number)))
    if j.at.work or j.paths.policy is None or merging or j.at.base == j.at.head:
        return None
    protected = {path for touched in j.paths.touched_rules for path in touched.paths}
    ready = j.readiness
    position = Position(
        asked=j.asked,
        orphaned=j.base.orphaned,
        parent_open=j.at.stack.open_parent is not None,
        parent_has_new_content=j.base.outdated,
        parent_rewritten=j.base.parent_rewritten,
        on_target=j.base.on_target,
        on_target_tip=j.at.base == s.target_tip,
        retargeted=j.base.needs_a_new_run,
        # A replay of unreleased work has the marker again, and so would need another.
        needs_rebase=j.base.needs_rebase and j.released_once_restacked,
        hides_protected=not j.paths.violations and not protected.isdisjoint(j.paths.moved),
        pace=ready.pace,
        tree_passed=ready.passed is not None,
        head_in_test=ready.own.state == "running",
        as_it_stands=j.base.as_it_stands,
        fits=ready.fits,
        head_needs_ci=bool(ci_required_by_github(j.paths.policy, s.rules)),
        is_front=j.is_front,
        eligible=may_take_front({b.code for b in find_blockers(s, git, j)})
        and not waits_outside(j),
        line_idle=s.line.state == "idle",
        rules_dismiss=s.rules.dismisses,
        skips_ci=j.skips_ci,
        released=j.released,
    )
    return next_push(position)


def _restacked_tree(git: Graph, j: Judgement, onto: str) -> str | None:
    """None if it conflicts, or is not known to stay inside the blast radius."""
    paths, merged = j.paths, git.restack(j.at.head, j.at.base, onto)
    strays = paths.radius.outside(git.changes(onto, merged.tree)) if paths.radius else ()
    unfit = merged.conflicts or strays or paths.violations or paths.radius_errors
    return None if unfit else merged.tree


def _restack(s: Snapshot, git: Graph, j: Judgement) -> PushCommits | RememberOtherCi | None:
    at, onto, released = j.at, j.base.onto, j.released_once_restacked
    if onto is None or j.base.would_widen or not (tree := _restacked_tree(git, j, onto)):
        return None
    if not released and (held := before_push(s, git, at.stack, onto)):
        return None if isinstance(held, BeforePush) else held
    if j.base.must_be_linear or (released and _sheds_marker(s, git, j)):
        return _replay(s, git, j, onto, tree, released=released)
    return PushCommits(
        why="restack",
        commits=(NewCommit(tree, commits.restack(at.pull.number, at.pull.base_ref)),),
        start=at.head,
        merged=None if git.is_ancestor(onto, at.head) else onto,
        base=onto,
        target=at.pull.base_ref,
        expected=at.head,
        released=released,
    )


def _sheds_marker(s: Snapshot, git: Graph, j: Judgement) -> bool:
    """Whether a release replaces the node's commits, which it never does to a person's.

    GitHub's message for a squash by hand repeats each commit's, and with them the marker.
    """
    at = j.at
    if not (s.change.is_node and j.skips_ci and brings_marker(s, git, at)):
        return False
    own = own_commits(s, git, at.stack, at.base, at.head)
    ours = all(commits.is_ours(commit.message) for commit in own)
    if not (ours and is_builders_alone(s.heads, git, at.base, at.head)):
        return False
    return not s.ask(RulesOn(at.pull.head_ref)).blocks_force_push


def _replay(
    s: Snapshot, git: Graph, j: Judgement, onto: str, wanted: str, *, released: bool
) -> PushCommits:
    """Each commit with its author and message. What merges resolved goes in one more at the end."""
    at, tree, steps = j.at, git.tree(onto), []
    bases = [onto, *former_bases(s, git, at.stack, at.base)]
    for commit in reversed(git.first_parents(at.head, bases)):
        if len(commit.parents) != 1:
            continue
        before, tree = tree, git.merge_trees(commit.parents[0], commit.sha, tree).tree
        if tree != before or not commits.is_ours(commit.message):
            steps.append(NewCommit(tree, commit.message, commit.author))
    # On a person's commit the marker would pass for theirs, and no longer for unreleased work's.
    if not steps or tree != wanted or not (released or commits.is_ours(steps[-1].message)):
        steps.append(NewCommit(wanted, commits.restack(at.pull.number, at.pull.base_ref)))
    return PushCommits(
        why="replay",
        commits=tuple(steps),
        start=onto,
        base=onto,
        target=at.pull.base_ref,
        expected=at.head,
        released=released,
    )
