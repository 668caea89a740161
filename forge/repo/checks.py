"""Check runs, commit statuses and deployments."""

from collections.abc import Sequence
from typing import Any

from forge.errors import Forbidden, NotFound
from forge.parsers import Origin, parse_check_run, parse_deployment, parse_status
from forge.repo.base import RepoBase
from policies.model.github import CheckRun, Deployment, Status
from policies.reports import MAX_SUMMARY_BYTES, Annotation, CheckReport

ANNOTATIONS_PER_REQUEST = 50
MAX_TITLE_BYTES = 255
MAX_MESSAGE_BYTES = 64_000
LOG_TAIL_BYTES = 256 * 1024


class Checks(RepoBase):
    def check_runs(self, sha: str) -> list[CheckRun]:
        """Every run, superseded ones too, oldest first."""
        path = self._path("commits", sha, "check-runs")
        found = map(parse_check_run, self._session.items(path, "check_runs", filter="all"))
        return sorted({run.id: run for run in found}.values(), key=lambda run: run.id)

    def workflows_by_suite(self, sha: str) -> dict[int, Origin]:
        """The run behind each suite of Actions, if the App may know."""
        runs = self._session.items(self._path("actions", "runs"), "workflow_runs", head_sha=sha)
        try:
            return {
                run["check_suite_id"]: Origin(
                    run["workflow_id"],
                    run["event"],
                    run["head_branch"],
                    run["path"],
                    run["conclusion"] if run["status"] == "completed" else None,
                )
                for run in runs
            }
        except (NotFound, Forbidden):
            return {}

    def statuses(self, sha: str) -> list[Status]:
        """The latest of each context. The combined status would not name their creators."""
        return list({one.context.casefold(): one for one in self.every_status(sha)}.values())

    def every_status(self, sha: str) -> list[Status]:
        """Superseded ones too, oldest first."""
        found = map(parse_status, self._session.items(self._path("commits", sha, "statuses")))
        return sorted(found, key=lambda status: status.id)

    def create_check(
        self,
        sha: str,
        report: CheckReport,
        details_url: str | None = None,
        external_id: str | None = None,
    ) -> CheckRun:
        fields = _fields(report, details_url, external_id) | {"head_sha": sha}
        run = parse_check_run(self._session.write("POST", self._path("check-runs"), fields))
        return self._annotate_further(run, report)

    def update_check(
        self,
        check_run_id: int,
        report: CheckReport,
        details_url: str | None = None,
        external_id: str | None = None,
    ) -> CheckRun:
        """Annotations only add up, and a conclusion cannot be taken back: create a run for that."""
        fields = _fields(report, details_url, external_id)
        answer = self._session.write("PATCH", self._path("check-runs", check_run_id), fields)
        return self._annotate_further(parse_check_run(answer), report)

    def job_log(self, check_run_id: int) -> str | None:
        """The end of an Actions job's log. None for another CI, or if the App may not read it."""
        path = self._path("actions", "jobs", check_run_id, "logs")
        try:
            return self._session.tail(path, LOG_TAIL_BYTES).decode("utf-8-sig", "replace")
        except (NotFound, Forbidden):
            return None

    def deployments(self, sha: str, environment: str | None = None) -> list[Deployment]:
        """Newest first."""
        deployments = []
        for item in self._session.items(
            self._path("deployments"), sha=sha, environment=environment
        ):
            statuses = self._session.items(self._path("deployments", item["id"], "statuses"))
            deployments.append(parse_deployment(item, list(statuses)))
        return sorted(deployments, key=lambda deployment: deployment.id, reverse=True)

    def last_deployed_environment(self) -> str | None:
        """None if nothing was ever deployed. It costs one request."""
        newest = self._session.get(self._path("deployments"), per_page=1)
        return str(newest[0]["environment"]) if newest else None

    def _annotate_further(self, run: CheckRun, report: CheckReport) -> CheckRun:
        step = ANNOTATIONS_PER_REQUEST
        for start in range(step, len(report.annotations), step):
            fields = {"output": _output(report, report.annotations[start : start + step])}
            answer = self._session.write("PATCH", self._path("check-runs", run.id), fields)
            run = parse_check_run(answer)
        return run


def _fields(
    report: CheckReport, details_url: str | None, external_id: str | None
) -> dict[str, Any]:
    optional = {
        "conclusion": report.conclusion,
        "details_url": details_url,
        "external_id": external_id,
    }
    return {
        "name": report.name,
        "status": "completed" if report.conclusion else "in_progress",
        "output": _output(report, report.annotations[:ANNOTATIONS_PER_REQUEST]),
        "actions": [
            {"identifier": b.identifier, "label": b.label, "description": b.description}
            for b in report.buttons
        ],
        **{name: value for name, value in optional.items() if value},
    }


def _output(report: CheckReport, annotations: Sequence[Annotation]) -> dict[str, Any]:
    return {
        "title": _clip(report.title, MAX_TITLE_BYTES),
        "summary": _clip(report.summary, MAX_SUMMARY_BYTES),
        "annotations": [
            {
                "path": note.path,
                "start_line": note.line,
                "end_line": note.line,
                "annotation_level": note.level,
                "title": _clip(note.title, MAX_TITLE_BYTES),
                "message": _clip(note.message, MAX_MESSAGE_BYTES),
            }
            for note in annotations
        ],
    }


def _clip(text: str, size: int) -> str:
    """A verdict that is too long must still be published, or an older pass would stand."""
    data = text.encode(errors="replace")
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "..."
