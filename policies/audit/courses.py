"""An exception's course, from its signed records: raised, explained, and perhaps accepted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from policies.evidence.records import Acceptance, Explanation, Raised, SignedRecord


@dataclass(frozen=True)
class Course:
    raised: Raised
    raised_at: datetime
    # Oldest first. An acceptance is of the last.
    explanations: tuple[Explanation, ...] = ()
    acceptance: Acceptance | None = None

    @property
    def state(self) -> str:
        return "accepted" if self.acceptance else "explained" if self.explanations else "open"


def may_accept(login: str, involved: Iterable[str]) -> bool:
    return login.casefold() not in {one.casefold() for one in involved}


def courses(records: Mapping[str, SignedRecord]) -> list[Course]:
    """`records` are by digest. One that does not follow from an exception counts for nothing."""
    following: dict[str | None, list[str]] = {}
    for digest, record in sorted(records.items(), key=lambda one: (one[1].signed_at, one[0])):
        following.setdefault(record.previous, []).append(digest)
    found = []
    for first in following.get(None, ()):
        if not isinstance(raised := records[first].body, Raised):
            continue
        reached = [(first, Course(raised, records[first].signed_at))]
        # A store that was restored from a back-up can give one record two successors.
        for digest, course in reached:
            steps = ((one, _after(course, records[one])) for one in following.get(digest, ()))
            reached += [(one, longer) for one, longer in steps if longer]
        found.append(next((one for _, one in reached if one.acceptance), reached[-1][1]))
    return found


def _after(course: Course, record: SignedRecord) -> Course | None:
    body, raised, said = record.body, course.raised, course.explanations
    if course.acceptance or getattr(body, "commit", None) != raised.commit:
        return None
    if isinstance(body, Explanation):
        return Course(raised, course.raised_at, (*said, body))
    involved = (*raised.involved, *(one.by.login for one in said))
    if isinstance(body, Acceptance) and said and may_accept(body.by.login, involved):
        return Course(raised, course.raised_at, said, body)
    return None
