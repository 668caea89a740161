"""Reading and deciding once more, just before a merge. Nothing of the decision is applied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from forge.errors import NotFound
from handlers.base_policy import read_afresh
from handlers.branch_rules import rules_of
from handlers.change.read.reading import Reading
from handlers.change.read.records import frozen, read_acts
from handlers.intake.recovery import all_on_record, freezes_on_record
from handlers.pushes import sign_off
from handlers.repository import Repository
from ledger.queries import ancestors, descendants
from ledger.work import Change
from policies.decide import decide
from policies.issues.briefs import MERGE_LABEL
from policies.landing.entry import urgency, urgent_ones
from policies.landing.merge import commit_message
from policies.model.acts import Acts
from policies.model.decision import Merge
from policies.model.github import Pull
from policies.model.questions import FreezeInForce, TimelineOf
from policies.model.records import ChangeRecord
from policies.model.snapshot import lower
from policies.stacks.stack import asking_descendants


@dataclass(frozen=True)
class Ready:
    change: ChangeRecord
    merge: Merge
    # The title and body of the commit that lands it.
    message: tuple[str, str]


def last_look(repo: Repository, row: ChangeRecord, target: str) -> Ready | None:
    """None if anything is in its way, or its own job has something to catch up with first."""
    if row.pull is None or row.state != "open" or not freezes_on_record(repo):
        return None
    rules_of(repo, target, fresh=True)
    read_afresh(repo)
    reading = _read_with_nothing_missed(repo, row, row.pull)
    if reading is None:
        return None
    decision = reading.evaluate(decide)
    change, merge = decision.change, decision.merge
    if (
        change is None
        or merge is None
        or (change.epoch, change.lands_on) != (row.epoch, row.lands_on)
    ):
        return None
    with repo.store.read() as db:
        later = [frozen(ChangeRecord, one) for one in descendants(db, repo.id, change.number)]
    if not (change.is_node or change.merge_asked or merge.facts.by_auto_merge):
        asking = asking_descendants(change.number, merge.facts.requested_by[0], later)
        if not _confirmed(repo, change, asking, _asks):
            return None
    is_frozen = reading.evaluate(lambda s, _: s.ask(FreezeInForce()) and urgency(s) != "maintainer")
    if is_frozen and not _confirmed(repo, change, urgent_ones(change.number, later), _is_urgent):
        return None
    title, body = reading.evaluate(partial(commit_message, method=merge.method, facts=merge.facts))
    return Ready(change, merge, (title, sign_off(repo, body)))


def _read_with_nothing_missed(repo: Repository, row: ChangeRecord, pull: int) -> Reading | None:
    """A lost `abort`, or a label set again by a triager, must not let it through."""
    if not row.is_node:
        reading = Reading.begin(repo, row.number, to_merge=True)
        if not isinstance(reading, Reading):
            return None
        if reading.evaluate(lambda s, _: s.acts.account_for(pull, s.ask(TimelineOf(pull)))):
            return reading
    numbers = sorted({row.number, pull, *row.issues})
    if not all(all_on_record(repo, number, commands=row.is_node) for number in numbers):
        return None
    reading = Reading.begin(repo, row.number)
    return reading if isinstance(reading, Reading) else None


# Whether a descendant, whose pull request is given, still has the label that covers its ancestors.
Covers = Callable[[Repository, ChangeRecord, Acts, Pull], bool]


def _asks(repo: Repository, change: ChangeRecord, acts: Acts, pull: Pull) -> bool:
    return acts.label_counts(pull.number, MERGE_LABEL, lower(pull.labels))


def _is_urgent(repo: Repository, change: ChangeRecord, acts: Acts, pull: Pull) -> bool:
    if acts.urgency(pull.number, lower(pull.labels)) == "maintainer":
        return True
    if not (change.is_node and all_on_record(repo, change.number, commands=False)):
        return False
    try:
        labels = lower(repo.github.issue(change.number).labels)
    except NotFound:
        return False
    return read_acts(repo, change).urgency(change.number, labels) == "maintainer"


def _confirmed(
    repo: Repository, change: ChangeRecord, covering: Sequence[ChangeRecord], covers: Covers
) -> bool:
    """The store says that these cover it. This has GitHub confirm one, and the stack between."""
    for one in covering:
        with repo.store.read() as db:
            lineage = ancestors(db, repo.id, one.parent)
        links = takewhile(lambda link: link.number != change.number, lineage)
        between = [link for link in links if link.state != "landed"]
        doubtful = _moved(repo, between) if _still(repo, one, covers) else [one.number]
        if not doubtful:
            return True
        with repo.store.write() as db:
            for number in doubtful:
                repo.wake_change(db, number)
    return False


def _still(repo: Repository, change: ChangeRecord, covers: Covers) -> bool:
    if change.pull is None:
        return False
    found, acts = repo.github.overview(change.pull), read_acts(repo, change)
    pull = found.pull
    if found.events is None or not acts.account_for(pull.number, found.events):
        if not all_on_record(repo, pull.number, commands=False):
            return False
        acts = read_acts(repo, change)
    is_in_place = pull.state == "open" and pull.base_ref == change.target
    return is_in_place and covers(repo, change, acts, pull)


def _moved(repo: Repository, rows: Sequence[Change]) -> list[int]:
    """Those that were closed or retargeted unheard. One list costs less than a deep stack."""
    targets = {pull.number: pull.base_ref for pull in repo.github.pulls()} if rows else {}
    return [row.number for row in rows if targets.get(row.pull or 0) != row.target]
