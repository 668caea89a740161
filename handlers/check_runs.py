"""Writing the App's check runs. A run belongs to a commit, which pull requests can share."""

import hashlib

from sqlalchemy.orm import Session

from handlers.repository import Repository
from ledger.queries import changes_where
from ledger.work import Output
from policies.model.records import ENDED
from policies.reports import CheckReport

# The number under which runs are on record, so that each change sees what another has written.
SHARED = 0


def publish_check(
    repo: Repository, number: int, head: str, report: CheckReport, asked_again: int
) -> None:
    key = f"check:{head}:{report.name}"
    # GitHub never takes back an annotation or a conclusion, so those need a new run.
    kind = "annotated" if report.annotations else "concluded" if report.conclusion else "open"
    text = hashlib.sha256(repr(report).encode()).hexdigest()
    digest = f"{kind}:{number}:{asked_again}:{text}:{report.conclusion}"
    with repo.store.read() as db:
        old = db.get(Output, (repo.id, SHARED, key))
        if (old and old.digest == digest) or _speaker(db, repo, number, head) != number:
            return
    was = (old.digest or "").partition(":")[0] if old else ""
    editable = was == "open" or (was == "concluded" and report.conclusion is not None)
    check_id = old.github_id if old and editable else None
    if old:
        with repo.store.write() as db:
            db.merge(Output(repo=repo.id, number=SHARED, key=key))
    link = repo.facts.link(number)
    if check_id is None:
        check_id = repo.github.create_check(head, report, link, str(number)).id
    else:
        repo.github.update_check(check_id, report, link, str(number))
    with repo.store.write() as db:
        row = Output(repo=repo.id, number=SHARED, key=key, digest=digest, github_id=check_id)
        if (speaker := _speaker(db, repo, number, head)) != number:
            # It came while we wrote, and our word may have been the last.
            row.digest = None
            repo.wake_change(db, speaker)
        db.merge(row)


def has_passed(repo: Repository, head: str | None, name: str) -> bool:
    """Whether the App has written this check as passed. It says when to merge, never whether."""
    with repo.store.read() as db:
        row = db.get(Output, (repo.id, SHARED, f"check:{head}:{name}"))
    return row is not None and (row.digest or "").endswith(":success")


def _speaker(db: Session, repo: Repository, number: int, head: str) -> int:
    """Whose verdict the commit shows. One aimed elsewhere must not open the way to the trunk."""
    sharing = [row for row in changes_where(db, repo.id, head=head) if row.state not in ENDED]
    if all(row.number != number for row in sharing):
        return number  # A commit of the merge queue.
    first = min(
        sharing,
        key=lambda r: (r.target != repo.trunk, r.target != r.lands_on, r.branch is None, r.number),
    )
    return first.number
