"""States and amounts, as the pages say them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ledger.base import now
from ledger.work import Attempt, Change, Run
from policies.messages.blockers import NOBODY
from policies.messages.markdown import plural
from policies.model.line import Place
from sandbox.gateway.wire.transcript import TranscriptStep

# Each has a colour and, for those who cannot tell colours apart, a sign.
Tone = Literal["good", "bad", "waiting", "busy", "quiet", "landed"]

# Blockers that no waiting or approving will clear.
FAULTS = (
    *("policy-broken", "proposed-policy-broken", "ancestor-closed", "conflict", "contract"),
    *("radius-unreadable", "outside-radius", "gate-failed", "checks-failed", "stuck"),
    *("checks-filtered", "empty", "purged", "ancestor-elsewhere", "target-merged", "long-lived"),
    "set-aside",
)

_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("accepted", "passed", "success", "approved", "verified", "ready"),
    "bad": ("failed", "failure", "rejected", "escalated", "stopped", "mismatch", "refused"),
    "waiting": ("blocked", "missing", "filtered", "unfit", "action_required", "lost", "waiting"),
    "busy": ("planning", "building", "running", "testing", "merging"),
    "landed": ("landed",),
}
_ATTEMPT_STAGES = {
    "build": "Building",
    "radius": "Checking the radius",
    "gate1": "Testing",
    "verify": "Verifying",
}
_VERDICTS = {"approve": "approved", "reject": "rejected", "escalate": "escalated"}
_PURPOSES = {
    "base": "Tests without the change",
    "build": "Builder",
    "lock": "Lock file",
    "red": "New tests without the change",
    "red-base": "Tests of the base",
    "try": "Tester",
    "inspect": "Verifier on its network",
    "document": "Documentation",
    "ask": "Answer",
    "review": "Review",
    "unit": "Unit tests",
    "verify": "Verifier",
    "integration": "Integration tests",
    "e2e": "End-to-end tests",
    "trace": "Failure trace",
    "plan": "Planner",
    "oracle": "Oracle",
}


@dataclass(frozen=True)
class Badge:
    label: str
    tone: Tone


PARTIES = {
    "writer": "any writer",
    "maintainer": "a maintainer",
    "admin": "an admin",
    "people": "nobody who is left",
    "change": "another change",
    "ci": "CI",
    "app": "the App",
}
CAUSES = {
    "merge": "Merged around the gates into",
    "push": "Pushed directly to",
    "mismatch": "Not the tested tree. Merged into",
}
_OUTCOMES = {
    "landed": Badge("Landed", "landed"),
    "by-hand": Badge("Merged by hand", "quiet"),
    "around": Badge("Merged around the gates", "bad"),
    "mismatch": Badge("Not as tested", "bad"),
    "unchecked": Badge("Not checked yet", "waiting"),
    "elsewhere": Badge("Merged, not judged", "quiet"),
    "closed": Badge("Closed", "quiet"),
}
OUTCOME_NAMES = {outcome: badge.label for outcome, badge in _OUTCOMES.items()}
_WAITS = {
    **dict.fromkeys(("approvals", "protected", "reapproval"), "To review"),
    "changes-requested": "Changes requested",
    "not-asked": "To label",
    "unreleased": "To release",
    "draft": "Draft",
    "held": "Held",
    "frozen": "Frozen",
}


def outcome_status(outcome: str) -> Badge:
    return _OUTCOMES[outcome]


def wait_status(code: str, state: str, on: str) -> Badge:
    if (state, on) == ("planning", "writer"):
        return Badge("Plan to approve", "waiting")
    if code == "work":
        return (
            Badge("To release", "waiting")
            if (state, on) == ("building", "writer")
            else status(state)
        )
    return (
        Badge("Failing", "bad") if code in FAULTS else Badge(_WAITS.get(code, "Waiting"), "waiting")
    )


def status(state: str) -> Badge:
    tone: Tone = next((tone for tone, states in _TONES.items() if state in states), "quiet")
    return Badge(sentence(state), tone)


def change_status(change: Change) -> Badge:
    if change.state != "open":
        return status(
            "closed" if change.state == "aborted" and not change.is_node else change.state
        )
    if any(blocker["code"] in FAULTS for blocker in change.blockers):
        return Badge("Failing", "bad")
    if change.eligible_at:
        return Badge("In line", "busy")
    return status("waiting" if change.blockers else "ready")


def place_status(place: Place | None, is_set_aside: bool) -> Badge:
    if place is None:
        return Badge("Set aside", "bad") if is_set_aside else status("waiting")
    named = {"suspect": Badge("Suspect", "bad"), "conflict": Badge("Conflicts", "waiting")}
    return named.get(place.state) or status(place.state)


def faults_first(blockers: list[dict[str, str]]) -> list[dict[str, str]]:
    return sorted(blockers, key=lambda blocker: blocker["code"] not in FAULTS)


def needs_someone(blocker: dict[str, str]) -> bool:
    return blocker["who"] != NOBODY


def attempt_status(attempt: Attempt) -> Badge:
    stage = _ATTEMPT_STAGES.get(attempt.state)
    return Badge(stage, "busy") if stage else status(attempt.state)


def run_status(run: Run) -> Badge:
    if run.state != "done":
        return status(run.state)
    outcome = run.result["outcome"]
    if outcome == "limit":
        return Badge(f"Over budget: {run.result.get('limit')}", "bad")
    if outcome == "unfit":
        return Badge("Could not run", "waiting")
    if code := _oracle_exit(run):
        return Badge(f"Exits {code}", "quiet")
    said = str((run.result.get("report") or {}).get("outcome"))
    # Only a Verifier gives verdicts: a Builder that writes "approve" has approved nothing.
    heeded = ("approve", "reject", "blocked") if run.role == "verifier" else ("blocked", "escalate")
    if outcome == "finished" and said in heeded:
        return status(_VERDICTS.get(said, said))
    return status(outcome)


def _oracle_exit(run: Run) -> int | None:
    failed = run.purpose == "oracle" and run.result.get("outcome") == "failed"
    return (
        next((c["exit_code"] for c in reversed(run.result["commands"])), None) if failed else None
    )


def purpose(run: Run) -> str:
    return _PURPOSES.get(run.purpose, sentence(run.purpose))


def remark(run: Run) -> str:
    """Why it ended as it did: the host's reason before the agent's own."""
    if _oracle_exit(run):
        return "An oracle may fail until the work is done. The plan says what it expects."
    said = (run.result.get("report") or {}).get("reason")
    return run.note or run.result.get("reason") or (f"The agent says: {said}" if said else "")


def step_name(step: TranscriptStep) -> str:
    return {
        "prompt": f"{sentence(step.title)} prompt",
        "text": "Model" if step.title == "assistant" else sentence(step.title),
        "tool_call": f"Calls {step.title}",
        "tool_result": sentence(step.title),
        "refusal": "Refused by the gateway",
        "error": "Error from the provider",
    }[step.kind]


def sentence(name: str) -> str:
    return name.replace("_", " ").capitalize()


def amount(count: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return str(count)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "min")) if hours else ((minutes, "min"), (rest, "s"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "under 1 s"


def elapsed(run: Run) -> float:
    return ((run.ended_at or now()) - run.started_at).total_seconds() if run.started_at else 0


def ago(moment: datetime) -> str:
    minutes = int((now() - moment).total_seconds() // 60)
    if minutes >= 24 * 60:
        return f"{moment.day} {moment:%b %Y}"
    if minutes >= 60:
        return f"{minutes // 60} h ago"
    return f"{minutes} min ago" if minutes > 0 else "just now"


def span(seconds: float) -> str:
    """Like `duration`, for times that run to days."""
    days, hours = divmod(round(seconds / 3600), 24)
    if not days:
        return duration(seconds if seconds < 600 else 60 * round(seconds / 60))
    return plural(days, "day") + (f" {hours} h" if hours and days < 10 else "")


def since(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    return span(60 * (seconds // 60)) if seconds >= 60 else "under a minute"


def percent(share: float) -> str:
    return f"{share:.0%}"


def moment(at: datetime) -> str:
    return f"{at.day} {at:%b %H:%M} UTC" if at.year == now().year else f"{at.day} {at:%b %Y}"
