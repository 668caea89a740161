"""Which period a commit belongs to, and which commits an auditor's sample takes."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate

from policies.model.graph import Commit


def arrivals(commits: Sequence[Commit], signed: Mapping[str, datetime]) -> list[datetime]:
    """When each of these first parents, oldest first, reached its branch.

    Anyone can give a commit any date, so one with no signed time is kept between its neighbours.
    The times never fall, so each commit is in exactly one of any periods that adjoin.
    """
    times, ceiling = [], None
    for commit in reversed(commits):
        ceiling = signed.get(commit.sha, ceiling)
        is_believed = commit.sha not in signed and (not ceiling or commit.committed_at < ceiling)
        times.append(ceiling if ceiling and not is_believed else commit.committed_at)
    return list(accumulate(reversed(times), max))


def sample(commits: Iterable[str], size: int, seed: str) -> set[str]:
    """By a rule that an auditor can repeat with `sha256sum` and `sort`."""

    def rank(commit: str) -> bytes:
        return hashlib.sha256(f"{seed}:{commit}".encode(errors="surrogateescape")).digest()

    return set(sorted(set(commits), key=rank)[:size])
