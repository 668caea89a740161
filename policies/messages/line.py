"""What people read of the line: places, candidates, failures and freezes."""

from collections.abc import Sequence

from policies.messages.markdown import code, plural, prose, some_of
from policies.model.line import Freeze, Place
from policies.rules.pace import Cause

# Fixed, so that a candidate mentions nobody and closes no issue.
CANDIDATE_TITLE = "ci: test what Foureyes is about to land"
CANDIDATE_BODY = (
    "Foureyes opened this so that CI tests approved changes together with those ahead of them. It"
    " needs no review and is never merged: each change lands by its own pull request, and this one"
    " is then closed."
)
NO_PLACE_YET = "It is joining the line."
ANOTHER_IS_FIRST = "Another change is at the front of the line."
BEHIND = "It must be restacked, and tested on the latest commit of its target."
RESUMED = "The line is running. This lifts no freeze: that takes `/foureyes unfreeze`."
UNFROZEN = "Landings are not frozen now, on any branch."
NO_SINGLE_BRANCH = (
    "A freeze covers every branch, so nothing changed. Comment `/foureyes unfreeze` alone to lift"
    " it, or label a change `foureyes:urgent` to let that one through."
)
FROZEN = (
    "Landings are frozen on every branch until a maintainer comments `/foureyes unfreeze`. A"
    " change that a maintainer labels `foureyes:urgent` still lands."
)
FOR_MAINTAINERS = "Only a maintainer or an admin can freeze or unfreeze landings. Nothing changed."

_ALONE: dict[Cause, str] = {
    "policy": "the policy says `parallel: 1`",
    "up-to-date": "GitHub wants CI's checks on an up-to-date branch",
    "dismissal": "GitHub wants up-to-date branches, and a new approval after each update",
    "queue-without-app": "GitHub's merge queue does not wait for `foureyes/ready`",
    "queue-without-checks": "GitHub's merge queue does not wait for all of the policy's checks",
}


def candidate_commit(id: int) -> str:
    return f"{CANDIDATE_TITLE}\n\nFoureyes-Candidate: {id}"


def why_alone(cause: Cause) -> str:
    return _ALONE[cause]


def place(at: Place) -> str:
    where = f" on #{at.pull}" if at.pull else ""
    company = f" with {_numbers(at.others)}" if at.others else ""
    if at.state == "conflict":
        return f"It conflicts with #{at.others[0]}, which is ahead of it, and waits for that one."
    if at.state == "suspect":
        text = f"It failed{company}{where}, so those behind it go first."
        return f"{text} It leaves the line only if it fails again on its target alone."
    left = f", with about {plural(at.minutes, 'minute')} to go" if at.minutes else ""
    doing = {
        "waiting": "It waits for its turn to be tested.",
        "testing": f"It is being tested{company}{where}.",
        "passed": f"It has passed{company}, and lands after those ahead of it.",
    }[at.state]
    return f"At {at.at:%H:%M} UTC it was number {at.position} in the line{left}. {doing}"


def frozen(freeze: Freeze) -> str:
    reason = f": {prose(' '.join(freeze.reason.split()))}" if freeze.reason else ""
    return f"{code(freeze.by)} froze landings in #{freeze.where}{reason}".rstrip(".") + "."


def who_lifts_a_freeze() -> str:
    label = "by setting `foureyes:urgent` themselves, anew if someone else has set it"
    return f"a maintainer, with `/foureyes unfreeze`, or {label}"


def rejected(target: str, names: Sequence[str], times: int, commit: str, pull: int | None) -> str:
    where = f"{commit} in #{pull}" if pull else "the runs of its node"
    return (
        f"It left the line: {_names(names)} failed {_times(times)} on the latest {code(target)}"
        f" with this change. See {where}. To see the failure here, merge {code(target)} in."
    )


def timed_out(minutes: float) -> str:
    return f"Its candidate's checks had not ended after {minutes:g} minutes, so others go first."


def fallback(reason: str) -> str:
    return f"**For now, changes are tested one at a time, on their own pull requests.** {reason}"


def never_started(names: Sequence[str]) -> str:
    return (
        f"{_names(names)} did not start on a candidate. Have CI run on pull requests from"
        " `foureyes/line/`, or mark a check of the pull request itself `per: pull` in the policy."
    )


def skipped(names: Sequence[str], draft: bool) -> str:
    remedy = "Write `line: {draft: false}` in the policy" if draft else "Look at the job's `if`"
    return f"CI skipped {_names(names)} on a candidate, and not on the change's own head. {remedy}."


def heeds_drafts(paths: Sequence[str]) -> str:
    return (
        f"{_names(paths)} may do less for a draft, and a candidate is one."
        " Write `line: {draft: false}` in the policy."
    )


def cancelled(names: Sequence[str]) -> str:
    return (
        f"{_names(names)} kept being cancelled on a candidate. Give each pull request a"
        " `concurrency` group of its own in the workflow."
    )


def not_deployed() -> str:
    return "CI did not deploy a candidate, and the policy's tests wait for that."


def only_candidates_fail(names: Sequence[str]) -> str:
    return (
        f"{_names(names)} passed on a pull request, and has failed on every candidate. If it judges"
        " the pull request itself, such as its title, mark it `per: pull` in the policy."
    )


def refused(reason: str, draft: bool) -> str:
    remedy = "Exempt `foureyes/line/**` from the rule that is named."
    if draft and "draft" in reason.lower():
        remedy = "Write `line: {draft: false}` in the policy."
    return f"GitHub refused a candidate: {prose(' '.join(reason.split()))} {remedy}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _names(names: Sequence[str]) -> str:
    return some_of([code(name) for name in dict.fromkeys(names)])


def _numbers(pulls: Sequence[int]) -> str:
    return some_of([f"#{pull}" for pull in pulls])
