"""Who can move an open change on, and since when it has waited for them."""

from datetime import datetime
from typing import Literal

from policies.runs.requests import Record

# Anyone with that role; only the people named; another change; CI; or the App and its agents.
Party = Literal["writer", "maintainer", "admin", "people", "change", "ci", "app"]


class Wait(Record):
    # The blocker's code.
    code: str
    on: Party
    since: datetime
    # Logins, and teams as ORG/SLUG, in lower case. With a role, those who are expected to act.
    people: tuple[str, ...] = ()
    # Those whose act would not count, whatever their role or team.
    barred: tuple[str, ...] = ()
    change: int | None = None
    # The wait begins anew when this changes.
    occasion: str = ""


class Notes(Record):
    """What a change's page says beside its blockers."""

    # Who opened the pull request, or asked for the node's work.
    asked_by: tuple[str, ...] = ()
    # Markdown: why an approval does not count.
    approvals: str = ""
    # By name, what each failed check said of itself.
    checks: dict[str, str] = {}  # noqa: RUF012
    # A node's, which has it before it has a pull request.
    radius: tuple[str, ...] | None = None
