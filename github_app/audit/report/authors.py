"""Whom git credits with each change. A merge commit's own author only merged it."""

from collections.abc import Sequence

from forge.git import Commit, Git


def authors_of(git: Git, commits: Sequence[Commit]) -> dict[str, list[str]]:
    """For a run of first parents, oldest first."""
    unclaimed: dict[str, Commit] = {}
    if any(commit.parents[1:] for commit in commits):
        beyond = git.commits_beyond(commits[-1].sha, commits[0].parents[:1])
        unclaimed = {one.sha: one for one in beyond}
    found = {}
    for commit in commits:
        unclaimed.pop(commit.sha, None)
        brought = [commit]
        for one in brought:
            brought += [unclaimed.pop(sha) for sha in one.parents if sha in unclaimed]
        written = [one for one in reversed(brought) if not one.parents[1:]] or [commit]
        found[commit.sha] = list(dict.fromkeys(name for one in written for name in _credited(one)))
    return found


def _credited(commit: Commit) -> list[str]:
    return [f"{who.name} <{who.email}>".lstrip() for who in (commit.author, *commit.co_authors)]
