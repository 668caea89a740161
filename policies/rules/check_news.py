"""When webhooks about checks are worth a look at GitHub. They never say what has passed."""

from collections.abc import Mapping
from typing import Literal

from policies.text.wildcards import fits
from policies.workflows.files import is_workflow

# With no more than this many, each result is worth a look of its own.
FEW_CHECKS = 4
# How long news of one check among many may wait for that of the others.
CHECK_NEWS_SECONDS = 30
# The name under which it is heard that some suite has ended. No check has it.
SUITE_ENDED = ""


def worth_a_look(
    known: Mapping[str, str], heard: Mapping[str, str]
) -> Literal["now", "soon"] | None:
    """Whether webhooks, by name in lower case, say something that could change the next step."""
    states = {name.lower(): state for name, state in known.items()}
    news = {name: state for name, state in heard.items() if states.get(name, state) != state}
    if not news:
        return None
    if (
        len(states) <= FEW_CHECKS
        or "failed" in news.values()
        # A pass that runs again can wait: mostly that is a late webhook, and a merge looks afresh.
        or any(states[name] == "failed" for name in news)
        or all(state == "passed" or _is_whole(name) for name, state in (states | news).items())
    ):
        return "now"
    return "soon"


def is_decisive(known: Mapping[str, str], heard: Mapping[str, str]) -> bool:
    """Whether webhooks, by name in lower case, say that a candidate's checks have ended."""
    states = {heard.get(name.lower(), state) for name, state in known.items()}
    return "failed" in states or states == {"passed"}


def may_settle_a_run(known: Mapping[str, str], name: str, state: str) -> bool:
    """Whether one piece of news bears on a workflow or a wildcard, which no check is named as."""
    whole = (one for one in known if _is_whole(one) and {known[one], state} != {"passed"})
    return state != "running" and any(
        name == SUITE_ENDED or fits(one.lower(), name) for one in whole
    )


def _is_whole(name: str) -> bool:
    return "*" in name or is_workflow(name)
