"""Everyone who had a hand in a landing that may be an exception, and so may not accept that.

To name too many only leaves it to someone else, so here a commit's word counts, as a push does.
"""

from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any

from pydantic import ValidationError

from forge.parsers import BOT_SUFFIX
from handlers.audit.details import if_readable
from handlers.change.read.records import read_acts, stored_change
from handlers.repository import Repository
from policies.evidence.facts import LandingFacts
from policies.landing.other_agents import co_authors, logins_in
from policies.model.acts import PushAct
from policies.model.github import Pull

# One request's worth. A long-lived branch has more than belong to any one pull request.
MAX_PUSHES = 100


def with_every_hand(
    repo: Repository, stored: Mapping[str, Any], pull: Pull | None = None
) -> dict[str, Any]:
    try:
        facts = LandingFacts.model_validate(stored)
    except ValidationError:  # Signing says so on the pull request. The line must go on.
        return dict(stored)
    pushers = facts.pushed_by
    if pushers is None:
        pushers = tuple(sorted(_pushers(repo, facts, pull))) or None
    hands = {*facts.requested_by, *(facts.involved or ()), *(pushers or ()), *_writers(repo, facts)}
    return {**stored, "pushed_by": pushers and list(pushers), "involved": list(people(hands))}


def people(logins: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({one.lower() for one in logins if one and not one.endswith(BOT_SUFFIX)}))


def _pushers(repo: Repository, facts: LandingFacts, pull: Pull | None) -> set[str]:
    """Where a push is unaccounted for: all that the App heard of, and all that GitHub lists."""
    found: set[str] = set()
    if change := stored_change(repo, facts.node or facts.pull):
        heard = read_acts(repo, change).of(PushAct)
        found.update(change.pushers, (act.actor for act in heard if not act.by_bot))
    with if_readable(repo, "who pushed"):
        pull = pull or repo.github.pull(facts.pull)
        if pull.head_repo:
            opened, home = pull.created_at, pull.head_repo
            github = repo.services.github.repo(repo.installation, home)
            activity = github.branch_activity(pull.head_ref, MAX_PUSHES)
            # Beyond an older deletion lies another branch of the same name.
            its = takewhile(lambda one: one.after or one.at >= opened, activity)
            found.update(one.actor.lower() for one in its if one.after and not one.is_bot)
    return found


def _writers(repo: Repository, facts: LandingFacts) -> set[str]:
    found: set[str] = set()
    with if_readable(repo, "who wrote the commits"):
        found |= repo.github.credited_in(facts.pull)
    with if_readable(repo, "co-authors"):
        repo.git.fetch(facts.head, facts.base)
        own = repo.git.commits_beyond(facts.head, [facts.base])
        found |= logins_in({commit.author.email.lower() for commit in own})[0]
        named, unnamed = logins_in(co_authors(own))
        found |= named
        found.update(filter(None, map(repo.github.login_of, unnamed)))
    return found
