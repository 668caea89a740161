"""What CI has reported on a head."""

from handlers.change.case import Case
from policies.checks import Reported

BOT_SUFFIX = "[bot]"


def reported_on(case: Case, head: str) -> list[Reported]:
    if head not in case.reported:
        github, own = case.repo.github, case.repo.services.github.app_id
        runs = [
            Reported(
                run.id,
                run.name,
                run.conclusion if run.status == "completed" else None,
                run.app_slug,
                run.app_id,
                run.suite_id,
                text="\n".join(filter(None, (run.title, run.summary, run.text))),
            )
            for run in github.check_runs(head)
            if run.app_id != own
        ]
        statuses = [
            Reported(
                status.id,
                status.context,
                None if status.state == "pending" else status.state,
                slug
                if (slug := status.creator.removesuffix(BOT_SUFFIX)) != status.creator
                else None,
                is_status=True,
                text=status.description,
            )
            for status in github.statuses(head)
        ]
        case.reported[head] = runs + statuses
    return case.reported[head]
