"""What GitHub does not document, tried without touching a long-lived branch."""

from collections.abc import Callable, Collection
from functools import partial

from sqlalchemy import select

from forge.errors import GitHubError, NotFound
from forge.git import GitError, MissingObject
from github_app.doctor.live.nodes import NATIVE_STACK, TITLE_PREFIX
from github_app.doctor.live.record import Record
from github_app.doctor.live.waiting import poll
from handlers.pushes import make_commit, push_branch
from handlers.repository import Repository
from ledger.work import Act
from policies.model.steps import NewCommit
from policies.paths.diffs import FILE, Entry
from policies.rules.branches import CANDIDATE_PREFIX

MERGE_SECONDS = 120
REBASE_SECONDS = 90


def ask_questions(repo: Repository, pulls: Collection[int], stamp: str, record: Record) -> None:
    tries: dict[str, Callable[[], str]] = {
        "review": partial(review_commits, repo, pulls),
        "fetch": partial(unreferenced_commit, repo, stamp),
        "rebase": partial(stack_rebase, repo, stamp),
    }
    for question, attempt in tries.items():
        try:
            record.answer(question, attempt())
        except (GitHubError, GitError) as error:
            record.answer(question, f"No answer. {error}")


def review_commits(repo: Repository, pulls: Collection[int]) -> str:
    """A release to CI replaces the approved commit, so the rehearsal has made such pushes."""
    with repo.store.read() as db:
        acts = select(Act).filter_by(repo=repo.id, kind="review").where(Act.number.in_(pulls))
        first_seen = {act.data["id"]: act.data["commit"] for act in db.scalars(acts)}
    moved = []
    for number in pulls:
        head = repo.github.pull(number).head_sha
        for review in repo.github.reviews(number):
            if review.state == "APPROVED" and first_seen.get(review.id) not in (None, head):
                moved.append(review.commit_id != first_seen[review.id])
    if not moved:
        return "No answer. No head was replaced after its approval."
    return (
        f"{'Yes' if any(moved) else 'No'}: it moved for {sum(moved)} of {len(moved)} approvals"
        " whose head was force-pushed with the same change. A different change was not tried."
    )


def unreferenced_commit(repo: Repository, stamp: str) -> str:
    tip = repo.branches[repo.trunk]
    sha = repo.github.create_signed_commit(repo.git.tree(tip), [tip], f"{TITLE_PREFIX}{stamp}")
    try:
        repo.git.fetch(sha)
    except MissingObject:
        return f"No: {sha[:12]}, just made through the API, was refused."
    return f"Yes: {sha[:12]}, just made through the API, was fetched."


def stack_rebase(repo: Repository, stamp: str) -> str:
    """The stack stands on a branch of its own, so that nothing reaches the trunk unapproved."""
    base, lower, upper = (f"{CANDIDATE_PREFIX}{stamp}-{end}" for end in NATIVE_STACK)
    heads = {base: repo.branches[repo.trunk]}
    push_branch(repo, base, heads[base], None)
    numbers = []
    for branch, below in ((lower, base), (upper, lower)):
        name, title = branch.rpartition("/")[2], f"{TITLE_PREFIX}{stamp}: a native stack"
        [blob] = repo.git.write_blobs([name.encode()])
        tree = repo.git.edit_tree(heads[below], [Entry(name, FILE, blob)])
        heads[branch] = make_commit(repo, NewCommit(tree, title), [heads[below]], base)
        push_branch(repo, branch, heads[branch], None)
        numbers.append(repo.github.create_pull(branch, below, title, "Leave this alone.").number)
    try:
        repo.github.create_stack(numbers)
    except NotFound:
        return "Not tried. This GitHub has no native stacks."
    merge = repo.github.merge_async(numbers[0], heads[lower], "squash", None, None)

    def merging() -> list[str]:
        nonlocal merge
        if merge.status == "pending" and merge.uuid:
            merge = repo.github.merge_async_status(numbers[0], merge.uuid)
        return [merge.status] if merge.status == "pending" else []

    def rebasing() -> list[str]:
        repo.look_again()
        below, above = repo.tip(base), repo.tip(upper)
        is_rebased = below != heads[base] and above and below and repo.git.is_ancestor(below, above)
        return [] if is_rebased else [upper]

    poll(merging, MERGE_SECONDS)
    if merge.status != "merged":
        return f"No answer. The merge of #{numbers[0]} is {merge.status}. {merge.message}".strip()
    if poll(rebasing, REBASE_SECONDS):
        return f"No: #{numbers[1]} was not rebased {REBASE_SECONDS} s after #{numbers[0]} merged."
    return f"Yes, in this one try: #{numbers[1]} was rebased after #{numbers[0]} merged."
