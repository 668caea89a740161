"""The one way by which the App pushes to a branch or deletes one."""

from collections.abc import Sequence

from forge.errors import Unavailable
from forge.mirror import PushRefused
from forge.push import push
from handlers.branch_rules import is_long_lived, rules_of, trunk_rules
from handlers.repository import Repository
from ledger.base import now
from policies.config import Policy
from policies.evidence.statement import AUDIT_BRANCH
from policies.messages.commits import is_ours
from policies.messages.line import CANDIDATE_TITLE
from policies.model.steps import NewCommit
from policies.rules.branches import OWN_PREFIXES, forbidden_push
from policies.rules.commit_style import signed_off, signs_off, titled


def make_commit(repo: Repository, wanted: NewCommit, parents: Sequence[str], target: str) -> str:
    """Signed by GitHub, if the rules of the target that it is bound for want that."""
    message = wanted.message
    if is_ours(message) or message.startswith(CANDIDATE_TITLE):
        message = sign_off(repo, titled(_policy(repo), message))
    made = repo.git.make_commit(
        wanted.tree, parents, message, wanted.author, at=now(), committer=repo.committer
    )
    if rules_of(repo, target).rules.signatures:
        return repo.github.signed_copy(repo.git, made, parents[-1])
    return made


def sign_off(repo: Repository, message: str) -> str:
    if not signs_off(_policy(repo), trunk_rules(repo).settings.demands_sign_off):
        return message
    return signed_off(message, f"{repo.committer.name} <{repo.committer.email}>")


def _policy(repo: Repository) -> Policy | None:
    tip = repo.tip(repo.trunk)
    return repo.policy_at(tip).policy if tip else None


def push_branch(repo: Repository, branch: str, sha: str | None, expected: str | None) -> None:
    """Moves a branch from `expected` to `sha`; None stands for no branch."""
    own = branch == AUDIT_BRANCH or branch.startswith(OWN_PREFIXES)
    if not own and trunk_rules(repo).error:
        reason = f"GitHub's rules cannot be read, so {branch} may be a long-lived branch."
        raise PushRefused(reason, transient=True)
    appends = sha is not None and repo.git.commit(sha).parents == ((expected,) if expected else ())
    long_lived = is_long_lived(repo, branch, repo.tip(repo.trunk))
    if why := forbidden_push(branch, long_lived=long_lived, deletes=sha is None, appends=appends):
        raise PushRefused(why)
    # A new branch has no tip to prove that this name is still this repository's.
    if expected is None and repo.github.info().id != repo.id:
        with repo.store.write() as db:
            repo.services.jobs.wake(db, "installations")
        raise Unavailable(0, f"{repo.name} now names another repository")
    push(repo.git, branch, sha, expected)
