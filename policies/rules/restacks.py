"""When a branch takes in a new base. Each push costs a CI run, so as seldom as is safe."""

from dataclasses import dataclass
from typing import Literal

from policies.rules.pace import Pace


@dataclass(frozen=True, kw_only=True)
class Position:
    # The App is to land it; or the App's own merge of its parent left it dangling.
    asked: bool
    orphaned: bool
    parent_open: bool
    parent_has_new_content: bool
    # Releasing its parent replaced the commits that it stands on, so GitHub shows them as its own.
    parent_rewritten: bool
    # Its base is a commit of its target; and is that branch's very tip.
    on_target: bool
    on_target_tip: bool
    # Its head dates from another target, and CI ignores retargeting.
    retargeted: bool
    # Its history will not do for the way in which it must be merged.
    needs_rebase: bool
    # The merge would change a protected path that its diff does not show to reviewers.
    hides_protected: bool
    pace: Pace
    # The tree that it would land has passed, or is being tested on its own head.
    tree_passed: bool
    head_in_test: bool
    # GitHub's merge of the head would give that tree; and nothing else calls for a push.
    as_it_stands: bool
    fits: bool
    # GitHub wants CI's checks on the very head that is merged.
    head_needs_ci: bool
    is_front: bool
    eligible: bool
    line_idle: bool
    rules_dismiss: bool
    skips_ci: bool
    released: bool


def next_push(at: Position) -> Literal["restack", "release"] | None:
    """A restack releases too, where the change is released."""
    if _needs_restack(at):
        return "restack"
    if not (at.skips_ci and at.released):
        return None
    if at.pace != "alone":
        behind = at.pace == "together" and not (at.parent_open or at.on_target_tip)
        # The release's own CI run then tests the tree that will land.
        return "restack" if behind and at.asked else "release"
    restack_is_due = at.eligible and not at.is_front and not at.on_target_tip
    # One push then does both: one CI run, and at most one dismissal.
    return None if restack_is_due and (at.line_idle or at.rules_dismiss) else "release"


def _needs_restack(at: Position) -> bool:
    if at.asked and at.hides_protected:
        return True
    if at.parent_open:
        return at.asked if at.parent_has_new_content else at.parent_rewritten
    dangling = (at.asked or at.orphaned) and (not at.on_target or at.retargeted)
    if at.pace == "alone":
        return dangling or (at.is_front and (not at.on_target_tip or at.needs_rebase))
    if at.pace == "queue" or not at.eligible:
        return dangling or (at.eligible and at.needs_rebase)
    if at.tree_passed:
        return not at.fits and (at.is_front or dangling)
    # That run would otherwise begin only once its candidate has passed.
    return dangling and at.head_needs_ci and not (at.as_it_stands or at.head_in_test)
