"""What had been reported on a commit by some earlier second."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from policies.rules.checks import NO_VERDICT, Reported


def may_have_changed(reported: Iterable[Reported], at: datetime) -> bool:
    return any(_is_after(one.started_at, at) or _is_after(one.finished_at, at) for one in reported)


def as_they_stood(every: Sequence[Reported], at: datetime) -> list[Reported]:
    """`every` holds the superseded ones too. One that ended later was still running."""
    begun = [
        replace(one, conclusion=None, finished_at=None) if _is_after(one.finished_at, at) else one
        for one in sorted(every, key=lambda one: one.id)
        if not _is_after(one.started_at, at)
    ]
    changed = {one.suite for one in every if one.workflow and may_have_changed([one], at)}
    ends = {suite: _run_conclusion(suite, begun, every) for suite in changed}
    return [replace(one, run_conclusion=ends.get(one.suite, one.run_conclusion)) for one in begun]


def _run_conclusion(
    suite: int | None, begun: Sequence[Reported], every: Sequence[Reported]
) -> str | None:
    """GitHub gives only that of a run's last attempt. A job that had not begun was yet to come."""
    jobs = {one.name: one.conclusion for one in begun if one.suite == suite}
    ends = {jobs.get(one.name) for one in every if one.suite == suite}
    if None in ends:
        return None
    if ends <= set(NO_VERDICT):
        return "skipped"
    return "success" if ends <= {"success", *NO_VERDICT} else "failure"


def _is_after(time: datetime | None, at: datetime) -> bool:
    return time is not None and time.replace(microsecond=0) > at
