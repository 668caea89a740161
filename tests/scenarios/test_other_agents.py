"""Whoever asked another agent for a change is not its second pair of eyes."""

import pytest

from tests.support.harness import bot
from tests.support.lines import NO_CHECKS, ask, evidence, why


@pytest.mark.parametrize("by", ["timeline", "trailer"])
def test_whoever_asked_cannot_approve(repo, stage, by):
    r = repo(policy=NO_CHECKS)
    agent = bot(stage, "copilot-swe-agent" if by == "timeline" else "claude")
    pull = r.open_pull({"a": "1"}, author=agent)
    if by == "timeline":
        r.api("POST", f"/_sim{pull.path}/copilot", by="reviewer")
    else:
        credit = "Co-authored-by: A Reviewer <7+Reviewer@users.noreply.github.com>"
        pull.push({"a": "2"}, f"Do as asked\n\n{credit}", by=agent)
    ask(pull)
    assert not pull.merged and "they asked for" in why(pull)

    pull.approve(by="reviewer2")

    assert evidence(r, pull).change.requested_by == (f"{agent}[bot]", "reviewer")


def test_asking_copilot_for_a_review_or_suggesting_a_line_bars_nobody(repo):
    r = repo(policy=NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    r.api("POST", f"/_sim{pull.path}/copilot", by="reviewer")
    pull.push({"a": "2"}, "Apply\n\nCo-authored-by: R <7+reviewer@users.noreply.github.com>")

    ask(pull)

    assert pull.merged
