"""Snapshots of the model, with an answer to each question that a decision may ask."""

from dataclasses import replace

from policies.config import POLICY_PATH
from policies.config.file import policy_file
from policies.config.operator import Operator
from policies.issues.briefs import node_branch
from policies.model import questions as q
from policies.model.acts import Acts
from policies.model.heads import Heads
from policies.model.records import ChangeRecord
from policies.model.snapshot import RepoFacts, Snapshot
from tests.model.hub import BOT, REPOSITORY, TRUNK

OPERATOR = Operator()


def snapshot(w, number, taken=()):
    issue, stored = w.issues.get(number), w.changes.get(number)
    change = stored or _new_change(w, number)
    pull = w.pulls.get(change.pull if change.is_node else number)
    change = replace(change, pull=pull.number) if pull else change
    own = pull.head_ref if pull else change.branch
    heard = [
        act
        for act, branch in w.heard
        if (branch == own if branch else act.number in (number, change.pull))
    ]
    return Snapshot(
        now=w.now,
        repo=RepoFacts(name=REPOSITORY, trunk=TRUNK, bot=BOT, since=w.since, operator=OPERATOR),
        branches=dict(w.branches),
        policy_file=policy_file(w.git.read(w.branches[TRUNK], POLICY_PATH)),
        issue=issue,
        pull=pull,
        change=change,
        is_new=stored is None,
        acts=Acts(tuple(heard)),
        heads=Heads(tuple(w.heads[number])),
        lines={change.lands_on: w.line},
        attempts=tuple(w.attempts[number]),
        runs=tuple(w.runs[number]),
        contexts=tuple(w.contexts[number]),
        written=w.written[number],
        answers=Answers(w),
        taken=tuple(taken),
    )


class Answers:
    def __init__(self, world):
        self.world = world

    def __contains__(self, question):
        return True

    def __getitem__(self, question):
        answer = _of_store if isinstance(question, q.OfStore) else _of_github
        return answer(self.world, question)


def _of_github(w, question):
    match question:
        case q.TargetRules():
            return w.rules, w.rules_error
        case q.ProtectedNames():
            return frozenset()
        case q.ReviewsOf(number):
            return w.reviews[number]
        case q.PermissionOf(login):
            return w.permission(login)
        case q.MergeSettings():
            return w.settings
        case q.ChecksOn(commit) | q.EveryCheckOn(commit):
            return w.checks[commit]
        case q.RulesOn(branch):
            return w.branch_rules[branch]
        case q.MembersOf(team):
            return w.teams.get(team) if team else frozenset({"admin"})
        case q.TeamIsGone(team):
            return team not in w.teams
        case q.LoginOf():
            return None
        case q.UnresolvedThreads():
            return w.unresolved
        case q.DescriptionAt(number):
            return w.descriptions.get(number, w.pulls[number].body)
        case q.IssueNumbered(number):
            return w.issues.get(number)
        case q.PullNumbered(number):
            return w.pulls[number]
        case q.PullsFrom(branch):
            return w.open_pulls(head_ref=branch)
        case q.PullHead(number):
            return w.head(number)
        case q.EventsOf(number) | q.TimelineOf(number):
            return w.events[number]
        case q.LandedCommit(number):
            return w.landed[number]
        case q.AddressesOf(_, login):
            return {f"{login}@example.com"}
        case q.ActivityOn(repository, branch):
            return w.activity[branch] if repository == REPOSITORY else None
        case q.ForcePushesTo(branch):
            return [push for push in w.activity[branch] if push.kind == "force_push"]
        case q.TipAfter(branch):
            return w.branches.get(branch)
        case q.DeploymentsOf(commit, environment):
            return [d for d in w.deployments if (d.sha, d.environment) == (commit, environment)]
        case q.JobLog() | q.SignOfDeployments():
            return None
    raise TypeError(question)


def _of_store(w, question):
    changes = w.changes.values()
    match question:
        case q.LandingsOf(pull):
            return w.landings[pull]
        case q.Descendants(number):
            found = [one for one in changes if one.parent == number]
            for child in found:
                found += [c for c in changes if c.parent == child.number and c not in found]
            return [one for one in found if one.number != number]
        case q.ChangeFor(number):
            return next((one for one in changes if number in (one.number, one.pull)), None)
        case q.ChangesFrom(branch):
            return [one for one in changes if one.branch == branch]
        case q.Lineage(number):
            found = {}
            while number in w.changes and number not in found:
                found[number], number = w.changes[number], w.changes[number].parent
            return list(found.values())
        case q.ChildHeads(_, branch):
            return False, [(p, p.head_sha) for p in w.open_pulls(base_ref=branch, is_fork=False)]
        case q.LandedBy(commit):
            pulls = [pull for pull, one in w.landed.items() if one == commit and w.landings[pull]]
            return next((one.number for one in changes if one.pull in pulls), None)
        case q.HeadsOf(number):
            return Heads(tuple(w.heads[number]))
        case q.CandidatesOf(_, tree, number):
            return [one for one in w.candidates if one.tree == tree or one.number == number]
        case q.FreezeInForce():
            return w.freeze
        case q.PortsOf(original):
            return [port for port in w.ports if port.original == original]
        case q.PortAt(where):
            return next((p for p in w.ports if (p.branch or p.opened) == where), None)
        case q.RequestOf(run):
            return w.requests[run]
        case q.OtherCiOnRecord():
            return w.other_ci
        case q.PlansOf(node):
            return w.plans[node]
        case q.LastMarkedPush() | q.PlannedAs():
            return None
    raise TypeError(question)


def _new_change(w, number):
    pull = w.pulls.get(number)
    unset = ("pull", "target", "parent", "head", "base", "eligible_at", "pushing", "pushers_head")
    return ChangeRecord(
        number=number,
        is_node=pull is None,
        branch=node_branch(number) if pull is None else None if pull.is_fork else pull.head_ref,
        state="open",
        updated_at=w.now,
        **dict.fromkeys((*unset, "epoch", "onto", "began_at", "merged_at")),
        **dict.fromkeys(("title", "progress", "lands_on"), ""),
        **dict.fromkeys(("merge_asked", "released", "incoming", "needs_landing"), False),
        **{name: [] for name in ("blockers", "pushers", "issues", "waits")},
        **{name: {} for name in ("checks", "entry", "facts", "stuck", "for_children", "budget")},
        notes={},
    )
