"""What a repository wants of the App's own commits: a form of title, and a sign-off."""

import re

from policies.config import Policy
from policies.rules.marker import says_skip_ci, with_marker

_CONVENTIONAL = re.compile(r"[a-z]+(\([^()]*\))?!?: \S")
# Dependabot stops mending a branch that holds another's commit, unless that says so.
_DEPENDABOT_SKIP = "[dependabot skip]"


def titled(policy: Policy | None, text: str) -> str:
    """Its first line in the policy's pattern, unless it has that form already."""
    pattern = policy.commits.title if policy else "{title}"
    (before, _, after), (title, end, rest) = pattern.partition("{title}"), text.partition("\n")
    fits = title.startswith(before) and title.endswith(after)
    if fits or (_CONVENTIONAL.match(pattern) and _CONVENTIONAL.match(title)):
        return text
    return f"{before}{title}{after}{end}{rest}"


def signs_off(policy: Policy | None, demanded: bool) -> bool:
    said = policy.commits.sign_off if policy else None
    return demanded if said is None else said


def signed_off(message: str, person: str) -> str:
    """For a message that ends in trailers, or in those and the marker."""
    line = f"Signed-off-by: {person}"
    if line in message.split("\n"):
        return message
    return with_marker(f"{with_marker(message, False)}\n{line}", says_skip_ci(message))


def for_branch(message: str, branch: str) -> str:
    if not branch.startswith("dependabot/") or _DEPENDABOT_SKIP in message:
        return message
    title, _, body = message.partition("\n\n")
    return f"{title}\n\n{_DEPENDABOT_SKIP}\n\n{body}"
