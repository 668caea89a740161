"""Moving a branch or a tag, whether by git, by the API or by a merge."""

import re
from dataclasses import dataclass

from simulator.behaviour import rules
from simulator.state.accounts import Account, Token
from simulator.state.git import ZERO
from simulator.state.refusals import Refusal
from simulator.state.repos import Repo
from simulator.state.world import Event, World
from simulator.views.accounts import ids, user
from simulator.views.repos import simple_commit

BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$")
MAX_REF_BYTES = 255
COMMITS_IN_PUSH_EVENT = 2048


@dataclass(frozen=True)
class Push:
    ref: str
    old: str
    new: str
    forced: bool

    @property
    def branch(self) -> str | None:
        return self.ref[11:] if self.ref.startswith("refs/heads/") else None


def admit(repo: Repo, token: Token, ref: str, new: str) -> None:
    """Raises unless the token's holder may point `ref` at `new`."""
    old = repo.refs.get(ref, ZERO)
    if ref.startswith("refs/pull/"):
        raise Refusal(422, "deny updating a hidden ref")
    well_formed = ref.startswith("refs/") and ref.count("/") >= 2 and not BAD_REF.search(ref)
    if not well_formed or len(ref.encode()) > MAX_REF_BYTES:
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if old == ZERO and any(r.startswith(f"{ref}/") or ref.startswith(f"{r}/") for r in repo.refs):
        raise Refusal(422, f"cannot lock ref '{ref}': directory file conflict")
    if not ref.startswith("refs/heads/"):
        return
    branch = ref.removeprefix("refs/heads/")
    if new == ZERO and branch == repo.default_branch:
        raise Refusal(422, f"refusing to delete the current branch: {ref}")
    if found := rules.push_violations(repo, token, branch, old, new):
        raise Refusal(422, "\n\n".join(["Repository rule violations found", *found]))
    if new != ZERO and not token.grants("workflows", "write"):
        trunk = repo.tip(repo.default_branch)
        since = old if old != ZERO else trunk and repo.git.merge_base(trunk, new)
        if refusal := rules.workflow_refusal(repo, token, since, new):
            raise Refusal(403, refusal)


def store(repo: Repo, ref: str, sha: str) -> None:
    repo.git.write_ref(ref, sha)
    if sha == ZERO:
        del repo.refs[ref]
    else:
        repo.refs[ref] = sha


def move(world: World, repo: Repo, ref: str, new: str, by: Account, merge: bool = False) -> None:
    """Points `ref` at `new`, or deletes it for ZERO, with all that follows from that."""
    old = repo.refs.get(ref, ZERO)
    if old == new:
        return
    is_branch = ref.startswith("refs/heads/")
    forced = is_branch and ZERO not in (old, new) and not repo.git.contains(new, old)
    push = Push(ref, old, new, forced)
    if push.branch and not repo.branches:
        # The first branch of an empty repository becomes its default.
        repo.default_branch = push.branch
        repo.git.point_head_at(push.branch)
    store(repo, ref, new)
    repo.pushed_at = world.now()
    if is_branch:
        _log_activity(world, repo, push, by, merge)
    if is_branch or ref.startswith("refs/tags/"):
        _announce(world, repo, push, by)


def _log_activity(world: World, repo: Repo, push: Push, by: Account, merge: bool) -> None:
    kinds = {
        "branch_creation": push.old == ZERO,
        "branch_deletion": push.new == ZERO,
        "force_push": push.forced,
        "pr_merge": merge,
        "push": True,
    }
    repo.activity.append(
        {
            **ids("PSH", world.next_id()),
            "ref": push.ref,
            "before": push.old,
            "after": push.new,
            "timestamp": world.now(),
            "activity_type": next(kind for kind, applies in kinds.items() if applies),
            "actor": user(by),
        }
    )


def _announce(world: World, repo: Repo, push: Push, by: Account) -> None:
    def shown(sha: str) -> dict[str, object]:
        extra = {"distinct": True, "url": f"{repo.html_url}/commit/{sha}"}
        return simple_commit(repo.git.commit(sha)) | extra

    head = None if push.new == ZERO else repo.resolve(push.ref)
    commits = []
    if head and push.branch:
        trunk = None if push.branch == repo.default_branch else repo.tip(repo.default_branch)
        known = push.old if push.old != ZERO else trunk
        commits = repo.git.commits(head, *filter(None, [known]), limit=COMMITS_IN_PUSH_EVENT)
    payload = {
        "ref": push.ref,
        "before": push.old,
        "after": push.new,
        "created": push.old == ZERO,
        "deleted": push.new == ZERO,
        "forced": push.forced,
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{push.old[:12]}...{push.new[:12]}",
        "commits": [shown(commit.sha) for commit in commits],
        "head_commit": shown(head) if head else None,
        "pusher": {"name": by.login, "email": None if by.type == "Bot" else by.email},
    }
    if ZERO in (push.old, push.new):
        named = {
            "ref": push.ref.split("/", 2)[2],
            "ref_type": "branch" if push.branch else "tag",
            "pusher_type": "user",
            "master_branch": repo.default_branch,
            "description": None,
        }
        world.announce(Event("create" if head else "delete", None, repo, by, named, push))
    world.announce(Event("push", None, repo, by, payload, push))
