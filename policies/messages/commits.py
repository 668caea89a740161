"""The App's commit messages. No text of an agent's is in them."""

from policies.evidence.facts import LandingFacts
from policies.issues.briefs import FrozenIssue
from policies.messages.markdown import plain

TRAILER = "Foureyes-Change"
MAX_TITLE_CHARACTERS = 200


def is_ours(message: str) -> bool:
    return f"\n{TRAILER}: " in message


def work(issue: FrozenIssue, attempt: int, node: int) -> str:
    title = plain(issue.title)[:MAX_TITLE_CHARACTERS] or f"Issue {issue.number}"
    return f"{title}\n\nAttempt {attempt} of issue #{issue.number}.\n\n{TRAILER}: {node}"


def restack(pull: int, target: str) -> str:
    return f"Restack onto {plain(target)}\n\n{TRAILER}: {pull}"


def release(pull: int) -> str:
    return f"Release to CI\n\nA person has released this change.\n\n{TRAILER}: {pull}"


def mark(pull: int) -> str:
    why = "Work that nobody has released is going onto the branch below."
    return f"Hold CI back\n\n{why}\n\n{TRAILER}: {pull}"


def landing(facts: LandingFacts) -> tuple[str, str]:
    """A node's title and body. GitHub's own would repeat the commits, which hold no one's words."""
    title = f"{plain(facts.title)[:MAX_TITLE_CHARACTERS]} (#{facts.pull})"
    closes = "\n".join(f"Closes #{issue.number}" for issue in facts.issues)
    return title, "\n\n".join(filter(None, [closes, "\n".join(landing_trailers(facts))]))


def landing_trailers(facts: LandingFacts) -> list[str]:
    return [
        *(f"Requested-by: {login}" for login in facts.requested_by if facts.node),
        *(
            f"{'Self-approved' if a.self_approval else 'Approved'}-by: {a.login}"
            for a in facts.approvals
        ),
        f"Tested-head: {facts.tested.commit if facts.tested else facts.head}",
    ]
