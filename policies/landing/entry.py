"""What a change tells the line of itself."""

from collections.abc import Collection, Iterator

from policies.issues.briefs import URGENT_LABEL
from policies.landing.judgement import Judgement
from policies.landing.readiness import has_gates
from policies.model.graph import Graph
from policies.model.line import Entry, GateNews, Progress, Urgency
from policies.model.questions import Descendants, TimelineOf
from policies.model.records import ENDED, ChangeRecord
from policies.model.snapshot import Snapshot, lower
from policies.rules.checks import all_passed


def entry_of(s: Snapshot, git: Graph, j: Judgement, codes: Collection[str]) -> Entry:
    ready, policy = j.readiness, j.paths.policy
    staged = (policy.tests.integration, policy.tests.e2e) if policy and j.at.node else ()
    return Entry(
        alone=ready.pace == "alone",
        enqueues=ready.pace == "queue",
        waits="frozen" in codes or waits_outside(j),
        must_be_first=ready.pace == "together" and cannot_be_updated(s, j),
        urgent=urgency(s),
        urgent_for=tuple(_urgent_for(s, j)),
        own_runs=ready.own.runs,
        tree=git.tree(j.at.head),
        own=_own(j),
        skipped=ready.own.skipped,
        has_runs=ready.own.has_runs,
        lapse=ready.lapse,
        has_gates=bool(policy and has_gates(policy, j.at)),
        deploys=any(test and test.environment for test in staged),
        gates=_gate_news(s, j),
        fits=s.target_tip if ready.fits else None,
    )


def waits_outside(j: Judgement) -> bool:
    """A candidate has the repository's secrets, which a fork's or a bot's own runs may lack."""
    ready, pull = j.readiness, j.at.pull
    if ready.pace != "together":
        return False
    is_a_strangers = pull.is_fork or (pull.author.endswith("[bot]") and j.at.node is None)
    untried = is_a_strangers and not (ready.passed or all_passed(j.head_checks))
    return untried or j.skips_ci or not j.released


def cannot_be_updated(s: Snapshot, j: Judgement) -> bool:
    """GitHub wants its branch up to date, and only its author may see to that."""
    pull = j.at.pull
    return s.rules.up_to_date and pull.is_fork and not pull.maintainer_can_modify


def urgency(s: Snapshot) -> Urgency | None:
    found = {s.acts.urgency(one.number, lower(one.labels)) for one in (s.issue, s.pull) if one}
    return "maintainer" if "maintainer" in found else "writer" if "writer" in found else None


def passes_a_freeze(s: Snapshot) -> bool:
    number = s.change.number
    return urgency(s) == "maintainer" or bool(urgent_ones(number, s.ask(Descendants(number))))


def urgent_ones(number: int, descendants: Collection[ChangeRecord]) -> list[ChangeRecord]:
    """Those that a maintainer wants through a freeze, and that need this change for it."""
    live = (one for one in descendants if one.state not in ENDED and one.branch)
    urgent = (one for one in live if one.in_line.urgent == "maintainer")
    return [one for one in urgent if number in one.in_line.urgent_for]


def _urgent_for(s: Snapshot, j: Judgement) -> Iterator[int]:
    """The ancestors that the maintainer saw, since any writer can retarget a pull request."""
    labelled = [
        s.acts.labellings(one.number, [URGENT_LABEL])[-1].at
        for one in (s.issue, s.pull)
        if one and s.acts.urgency(one.number, lower(one.labels)) == "maintainer"
    ]
    child: int | None = j.at.pull.number
    for ancestor in j.at.stack.ancestors if labelled else ():
        events = s.ask(TimelineOf(child)) if child else []
        if any(e.event == "base_ref_changed" and e.created_at >= max(labelled) for e in events):
            return
        yield ancestor.number
        child = ancestor.pull


def _own(j: Judgement) -> Progress | None:
    state = j.readiness.own.state
    return "running" if state and not all(gate.holds for gate in j.head_gates) else state


def _gate_news(s: Snapshot, j: Judgement) -> GateNews | None:
    place = s.line.place_of(s.change.number)
    if not (place and place.commit and j.candidate_gates):
        return None
    for state in ("failed", "unfit", "running", "waiting"):
        if gate := next((gate for gate in j.candidate_gates if gate.state == state), None):
            found = {"state": "failed" if state == "unfit" else state, "name": gate.name}
            return GateNews.model_validate({"commit": place.commit, **found})
    return GateNews(commit=place.commit, state="passed")
