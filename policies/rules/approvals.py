"""Whose approval counts for a head, and whose is still needed. Logins are in lower case."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from policies.paths.rules import TouchedRule

Involvement = Literal["asked", "opened", "pushed", "original"]
Lapse = Literal["dismissed", "unrecorded", "changed", "widened", "retargeted"]
Flaw = Involvement | Lapse | Literal["bot", "no-access"]
LAPSES: tuple[Flaw, ...] = get_args(Lapse)


@dataclass(frozen=True)
class Source:
    """The review, or the comment with `/foureyes approve`; and what GitHub said of its author."""

    id: int | None = None
    at: datetime | None = None
    author_id: int | None = None
    author_name: str | None = None


@dataclass(frozen=True)
class LatestReview:
    """A person's latest verdict. A later comment does not replace it."""

    login: str
    state: Literal["approved", "changes_requested", "dismissed"]
    can_write: bool = True
    is_bot: bool = False
    # The change that they looked at, by our own record. None if we never learnt which.
    commit: str | None = None
    base: str | None = None
    # The head is exactly that change, on its present base.
    carries: bool = False
    radius_widened: bool = False
    # It was to land on another target then.
    retargeted: bool = False
    # The paths in the diff that they looked at.
    paths: frozenset[str] = frozenset()
    source: Source = Source()


@dataclass(frozen=True)
class Approval:
    login: str
    commit: str
    base: str
    self_approval: bool
    paths: frozenset[str] = frozenset()
    source: Source = Source()


@dataclass(frozen=True)
class Reviews:
    approvals: tuple[Approval, ...] = ()
    flawed: tuple[tuple[str, Flaw], ...] = ()
    objectors: tuple[str, ...] = ()
    # Those whose approval would count had GitHub not dismissed it.
    dismissed: tuple[str, ...] = ()
    objecting_bots: tuple[str, ...] = ()

    @property
    def approvers(self) -> tuple[str, ...]:
        return tuple(approval.login for approval in self.approvals)

    def approvers_of(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Those who saw all of these. A merge can carry an edit to a path that they did not."""
        wanted = set(paths)
        return tuple(approval.login for approval in self.approvals if wanted <= approval.paths)


@dataclass(frozen=True)
class RuleApprovals:
    """A rule for protected paths that a change sets off, and how far it is met."""

    touched: TouchedRule
    approved_by: tuple[str, ...]
    can_approve: tuple[str, ...]
    # Teams and addresses of the rule that GitHub does not show to the App.
    unknown_teams: tuple[str, ...] = ()
    # None of its owners can approve this change, so maintainers may.
    stand_ins: bool = False

    @property
    def missing(self) -> int:
        return max(0, self.touched.rule.count - len(self.approved_by))


def count_reviews(
    reviews: Iterable[LatestReview], involved: Mapping[str, Involvement], allow_self_approval: bool
) -> Reviews:
    approvals, flawed, objectors, dismissed, bots = [], [], [], [], []
    for review in sorted(reviews, key=lambda review: review.login):
        if review.state == "changes_requested":
            if review.is_bot:
                bots.append(review.login)
            elif review.can_write:
                objectors.append(review.login)
            continue
        flaw = _flaw(review, None if allow_self_approval else involved.get(review.login))
        if flaw == "dismissed":
            dismissed.append(review.login)
        if flaw:
            flawed.append((review.login, flaw))
        elif review.commit and review.base:
            own = review.login in involved
            approvals.append(
                Approval(review.login, review.commit, review.base, own, review.paths, review.source)
            )
    return Reviews(tuple(approvals), tuple(flawed), tuple(objectors), tuple(dismissed), tuple(bots))


def rule_approvals(
    touched: TouchedRule,
    members: Collection[str],
    approvers: Collection[str],
    barred: Collection[str],
    unknown_teams: Iterable[str] = (),
) -> RuleApprovals:
    """`members` are all whom the rule names, and `barred` those whose approval cannot count."""
    approved_by = sorted(login for login in members if login in approvers)
    others = sorted(login for login in members if login not in approvers and login not in barred)
    return RuleApprovals(touched, tuple(approved_by), tuple(others), tuple(unknown_teams))


def _flaw(review: LatestReview, involvement: Involvement | None) -> Flaw | None:
    if review.is_bot:
        return "bot"
    if not review.can_write:
        return "no-access"
    if involvement:
        return involvement
    if review.commit is None or review.base is None:
        return "unrecorded"
    if review.retargeted:
        return "retargeted"
    if not review.carries:
        return "changed"
    if review.radius_widened:
        return "widened"
    return "dismissed" if review.state == "dismissed" else None
