"""Answers to what a decision asks of GitHub."""

from collections.abc import Iterable

from forge.errors import Forbidden, NotFound, Unavailable
from handlers.branch_rules import rules_of, trunk_rules
from handlers.repository import Repository
from handlers.run.image import image_identity, image_inputs
from policies.config import Policy
from policies.model import questions as q
from policies.rules.checks import Reported
from policies.rules.marker import Cause


def ask_github(repo: Repository, question: q.Question[object]) -> object:
    github = repo.github
    match question:
        case q.TargetRules(branch):
            kept = rules_of(repo, branch)
            return kept.rules, kept.error
        case q.RulesOn(branch):
            return github.rules(branch)
        case q.ProtectedNames():
            return trunk_rules(repo).protected_names
        case q.MergeSettings(fresh):
            return github.info() if fresh else trunk_rules(repo).settings
        case q.PermissionOf(login):
            return repo.permission(login)
        case q.PullNumbered(number):
            return github.pull(number)
        case q.PullsFrom(branch):
            return github.pulls(head=branch)
        case q.PullHead(number):
            return repo.git.fetch_pull(number)
        case q.ReviewsOf(number):
            return github.reviews(number)
        case q.UnresolvedThreads(number, begun_by):
            return github.unresolved_threads(number, begun_by)
        case q.DescriptionAt(number, at):
            return github.description_at(number, at)
        case q.EventsOf(number) | q.TimelineOf(number):
            return github.issue_events(number)
        case q.LandedCommit(number):
            return landed_commit(repo, number)
        case q.AddressesOf(number, login):
            return github.addresses_of(number, login)
        case q.ForcePushesTo(branch):
            return github.force_pushes(branch)
        case q.TipAfter(branch):
            return repo.git.branches().get(branch)
        case q.ChecksOn(commit):
            return checks_on(repo, commit)
        case q.EveryCheckOn(commit):
            return others_only(repo, github.ever_reported(commit))
        case q.JobLog(check):
            return github.job_log(check)
        case q.DeploymentsOf(commit, environment):
            return github.deployments(commit, environment)
        case q.ImageName(commit, dependencies):
            policy = repo.policy_at(commit).policy or Policy()
            return image_identity(repo, commit, policy, dependencies)
        case q.ImageInputs(commit):
            policy = repo.policy_at(commit).policy or Policy()
            return frozenset(one.path for one in image_inputs(repo.git, commit, policy, commit))
        case q.IssueNumbered(number):
            try:
                return github.issue(number)
            except NotFound:
                return None
    try:
        return _if_visible(repo, question)
    except (NotFound, Forbidden):
        return Cause("unreadable", "deployments") if question == q.SignOfDeployments() else None


def landed_commit(repo: Repository, pull: int) -> str:
    commit = repo.github.landed_commit(pull)
    if commit is None:
        raise Unavailable(0, f"GitHub has not yet said which commit landed #{pull}")
    return commit


def _if_visible(repo: Repository, question: q.Question[object]) -> object:
    """What GitHub may keep from the App."""
    match question:
        case q.MembersOf(None):
            return frozenset(map(str.lower, repo.github.maintainers()))
        case q.MembersOf(str(team)):
            org, _, slug = team.partition("/")
            return frozenset(map(str.lower, repo.github.team_members(org, slug)))
        case q.TeamIsGone(team):
            try:
                repo.github.team_members(*team.split("/", 1))
            except NotFound:
                return True
            return False
        case q.Teams():
            return repo.github.teams()
        case q.QueuedAs(pull):
            return repo.github.queued_as(pull)
        case q.LoginOf(address):
            return repo.github.login_of(address)
        case q.ActivityOn(repository, branch, limit):
            home = repo.services.github.repo(repo.installation, repository)
            return home.branch_activity(branch, limit)
        case q.SignOfDeployments():
            environment = repo.github.last_deployed_environment()
            return None if environment is None else Cause("deployments", environment)
    raise TypeError(f"Nothing reads {question}.")


def checks_on(repo: Repository, commit: str) -> list[Reported]:
    return others_only(repo, repo.github.reported(commit))


def others_only(repo: Repository, reported: Iterable[Reported]) -> list[Reported]:
    """The App's own checks are output, and never read back."""
    return [one for one in reported if one.app_id != repo.services.github.app_id]
