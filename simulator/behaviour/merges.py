"""Merging a pull request, by each of the three methods."""

from dataclasses import dataclass

from simulator.behaviour import merge_rules, pulls, refs, rules
from simulator.state.accounts import Account, Token
from simulator.state.checks import PASSING
from simulator.state.refusals import Refusal
from simulator.state.repos import Pull, Repo
from simulator.state.world import World

METHODS = {
    "merge": ("allow_merge_commit", "Merge commits"),
    "squash": ("allow_squash_merge", "Squash merges"),
    "rebase": ("allow_rebase_merge", "Rebase merges"),
}
HEAD_MOVED = "Head branch was modified. Review and try the merge again."


@dataclass(frozen=True)
class Request:
    method: str
    title: str | None = None
    message: str | None = None


def base_tip(pull: Pull) -> str:
    return pull.repo.refs[f"refs/heads/{pull.base_ref}"]


def conflicts(pull: Pull) -> bool:
    return pull.repo.git.merge(base_tip(pull), pull.head_sha) is None


def is_behind(pull: Pull) -> bool:
    return not pull.repo.git.contains(pull.head_sha, base_tip(pull))


def mergeable_state(pull: Pull) -> str:
    repo = pull.repo
    in_force = rules.rules_on(repo, pull.ruled_by)
    if conflicts(pull):
        return "dirty"
    if in_force.strict and is_behind(pull):
        return "behind"
    if rules.unmet_checks(repo, in_force, pull.head_sha) or rules.unmet_reviews(pull, in_force):
        return "blocked"
    runs = [run for suite in repo.suites.get(pull.head_sha, []) for run in suite.latest()]
    return "clean" if all(run.conclusion in PASSING for run in runs) else "unstable"


def check_mergeable(
    pull: Pull, token: Token, method: str, for_queue: bool = False, message: str | None = None
) -> None:
    repo = pull.repo
    if pull.state == "closed" or conflicts(pull):
        raise Refusal(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    in_force = rules.rules_on(repo, pull.ruled_by, token)
    setting, name = METHODS[method]
    permitted = (r.get("allowed_merge_methods", METHODS) for r in in_force.of("pull_request"))
    if not (
        repo.settings[setting]
        and all(method in methods for methods in permitted)
        and not (method == "merge" and "required_linear_history" in in_force)
    ):
        raise Refusal(405, f"{name} are not allowed on this repository.")
    found = rules.unmet_reviews(pull, in_force) + rules.unmet_checks(repo, in_force, pull.head_sha)
    found += merge_rules.unmet(pull, in_force, base_tip(pull), message)
    if "update" in in_force:
        found.append("Cannot update this protected ref.")
    if not for_queue:
        if "merge_queue" in in_force:
            found.append("Changes must be made through the merge queue")
        if in_force.strict and is_behind(pull):
            found.append("The head branch is not up to date with the base branch.")
    if "required_signatures" in in_force:
        # GitHub asks this of the branch's own commits, even for a squash.
        own = repo.git.commits(pull.head_sha, base_tip(pull))
        found += rules.unmet_by_commits(rules.Rules([{"type": "required_signatures"}]), own)
        if method == "rebase":
            found.append("Rebase merges cannot be automatically signed by GitHub")
    if found:
        raise Refusal(405, "\n\n".join(["Repository rule violations found", *found]))
    if refusal := rules.workflow_refusal(repo, token, pull.merge_base, pull.head_sha):
        raise Refusal(403, refusal)


def replay(
    world: World, repo: Repo, head: str, since: str, onto: str, by: Account | None
) -> str | None:
    """Rebases, dropping merges and empty commits. Signs when GitHub itself is the committer."""
    git, committer = repo.git, world.identity(by)
    for commit in git.commits(head, since):
        if len(commit.parents) != 1:
            continue
        before = git.commit(onto).tree
        # A stand-in with the commit's own parent makes that the base of a three-way merge.
        ours = git.write_commit(before, [commit.parents[0]], "", committer, committer, False)
        tree = git.merge(ours, commit.sha)
        if tree is None:
            return None
        if tree != before:
            onto = git.write_commit(tree, [onto], commit.message, commit.author, committer, not by)
    return onto


def build(world: World, pull: Pull, onto: str, request: Request, by: Account) -> str:
    """Writes the commits that merging would add to `onto`, and returns the last."""
    repo, git = pull.repo, pull.repo.git
    if request.method == "rebase":
        if rebased := replay(world, repo, pull.head_sha, onto, onto, by):
            return rebased
        raise Refusal(405, "This branch can't be rebased")
    tree = git.merge(onto, pull.head_sha)
    if tree is None:
        raise Refusal(405, "Pull Request is not mergeable")
    if request.method == "merge":
        source = f"{pull.head_repo.owner.login}/{pull.head_ref}"
        title, body = f"Merge pull request #{pull.number} from {source}", pull.title
        parents, author = [onto, pull.head_sha], by
    else:
        # By default the branch's own messages reach the trunk, with any marker that they carry.
        own = [c.message.strip() for c in git.commits(pull.head_sha, onto) if len(c.parents) == 1]
        title, body = pull.title, "\n\n".join(f"* {message}" for message in own)
        if len(own) == 1:
            title, _, body = own[0].partition("\n")
        title, parents, author = f"{title} (#{pull.number})", [onto], pull.user
    body = body if request.message is None else request.message
    message = f"{request.title or title}\n\n{body.strip()}".strip()
    return git.write_commit(
        tree, parents, message, world.identity(author), world.identity(None), signed=True
    )


def land(world: World, pull: Pull, sha: str, by: Account) -> None:
    pulls.mark_merged(world, pull, sha, by)
    refs.move(world, pull.repo, f"refs/heads/{pull.base_ref}", sha, by, merge=True)
    pulls.finish_merge(world, pull, by)


def merge(world: World, pull: Pull, token: Token, request: Request) -> str:
    message = request.title and f"{request.title}\n\n{request.message or ''}"
    check_mergeable(pull, token, request.method, message=message)
    sha = build(world, pull, base_tip(pull), request, token.actor)
    land(world, pull, sha, token.actor)
    return sha


def into_branch(
    world: World, repo: Repo, token: Token, branch: str, other: str, message: str | None = None
) -> str | None:
    """Pushes a merge of the commit `other` to a branch. None on a conflict."""
    ref = f"refs/heads/{branch}"
    parents = [repo.refs[ref], other]
    if (tree := repo.git.merge(*parents)) is None:
        return None
    identities = world.identity(token.actor), world.identity(None)
    message = message or f"Merge {other} into {branch}"
    sha = repo.git.write_commit(tree, parents, message, *identities, signed=True)
    refs.admit(repo, token, ref, sha)
    refs.move(world, repo, ref, sha, token.actor)
    return sha
