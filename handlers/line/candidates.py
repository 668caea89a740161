"""Making candidates and taking them away: a row first, then a branch and a draft pull request."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from sqlalchemy.orm import Session

from forge.errors import Forbidden, NotFound, Unavailable, Unprocessable
from forge.mirror import PushRefused, StaleTip
from handlers.line.board import Board
from handlers.outputs import Outputs
from handlers.pushes import make_commit, push_branch
from ledger.base import now
from ledger.line import Candidate
from policies.landing.notices import RESTARTS_ANNOUNCED
from policies.line.plan import Spot
from policies.line.results import names_of
from policies.line.starts import does_less_for_drafts, filters_pushes_by_path, will_not_start
from policies.messages import line as words
from policies.messages import stuck
from policies.model.line import UNDER_WAY
from policies.model.steps import NewCommit
from policies.rules.branches import CANDIDATE_PREFIX
from policies.rules.commit_style import titled
from policies.rules.requirements import Requirement

# A push that GitHub refuses for so long, naming no rule, is no longer taken for an incident.
INCIDENT_PATIENCE = timedelta(minutes=5)


def run_only(board: Board, spots: Sequence[Spot]) -> bool:
    """Has these trees tested, and no others. False if the line must be planned again."""
    kept = {
        spot: next((one for one in board.tries(spot) if one.state in UNDER_WAY), None)
        for spot in spots
    }
    for row in board.candidates:
        is_outrun = row.state == "building" and row.tip != board.tip
        if row.state in UNDER_WAY and (is_outrun or row not in kept.values()):
            end(board, row, "dropped", "unneeded")
    for spot, found in kept.items():
        wanted = found if found and found.state in UNDER_WAY else _begin(board, spot)
        if wanted is None or (wanted.state == "building" and not _build(board, wanted)):
            return False
    for row in board.candidates:
        if row.is_open and row.state not in UNDER_WAY:
            _close(board, row)
    return True


def end(board: Board, row: Candidate, state: str, reason: str = "") -> None:
    row.state, row.reason, row.ended_at = state, reason, now()
    with board.line.repo.store.write() as db:
        _journal(board, db, row, f"candidate_{state}")


def _begin(board: Board, spot: Spot) -> Candidate | None:
    """None if CI would not test it. An open candidate that is done with hands its draft on."""
    line, tip = board.line, board.tip or ""
    deploys = not spot.is_scout and board.changes[spot.number].in_line.deploys
    needs_ci = deploys or bool(board.required(spot.onto, spot.tree))
    required = board.required(board.tree, spot.tree) if needs_ci else ()
    if reason := _why_untested(board, required, tip, spot.tree):
        line.fall_back(board.policy, reason, board.changes[spot.number])
        return None
    row = Candidate(
        repo=line.repo.id,
        lands_on=line.row.lands_on,
        number=spot.number,
        members=[[number, board.changes[number].head] for number in spot.members],
        is_scout=spot.is_scout,
        tip=tip,
        tree=spot.tree,
        is_open=needs_ci,
        required=names_of(required),
        checks={one.name: "missing" for one in required},
    )
    spare = _spare(board, spot) if needs_ci else None
    with line.repo.store.write() as db:
        db.add(row)
        db.flush()
        if spare:
            row.branch, row.pull, spare.is_open = spare.branch, spare.pull, False
            db.merge(spare)
        elif needs_ci:
            row.branch = f"{CANDIDATE_PREFIX}{row.id}"
    board.candidates.append(row)
    _tell_of_restarts(board, row)
    return row


def _why_untested(board: Board, required: Sequence[Requirement], tip: str, tree: str) -> str | None:
    if never := will_not_start(board.git, required, tip, tree, board.line.target):
        return words.never_started(never)
    is_draft = bool(required) and board.policy.line.draft
    heeding = does_less_for_drafts(board.git, required, tip, tree) if is_draft else []
    return words.heeds_drafts(heeding) if heeding else None


def _tell_of_restarts(board: Board, row: Candidate) -> None:
    """A target that moves during every run would otherwise keep it from landing in silence."""
    alike = (one for one in board.candidates if one.members == row.members and not one.is_spent)
    times, pull = len({one.tip for one in alike}), board.changes[row.number].pull
    if pull and len(row.members) == 1 and times >= RESTARTS_ANNOUNCED:
        told = stuck.trunk_keeps_moving(board.line.target, times)
        Outputs(board.line.repo, row.number).notice(pull, "restarts", told)


def _spare(board: Board, spot: Spot) -> Candidate | None:
    """One that failed is left for people to read. A closed pull request cannot be used again."""
    line, done = board.line, ("passed", "dropped")
    found = [one for one in board.candidates if one.is_open and one.pull and one.state in done]
    # Such a filter would see only what differs from the candidate before.
    if not found or filters_pushes_by_path(board.git, board.tip or "", spot.tree):
        return None
    spare = found[0]
    if spare.reason == "refused" or spare.branch not in line.repo.branches:
        return None
    pull = line.repo.github.pull(spare.pull or 0)
    is_as_made = (pull.state, pull.base_ref, pull.draft) == (
        "open",
        line.target,
        board.policy.line.draft,
    )
    return spare if is_as_made else None


def _build(board: Board, row: Candidate) -> bool:
    repo, message = board.line.repo, words.candidate_commit(row.id)
    try:
        if row.branch is None:
            row.commit = board.git.scratch(row.tree, [row.tip], message)
            repo.keep_scratch(row.commit)
        else:
            _publish(board, row, row.branch, NewCommit(row.tree, message))
    except (PushRefused, StaleTip, Forbidden, Unprocessable) as error:
        _refused(board, row, error)
        return False
    row.state = "running"
    with repo.store.write() as db:
        _journal(board, db, row, "candidate_opened")
    return True


def _publish(board: Board, row: Candidate, branch: str, commit: NewCommit) -> None:
    repo, target = board.line.repo, board.line.target
    was_begun = row.commit is not None
    if row.commit is None or repo.branches.get(branch) != row.commit:
        row.commit = make_commit(repo, commit, [row.tip], target)
        with repo.store.write() as db:
            db.merge(row)
        push_branch(repo, branch, row.commit, repo.branches.get(branch))
        repo.branches[branch] = row.commit
    if row.pull is None:
        found = repo.github.pulls(head=branch, base=target) if was_begun else []
        text = titled(board.policy, words.CANDIDATE_TITLE), words.CANDIDATE_BODY
        draft = board.policy.line.draft
        row.pull = (
            found[0] if found else repo.github.create_pull(branch, target, *text, draft)
        ).number


def _refused(board: Board, row: Candidate, error: Exception) -> None:
    is_incident = isinstance(error, PushRefused) and error.transient
    if is_incident and now() - row.created_at < INCIDENT_PATIENCE:
        raise Unavailable(0, str(error))
    end(board, row, "dropped", "refused")
    # A rule against force-pushes refuses only a branch that is used again.
    is_new_branch = row.branch == f"{CANDIDATE_PREFIX}{row.id}"
    if is_new_branch and not isinstance(error, StaleTip):
        reason = words.refused(str(error), board.policy.line.draft)
        board.line.fall_back(board.policy, reason, board.changes.get(row.number))


def _close(board: Board, row: Candidate) -> None:
    repo, branch = board.line.repo, row.branch or ""
    # After a crash it may have a pull request whose number we never learnt.
    for number in (
        [row.pull] if row.pull else [one.number for one in repo.github.pulls(head=branch)]
    ):
        with suppress(NotFound, Unprocessable):
            repo.github.edit_pull(number, state="closed")
    try:
        if tip := repo.branches.get(branch):
            push_branch(repo, branch, None, tip)
    except StaleTip as error:
        raise Unavailable(0, str(error)) from error
    except PushRefused as refusal:
        if refusal.transient and now() - (row.ended_at or now()) < INCIDENT_PATIENCE:
            raise Unavailable(0, str(refusal)) from refusal
        # Each further candidate would leave a branch behind too.
        reason = words.refused(str(refusal), draft=False)
        board.line.fall_back(board.policy, reason, board.changes.get(row.number))
    row.is_open = False
    with repo.store.write() as db:
        db.merge(row)


def _journal(board: Board, db: Session, row: Candidate, kind: str) -> None:
    db.merge(row)
    names = ("members", "tip", "tree", "commit", "pull", "checks", "reason")
    data = {"target": board.line.target, **{name: getattr(row, name) for name in names}}
    change = board.changes.get(row.number)
    node = row.number if change and change.is_node else None
    board.line.repo.record(db, kind, data, node=node, pull=change.pull if change else None)
