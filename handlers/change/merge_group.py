"""GitHub's queue wants every required check again, on the commit that it would land."""

from handlers.change.assessment import Assessment
from handlers.change.ci import reported_on
from handlers.change.reports import reports


def judge_merge_group(view: Assessment, reruns: int) -> None:
    case, repo = view.case, view.case.repo
    for act in case.acts.of("merge_group"):
        # A group lasts as long as its branch, in whatever order we heard of them.
        if repo.branches.get(act.data["branch_name"]) == act.data["head"]:
            _judge(view, act.data["base"], act.data["head"], reruns)


def _judge(view: Assessment, base: str, head: str, reruns: int) -> None:
    case, git = view.case, view.case.repo.git
    case.repo.need(head, base)
    as_tested = git.tree(head) == git.tree(view.head)
    case.reported[head] = reported_on(case, view.head) if as_tested else []
    found = reports(Assessment(case, view.pull, base, head, view.work, queued=True))
    if all(report.conclusion == "success" for report in found) and not case.history.named(head):
        with case.repo.store.write() as db:
            case.add_head(db, head, base, case.repo.trunk, origin="queued")
    for report in found:
        case.outputs.check(head, report, reruns)
