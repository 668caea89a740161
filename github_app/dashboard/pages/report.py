"""The audit report, as `foureyes audit report` would write it from a fresh clone."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import structlog
from sqlalchemy import select

from forge.errors import GitHubError
from forge.git_process import GitError, GitProcess, encode
from github_app.audit.report import Asked, write_report
from github_app.audit.trail import BadInput
from github_app.dashboard.periods import DAY
from github_app.dashboard.visit import BadQuery, Download, Page, Visit
from handlers.audit.keys import public_keys
from handlers.repository import Repository
from ledger.base import now
from ledger.base_policies import BaseVersion
from ledger.line import Line
from policies.config.file import BasePolicy
from policies.evidence.statement import AUDIT_BRANCH

USUAL_DAYS = 90
FORMATS = {"html": "HTML, to print", "csv": "CSV", "json": "JSON"}
FIELDS = ("from", "to", "format", "branch", "sample", "seed", "since")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")

# A year's report takes seconds and much memory, in the process that also answers webhooks.
_writing = threading.Lock()
log = structlog.get_logger()


def form(visit: Visit, problem: str = "", status: int = 200) -> Page:
    today = now().date()
    typed = {"from": str(today - DAY * (USUAL_DAYS - 1)), "to": str(today)}
    typed = {name: visit.text(name) or typed.get(name, "") for name in FIELDS}
    with visit.services.store.read() as db:
        lines = db.scalars(select(Line.lands_on).filter_by(repo=visit.repo.id))
        branches = [visit.repo.trunk, *sorted(filter(None, lines))]
    return Page(
        "report.html", status, typed=typed, formats=FORMATS, branches=branches, problem=problem
    )


def download(visit: Visit) -> Page | Download:
    if not _writing.acquire(blocking=False):
        return form(visit, "Another report is being written. Try again in half a minute.", 503)
    try:
        asked = _asked(visit)
        content = _write(visit, asked)
    except (BadInput, BadQuery) as error:
        return form(visit, str(error), 400)
    except (GitError, GitHubError) as error:
        log.warning("report_unavailable", repo=visit.repo.id, error=str(error))
        return form(visit, "The repository cannot be fetched from GitHub just now. Try again.", 503)
    finally:
        _writing.release()
    name = re.sub(r"[^A-Za-z0-9._-]", "-", f"{visit.repo.full_name}-{asked.branch or 'audit'}")
    return Download(f"{name}-{asked.first}-{asked.last}.{asked.format}", content)


def _asked(visit: Visit) -> Asked:
    first, last = visit.days()
    if not (first and last):
        raise BadQuery("Give the period's first and last day.")
    sample, seed, since = visit.text("sample"), visit.text("seed"), visit.text("since").lower()
    if bool(sample) != bool(seed) or (sample and not re.fullmatch(r"[1-9][0-9]{0,8}", sample)):
        raise BadQuery("A sample needs a size above zero and a seed. Give both, or neither.")
    if since and not _COMMIT.fullmatch(since):
        raise BadQuery("Name the commit to check after by its hash, or leave that empty.")
    with visit.services.store.read() as db:
        bases = db.scalars(select(BaseVersion.content).distinct()).all()
    branch, chosen = visit.text("branch"), visit.choice("format", FORMATS, "html")
    more: dict[str, Any] = {"format": chosen, "sample": int(sample) if sample else None}
    return Asked(
        first,
        last,
        branch=branch if branch not in ("", visit.repo.trunk) else None,
        since=since or None,
        bases=[BasePolicy(content) for content in bases if content is not None],
        seed=seed or None,
        **more,
    )


def _write(visit: Visit, asked: Asked) -> bytes:
    repo = Repository(visit.services, visit.repo)
    with repo.store.read() as db:
        keys = public_keys(db)
    if not keys:
        raise BadQuery("The App has signed nothing yet. A report can be made once something lands.")
    targets = [repo.trunk, *filter(None, [asked.branch])]
    if absent := [name for name in targets if name not in repo.branches]:
        raise BadQuery(f"GitHub has no branch {absent[0]} in this repository. Choose another.")
    tips = {name: repo.branches[name] for name in (*targets, AUDIT_BRANCH) if name in repo.branches}
    repo.git.fetch(*tips.values())
    with _as_a_clone(repo.git.path, repo.trunk, tips) as clone:
        return write_report(clone, keys, asked)


@contextmanager
def _as_a_clone(mirror: Path, trunk: str, tips: Mapping[str, str]) -> Iterator[Path]:
    """A mirror has commits and no branches. This borrows its objects, and gives them names."""
    with TemporaryDirectory(prefix="foureyes-report-") as directory:
        clone, origin = Path(directory), "refs/remotes/origin/"
        git = GitProcess(clone)
        git.run("init", "--quiet", "--bare", "--template=")
        (clone / "objects/info/alternates").write_bytes(encode(f"{mirror / 'objects'}\n"))
        for name, tip in tips.items():
            git.run("update-ref", origin + name, tip)
        git.run("symbolic-ref", f"{origin}HEAD", origin + trunk)
        yield clone
