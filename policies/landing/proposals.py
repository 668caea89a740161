"""`foureyes/policy`, for a change to the policy or to CODEOWNERS."""

from collections.abc import Iterator
from functools import partial

from policies.config import POLICY_PATH, Policy
from policies.landing.approvers import can_approve
from policies.landing.judgement import Judgement
from policies.messages import policy as words
from policies.model.graph import Graph
from policies.model.snapshot import Snapshot
from policies.paths.codeowners import PLACES, find_codeowners, parse_codeowners
from policies.reports import Annotation, CheckReport
from policies.rules.doubts import doubts
from policies.stacks.workflows import workflows_at

# Each costs a request or more, on every pass.
MAX_NAMES_CHECKED = 30


def proposal_report(s: Snapshot, git: Graph, j: Judgement) -> CheckReport | None:
    proposed = j.paths.proposed
    owners_changed = any(change.path in PLACES for change in j.paths.changes)
    if proposed is None and not owners_changed:
        return None
    notes = list(_of_owners(s, git, j)) if owners_changed else []
    if proposed and proposed.policy:
        notes += map(words.has_no_effect, proposed.ignored)
        workflows = {*workflows_at(git, j.at.head), *workflows_at(git, s.trunk_tip)}
        notes += map(words.doubtful, doubts(proposed.policy, workflows))
        added = sorted(_named(proposed.policy) - _named(s.policy_file.policy or Policy()))
        unable = (name for name in added[:MAX_NAMES_CHECKED] if not can_approve(s, name))
        notes += (words.cannot_approve(POLICY_PATH, 1, name) for name in unable)
    if proposed is None:
        return words.with_notes(words.owners_report(), notes)
    return words.with_notes(words.policy_report(proposed.error, deleted=not proposed.exists), notes)


def _named(policy: Policy) -> set[str]:
    return {*policy.approvals.reviewers, *(n for rule in policy.protected for n in rule.approvers)}


def _of_owners(s: Snapshot, git: Graph, j: Judgement) -> Iterator[Annotation]:
    for path in PLACES:
        if (content := git.read(j.at.head, path)) is not None:
            break
    else:
        return
    file, before = parse_codeowners(content), find_codeowners(partial(git.read, j.at.base))
    yield from (words.skipped_line(path, one) for one in file.skipped[: words.MAX_LISTED])
    known = {owner for rule in before.rules for owner in rule.owners}
    added = {name: rule.line for rule in file.rules for name in rule.owners if name not in known}
    for name, line in list(added.items())[:MAX_NAMES_CHECKED]:
        if not can_approve(s, name):
            yield words.cannot_approve(path, line, name)
