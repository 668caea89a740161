"""The maintainers' rules, which every agent gets from the trunk."""

from handlers.repository import Repository
from policies.config import Policy


def house_rules(repo: Repository, trunk: str, policy: Policy) -> dict[str, str]:
    found = {path: repo.git.read(trunk, path) for path in policy.rules}
    return {path: text.decode("utf-8-sig", "replace") for path, text in found.items() if text}
