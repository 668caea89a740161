"""Whose work a node's branch holds."""

from itertools import pairwise

from forge.git import MissingObject
from handlers.change.case import Case


def is_as_built(case: Case, base: str, head: str) -> bool:
    """Whether it is the change that the Builders last pushed, with nothing added since."""
    built = case.history.latest("built")
    return built is not None and case.history.carries(built.base, built.commit, base, head)


def is_builders_alone(case: Case, base: str, head: str) -> bool:
    """A person's push stays a person's when a Builder has since worked on top of it."""
    heads = case.history.on_branch
    if not heads or heads[0].origin != "built" or not is_as_built(case, base, head):
        return False
    try:
        return all(
            case.history.carries(before.base, before.commit, after.base, after.commit)
            for before, after in pairwise(heads)
            if after.origin == "seen"
        )
    except MissingObject:
        return False
