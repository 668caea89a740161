"""Who asked another agent, such as Copilot's, for the work in a pull request."""

import re
from collections.abc import Iterable

from policies.landing.revision import Revision
from policies.messages.commits import is_ours
from policies.model.graph import Commit, Graph
from policies.model.questions import EventsOf, LoginOf
from policies.model.snapshot import Snapshot

COPILOT = "copilot-swe-agent"
# Each costs a request.
MAX_ADDRESSES = 10
_NOREPLY = re.compile(r"(?:\d+\+)?([^@]+)@users\.noreply\.[\w.-]+")
_AGENTS_ADDRESS = re.compile(r"\[bot\]@|\+copilot@|^cursoragent@|^noreply@anthropic\.com$", re.I)


def co_authors(commits: Iterable[Commit]) -> set[str]:
    return {who.email.lower() for one in commits for who in one.co_authors}


def logins_in(addresses: set[str]) -> tuple[set[str], list[str]]:
    """Those that the addresses spell out, and the addresses to ask GitHub about."""
    named = {address: found[1] for address in addresses if (found := _NOREPLY.fullmatch(address))}
    return set(named.values()), sorted(addresses - named.keys())[:MAX_ADDRESSES]


def askers(s: Snapshot, git: Graph, at: Revision) -> tuple[str, ...]:
    """Agents credit them as co-authors. GitHub also records who set Copilot to work."""
    own = git.commits_beyond(at.queued_from or at.head, [at.base, s.target_tip])
    written = [c for c in own if _AGENTS_ADDRESS.search(c.author.email) and not is_ours(c.message)]
    named, unnamed = logins_in(co_authors(written))
    found_logins = {*named, *(s.ask(LoginOf(address)) for address in unnamed)}
    hands = (at.pull.author, *(commit.author.email for commit in written))
    if any(re.search(r"copilot.*(@|\[bot\])", one, re.I) for one in hands):
        found_logins.update(
            event.actor.lower()
            for event in s.ask(EventsOf(at.pull.number))
            # Its reviews begin with the same event.
            if event.event == "copilot_work_started" and event.app in (COPILOT, None)
        )
    people = {login for login in found_logins if login and not login.endswith("[bot]")}
    return tuple(sorted(people - {at.pull.author.lower(), "copilot"}))
