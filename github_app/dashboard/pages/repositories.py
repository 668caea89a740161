"""The repositories that a person may see, and where each needs attention."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import exists, func, select

from github_app.dashboard.visit import Page
from ledger.line import Line
from ledger.store import Store
from ledger.work import Change, Repo, Sweep
from policies.model.records import ENDED


def in_use(store: Store) -> list[Repo]:
    """An App may be installed on thousands that never use it, and each would cost a look-up."""
    has_changes = exists().where(Change.repo == Repo.id)
    has_labels = exists().where(Sweep.repo == Repo.id, Sweep.has_labels)
    query = select(Repo).where(Repo.active, has_changes | has_labels)
    with store.read() as db:
        return list(db.scalars(query.order_by(func.lower(Repo.full_name))))


def page(store: Store, repos: Sequence[Repo]) -> Page:
    ids = [repo.id for repo in repos]
    counted = select(Change.repo, Change.state, func.count()).group_by(Change.repo, Change.state)
    states: dict[int, Counter[str]] = defaultdict(Counter)
    with store.read() as db:
        # Of a repository's lines, the one that most needs a look.
        every = db.scalars(select(Line).where(Line.repo.in_(ids)))
        by_need = sorted(every, key=lambda line: (line.state == "stopped", line.front is not None))
        lines = {line.repo: line for line in by_need}
        for repo, state, count in db.execute(
            counted.where(Change.repo.in_(ids), Change.state.not_in(ENDED))
        ):
            states[repo][state] = count
    return Page("repositories.html", repos=repos, lines=lines, states=states)
