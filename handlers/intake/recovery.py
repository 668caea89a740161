"""Finding acts whose webhook never came. Other jobs ask for this; only intake records them."""

import json
from contextlib import suppress
from datetime import timedelta

from sqlalchemy.orm import Session

from forge.errors import NotFound
from forge.parsers import Json
from handlers.intake.commands import command_key, commanding, recover_commands
from handlers.intake.effects import Effects
from handlers.intake.labels import deciding_events, label_key, recover_labels
from handlers.intake.reviews import recover_reviews, review_key
from handlers.repository import Repository
from ledger import deliveries
from ledger.queries import recorded_acts
from ledger.work import Sweep
from policies.model.outputs import Missed
from policies.text.commands import FREEZES, parse_command

EVENT = "foureyes.recover"
# The sweep may have asked for a comment that intake has not recorded yet.
SWEEP_OVERLAP = timedelta(minutes=10)


def ask_to_recover(repo: Repository, db: Session, number: int, what: Missed, occasion: str) -> None:
    """Once for each occasion."""
    body = json.dumps({"number": number, "what": what}).encode()
    guid = f"recover:{repo.id}:{number}:{what}:{occasion}"
    if deliveries.receive(db, [deliveries.Arrival(guid, EVENT, repo.id, body)]):
        repo.services.jobs.wake(db, f"intake:{repo.id}")


def recover(effects: Effects, payload: Json) -> None:
    finders = {"labels": recover_labels, "commands": recover_commands, "reviews": recover_reviews}
    finders[payload["what"]](effects, payload["number"])


def all_on_record(repo: Repository, number: int, *, commands: bool) -> bool:
    """Whether we know of every label, and command, that GitHub lists. Asks for the rest."""
    listed: dict[Missed, list[str]] = {}
    # An issue that is gone lists nothing. What that means is for the reading that follows.
    with suppress(NotFound):
        listed["labels"] = list(map(label_key, deciding_events(repo.github.issue_events(number))))
        if commands:
            listed["commands"] = list(map(command_key, commanding(repo.github.comments(number))))
    with repo.store.read() as db:
        missed = {
            what: set(keys) - recorded_acts(db, repo.id, keys) for what, keys in listed.items()
        }
    for what, keys in missed.items():
        if keys:
            with repo.store.write() as db:
                ask_to_recover(repo, db, number, what, max(keys))
    return not any(missed.values())


def catch_up(repo: Repository, pull: int) -> bool:
    """Asks for what a merge is judged by. True once intake has found all that it can."""
    freezes_on_record(repo)
    all_on_record(repo, pull, commands=True)
    keys = {review_key(one.id) for one in repo.github.reviews(pull) if one.state == "APPROVED"}
    with repo.store.write() as db:
        if keys - recorded_acts(db, repo.id, keys):
            ask_to_recover(repo, db, pull, "reviews", "merged")
        return not deliveries.is_pending(db, repo.id, EVENT)


def freezes_on_record(repo: Repository) -> bool:
    """A freeze can be ordered anywhere. Asks for any that the sweep has yet to come upon."""
    with repo.store.read() as db:
        sweep = db.get(Sweep, repo.id)
    since = ((sweep and sweep.watermark) or repo.since) - SWEEP_OVERLAP
    # Rounded, so that the address stays the same and GitHub answers 304.
    since = since.replace(minute=since.minute // 10 * 10, second=0, microsecond=0)
    found = commanding(repo.github.recent_comments(since))
    freezes = [one for one in found if (said := parse_command(one.body)) and said.name in FREEZES]
    with repo.store.read() as db:
        recorded = recorded_acts(db, repo.id, [command_key(one) for one in freezes])
    missed = [one for one in freezes if command_key(one) not in recorded]
    for one in missed:
        with repo.store.write() as db:
            ask_to_recover(repo, db, one.issue, "commands", command_key(one))
    return not missed
