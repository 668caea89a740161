"""Telling GitHub and the store what an assessment found."""

from dataclasses import asdict

from forge.git import MissingObject
from handlers.change.assessment import Assessment
from handlers.change.case import Case
from handlers.change.facts import landing_facts
from handlers.change.reports import reports
from handlers.messages import blockers as words
from ledger.base import now
from policies.blockers import REAPPROVAL, may_take_front

MAX_MAINTAINERS_ASKED = 5
# Blockers that nobody would notice without a new comment.
_ANNOUNCED = ("conflict", "stuck", "set-aside", REAPPROVAL)


def publish(view: Assessment) -> None:
    """Saves first: a failing write to GitHub must not leave the line an older, kinder verdict."""
    case = view.case
    note(view)
    case.save()
    reruns = len(case.acts.of("rerun"))
    for report in reports(view):
        case.outputs.check(view.head, report, reruns)
    _judge_merge_group(view, reruns)
    _request_reviews(view)
    for blocker in view.blockers:
        if blocker.code in _ANNOUNCED and view.work is None and (view.asked or view.orphaned):
            key = f"{blocker.code}:{view.head}"
            case.outputs.notice(view.pull.number, key, words.announcement(blocker))


def note(view: Assessment) -> None:
    row, found = view.case.row, view.blockers
    row.blockers = [asdict(words.explain(blocker)) for blocker in found]
    eligible = may_take_front({blocker.code for blocker in found})
    row.eligible_at = (row.eligible_at or now()) if eligible else None
    row.checks = {check.name: check.state for check in view.checks or ()}
    row.released = view.released and not row.incoming
    row.progress = view.progress
    row.facts = landing_facts(view).model_dump(mode="json")


def _judge_merge_group(view: Assessment, reruns: int) -> None:
    """GitHub's queue wants every required check again, on the commit that it would land."""
    case = view.case
    for act in case.acts.of("merge_group")[-1:]:
        head, base = act.data["head"], act.data["base"]
        try:
            case.repo.need(head, base)
        except MissingObject:
            return
        if not case.history.carries(view.base, view.head, base, head) and _is_older(case, act.id):
            return
        case.reported[head] = []
        group = Assessment(case, view.pull, base, head, view.work, queued=True)
        found = reports(group)
        if all(r.conclusion == "success" for r in found) and not case.history.named(head):
            with case.repo.store.write() as db:
                case.add_head(db, head, base, case.repo.trunk, origin="queued")
        for report in found:
            case.outputs.check(head, report, reruns)


def _is_older(case: Case, act_id: int) -> bool:
    return any(act.id > act_id for act in case.acts.of("dequeued", "push"))


def _request_reviews(view: Assessment) -> None:
    case, pull, consent, policy = view.case, view.pull, view.consent, view.paths.policy
    if pull.draft or policy is None or view.work:
        return
    built = case.history.latest("built")
    names: set[str] = set()
    for guard in consent.guards:
        if guard.missing:
            names.update(guard.hit.rule.approvers or guard.can_approve[:MAX_MAINTAINERS_ASKED])
    if built:
        names.update(policy.approvals.reviewers)
        # Only those who spoke before this fix.
        spoke = [act for act in case.acts.of("review") if act.received_at < built.at]
        names.update(act.actor for act in spoke)
    barred = {pull.author.lower(), *consent.standing.approvers}
    if not policy.approvals.allow_self_approval:
        barred.update(consent.involved)
    case.outputs.request_reviews(pull.number, built.commit if built else "once", names - barred)
    for blocker in view.blockers:
        if blocker.code == REAPPROVAL:
            case.outputs.request_reviews(pull.number, f"again-{view.head}", blocker.who)
