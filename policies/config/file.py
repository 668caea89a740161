"""The policy of one commit, over any base: absent, broken or in force."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

from policies.config import MAX_POLICY_BYTES, Mistake, Policy, PolicyError, load_policy
from policies.config.load import load_over


@dataclass(frozen=True)
class BasePolicy:
    """The file that the operator has made the base of every other; or why there is none."""

    content: bytes | None
    problem: str | None = None

    @cached_property
    def sha256(self) -> str | None:
        return None if self.content is None else hashlib.sha256(self.content).hexdigest()

    @property
    def version(self) -> str:
        return self.sha256 or self.problem or ""

    @property
    def policy(self) -> Policy | None:
        return policy_file(self.content).policy


class BaseError(PolicyError):
    """It quotes nothing of the base, which the repository's readers may not be meant to see."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        super().__init__([Mistake(1, "", None, f"builds on a base policy that {problem}")])


@dataclass(frozen=True, eq=False)
class PolicyFile:
    """With neither a policy nor an error, there is no file. Equal content gives the same object."""

    policy: Policy | None = None
    error: PolicyError | None = None
    base: BasePolicy | None = None
    # What the file says that its base does not allow.
    ignored: tuple[Mistake, ...] = ()

    @property
    def exists(self) -> bool:
        return self.policy is not None or self.error is not None


def policy_file(content: bytes | None, base: BasePolicy | None = None) -> PolicyFile:
    # Cut just past the limit, so that the cache keeps no huge file that someone proposed.
    return _read(content and content[: MAX_POLICY_BYTES + 1], base)


@lru_cache(maxsize=256)
def _read(content: bytes | None, base: BasePolicy | None) -> PolicyFile:
    try:
        if base is None:
            return PolicyFile() if content is None else PolicyFile(load_policy(content))
        if base.policy is None:
            raise BaseError(base.problem or "has mistakes")
        policy, ignored = load_over(base.policy, b"version: 1" if content is None else content)
        return PolicyFile(policy, None, base, ignored)
    except PolicyError as error:
        return PolicyFile(error=error, base=base)
