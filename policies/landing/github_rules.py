"""GitHub's rules that would otherwise cost a change a run of CI, and end in a refusal."""

from collections.abc import Iterator

from policies.landing.judgement import Judgement
from policies.landing.merge import commit_message, landing_facts
from policies.messages import commits, stuck
from policies.model.graph import Graph
from policies.model.questions import DeploymentsOf, MergeSettings, UnresolvedThreads
from policies.model.snapshot import Snapshot
from policies.rules.blockers import Blocker
from policies.rules.branch_rules import CommitPattern
from policies.rules.commit_patterns import breaks
from policies.rules.commit_style import signed_off, signs_off, titled


def unmet_rules(s: Snapshot, git: Graph, j: Judgement) -> Iterator[Blocker]:
    rules = s.rules
    if rules.locked:
        yield Blocker("locked", (s.target,))
    if j.asked and not rules.merge_queue and rules.shuts_out(s.repo.bot.removesuffix("[bot]")):
        yield Blocker("restricted", (s.target,))
    if rules.resolved_threads and (paths := s.ask(UnresolvedThreads(j.at.pull.number))):
        yield Blocker("unresolved", tuple(dict.fromkeys(paths)), count=len(paths))
    if not (j.at.queued_from or j.at.stack.open_parent):
        yield from _undeployed(s, j)
    broken = (why for rule in rules.commit_patterns for why in _broken(s, git, j, rule))
    if not j.at.queued_from and (why := next(broken, None)):
        yield Blocker("commit-pattern", (why,))


def _undeployed(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    states = {
        name: {one.state for one in s.ask(DeploymentsOf(j.at.head, name))}
        for name in s.rules.environments
    }
    # A later deployment to the same environment makes one that succeeded inactive.
    lacking = [name for name, found in states.items() if found.isdisjoint(("success", "inactive"))]
    has_failed = any(states[name] and states[name] <= {"failure", "error"} for name in lacking)
    is_ours = any(one.commit == j.at.head and one.origin != "seen" for one in s.heads.on_branch)
    if lacking and is_ours and not has_failed:
        # The App's own push must not cost it its place.
        yield Blocker("checks-pending", tuple(f"deployment to {name}" for name in lacking))
    elif lacking:
        yield Blocker("undeployed", tuple(lacking))


def _broken(s: Snapshot, git: Graph, j: Judgement, rule: CommitPattern) -> Iterator[str]:
    """GitHub holds every commit of a branch to these rules, even for a squash."""
    for commit in git.commits_beyond(j.at.head, [s.target_tip, j.at.base]):
        people = {"author": commit.author, "committer": commit.committer or commit.author}
        if breaks(rule, people[rule.subject].email if rule.subject in people else commit.message):
            yield stuck.commit_breaks(rule, commit.sha, is_ours=commits.is_ours(commit.message))
    method, policy = j.base.method, j.paths.policy
    if rule.subject != "message" or method is None or s.rules.merge_queue:
        return

    def as_written(message: str) -> str:
        signs = signs_off(policy, s.ask(MergeSettings()).demands_sign_off)
        return signed_off(message, s.repo.bot) if signs else message

    restack = titled(policy, commits.restack(j.at.pull.number, s.target))
    if j.base.tree and not j.base.as_it_stands and breaks(rule, as_written(restack)):
        yield stuck.restack_breaks(rule)
    landing = commit_message(s, git, method, landing_facts(s, j, ())) if method != "rebase" else ()
    if landing and breaks(rule, as_written("\n\n".join(landing))):
        yield stuck.merge_breaks(rule)
