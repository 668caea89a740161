"""Each person's latest verdict on a pull request, held against its present head.

GitHub's list says which reviews stand. Only our own acts say what they were given on.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from policies.landing.paths import PathVerdict, names_nothing
from policies.landing.revision import Revision
from policies.model.acts import CommandAct
from policies.model.github import Review
from policies.model.graph import Graph, changed_paths
from policies.model.questions import PermissionOf, ReviewsOf
from policies.model.snapshot import Snapshot
from policies.paths.rules import Radius, RadiusError
from policies.rules.approvals import LatestReview, Source
from policies.stacks.bases import reviewed_base, reviewed_for


def latest_reviews(s: Snapshot, number: int) -> dict[str, Review]:
    """By login. A review that only comments replaces none."""
    return {
        review.author.lower(): review
        for review in sorted(s.ask(ReviewsOf(number)), key=lambda review: review.id)
        if review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    }


def approving_commands(s: Snapshot, number: int) -> list[CommandAct]:
    return [act for act in s.acts.commands("approve") if act.number == number]


def latest_verdicts(
    s: Snapshot,
    git: Graph,
    at: Revision,
    paths: PathVerdict,
    latest: Mapping[str, Review],
    involved: Collection[str],
) -> list[LatestReview]:
    """`/foureyes approve` is only for the `involved`, whom GitHub may not let review."""
    found = {}
    for login, review in latest.items():
        act = s.acts.reviews.get(review.id)
        if review.state != "DISMISSED" or (act and act.state == "approved"):
            found[login] = _from_review(s, git, at, paths, review)
    for command in approving_commands(s, at.pull.number):
        stands = command.actor in involved and not _overruled(command, latest.get(command.actor))
        if stands and (given := _from_command(s, git, at, paths, command)):
            found[command.actor] = given
    return list(found.values())


def _overruled(command: CommandAct, review: Review | None) -> bool:
    if review is None:
        return False
    later = review.submitted_at is not None and review.submitted_at > command.at
    return later or review.state == "CHANGES_REQUESTED"


def _from_review(
    s: Snapshot, git: Graph, at: Revision, paths: PathVerdict, review: Review
) -> LatestReview:
    login, act = review.author.lower(), s.acts.reviews.get(review.id)
    can_write = not review.is_bot and (
        s.ask(PermissionOf(login)).can_write if review.can_write is None else review.can_write
    )
    if review.state == "CHANGES_REQUESTED":
        return LatestReview(login, "changes_requested", can_write, review.is_bot)
    approved = review.state == "APPROVED"
    given = LatestReview(login, "approved" if approved else "dismissed", can_write, review.is_bot)
    base = reviewed_base(s, git, at.stack, act) if act and can_write else None
    if not (act and act.commit and base):
        return given
    source = Source(review.id, review.submitted_at, review.author_id, review.author_name)
    given = replace(given, retargeted=reviewed_for(s, act) != s.change.lands_on, source=source)
    return _given_on(git, at, given, base, act.commit, _widened(s, git, at, paths, act.radius))


def _from_command(
    s: Snapshot, git: Graph, at: Revision, paths: PathVerdict, command: CommandAct
) -> LatestReview | None:
    named = s.heads.named(command.argument)
    if named is None or not command.knows_radius:
        return None
    # The base that it had when they spoke, not one that a later retargeting gave it.
    heads = [head for head in s.heads.on_branch if head.commit == named.commit]
    then = next((head for head in reversed(heads) if head.at <= command.received_at), named)
    given = LatestReview(
        command.actor, "approved", s.ask(PermissionOf(command.actor)).can_write, False
    )
    source = Source(command.comment, command.at)
    given = replace(given, retargeted=then.lands_on != s.change.lands_on, source=source)
    return _given_on(
        git, at, given, then.base, then.commit, _widened(s, git, at, paths, command.radius)
    )


def _given_on(
    git: Graph, at: Revision, given: LatestReview, base: str, commit: str, widened: bool
) -> LatestReview:
    carries = git.carries(base, commit, at.base, at.head)
    seen = frozenset(changed_paths(git, base, commit) if carries else ())
    return replace(
        given, commit=commit, base=base, carries=carries, radius_widened=widened, paths=seen
    )


def _widened(
    s: Snapshot, git: Graph, at: Revision, paths: PathVerdict, seen: tuple[str, ...] | None
) -> bool:
    """Whether the description's radius now allows more than the one that the reviewer saw."""
    if s.change.is_node or seen is None or paths.radius_errors:
        return False
    if names_nothing(git, at.base, paths, seen):
        return False
    try:
        before = Radius.parse(seen, paths.policy.components if paths.policy else {})
    except RadiusError:
        return True
    changed = [change.path for change in paths.changes]
    return paths.radius is None or not paths.radius.within(before, changed)
