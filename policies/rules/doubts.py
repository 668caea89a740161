"""What a valid policy says that was probably not meant."""

from collections.abc import Collection, Iterator

from policies.config import Policy
from policies.config.values import WORKFLOWS
from policies.text.spelling import nearest

_BOTS = ("dependabot", "renovate", "github-actions", "pre-commit-ci")


def doubts(policy: Policy, workflows: Collection[str]) -> Iterator[str]:
    """Plain sentences. `workflows` are the paths of those that exist."""
    files = [path.removeprefix(WORKFLOWS) for path in workflows]
    for check in policy.required_checks or ():
        if check.workflow and check.workflow not in files:
            meant = nearest(check.workflow, files)
            hint = f" Did you mean {meant}?" if meant else ""
            yield f"There is no {check.known_as}, so nothing but a new policy can land.{hint}"
        elif check.name and check.name.endswith((".yml", ".yaml")):
            yield f"{check.name} is taken for a name. Did you mean {{workflow: {check.name}}}?"
    for rule in policy.auto_merge:
        if rule.author in _BOTS:
            yield f"{rule.author} is a person's login. Did you mean {rule.author}[bot]?"
