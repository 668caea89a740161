"""From the command line to the record: what must hold first, the scenes, and the tidying."""

import fcntl
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from forge.errors import GitHubError
from forge.mirror import Mirrors
from github_app.audit.trail import BadInput
from github_app.doctor import github, repository
from github_app.doctor.finding import Finding
from github_app.doctor.live.evidence import check_evidence
from github_app.doctor.live.preparation import OTHER_IMAGE, Wishes, prepared
from github_app.doctor.live.project import Project
from github_app.doctor.live.questions import ask_questions
from github_app.doctor.live.record import Record
from github_app.doctor.live.scenes import LANDING, Scenes
from github_app.doctor.live.tidying import tidy
from github_app.doctor.live.waiting import NOT_RUNNING, Stopped, Waiter, app_is_running
from github_app.doctor.rounds import FAULTS, secrets_of
from github_app.own_containers import own_sandbox
from github_app.settings import Settings, load_settings
from github_app.wiring import build_services
from handlers.repository import Repository
from ledger.base import now
from sandbox.containers import Sandbox
from sandbox.errors import EngineDown, Unfit

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def rehearse(
    name: str,
    wishes: Wishes,
    directory: Path,
    minutes: float,
    say: Callable[[str], None],
    tell: Callable[[Finding], None],
) -> Record:
    """Raises BadInput, with no record, if it cannot begin. GitHub is then as it was."""
    settings = load_settings()
    settings.check_for_serving()
    sandbox = own_sandbox(settings)
    with ExitStack() as stack:
        try:
            engine = sandbox.engine.version()
            repo = stack.enter_context(_opened(settings, name))
            is_running = partial(app_is_running, repo.store, settings.worker_timeout)
            if not is_running():
                raise BadInput(NOT_RUNNING)
            stack.enter_context(_alone(settings, repo))
            directory.mkdir(parents=True, exist_ok=True)
            project, policy = prepared(repo, wishes, directory, sandbox.images)
            began = now()
            stamp = f"{began:%Y%m%dT%H%M%SZ}"
            facts = _facts(settings, repo, project, engine)
            path = directory / f"rehearsal-{stamp}.md"
            secrets = [*secrets_of(settings), settings.credentials()[1]]
            record = Record(path, began, facts, secrets, tell)
        except (EngineDown, Unfit) as error:
            raise BadInput(f"{error}\nThe rehearsal's Builders run in containers.") from None
        except GitHubError as error:
            raise BadInput(f"GitHub refused: {error}\nRun `foureyes doctor` first.") from None
        except OSError as error:
            raise BadInput(f"--dir: cannot write to {directory} ({error.strerror}).") from None
        waiter = Waiter(minutes, is_running, say)
        with _ending(repo, record, is_running, say):
            say(f"Rehearsing on {repo.github.html_url}. People are needed three times.")
            _check_set_up(repo, sandbox, record)
            if left := tidy(repo, is_running):
                raise Stopped(f"An earlier rehearsal left these behind: {', '.join(left)}.")
            scenes = Scenes(repo, project, policy, record, waiter)
            scenes.play(stamp)
            check_evidence(repo, [scenes.pulls[part] for part in LANDING], record, waiter)
            say("Trying what GitHub does not document.")
            ask_questions(repo, list(scenes.pulls.values()), stamp, record)
        return record


@contextmanager
def _opened(settings: Settings, name: str) -> Iterator[Repository]:
    """With a mirror of its own, so that all it reads of git has come from GitHub."""
    services = build_services(settings)
    with (
        closing(services.github),
        closing(services.store),
        tempfile.TemporaryDirectory(prefix="foureyes-rehearsal-") as mirrors,
    ):
        [repo] = github.repositories(replace(services, mirrors=Mirrors(Path(mirrors))), name)
        if repo.is_the_base:
            raise BadInput(f"{repo.name} holds the base policy. Rehearse on a scratch repository.")
        yield repo


@contextmanager
def _alone(settings: Settings, repo: Repository) -> Iterator[None]:
    """A second rehearsal would tidy the first one's issues away."""
    with (settings.data_dir / f"rehearsal-{repo.id}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"Another rehearsal is running on {repo.name}. Let it end.") from None
        yield


@contextmanager
def _ending(
    repo: Repository, record: Record, is_running: Callable[[], bool], say: Callable[[str], None]
) -> Iterator[None]:
    """However the block ends, the repository is tidied and the record says how it went."""
    interrupted = False
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True
        record.stop("The rehearsal was interrupted.")
    except (Stopped, BadInput, *FAULTS) as error:
        record.stop(str(error))
    except Exception as error:
        record.stop(f"The rehearsal itself failed, with {type(error).__name__}.")
        raise
    finally:
        try:
            say("Closing what it opened, and deleting its branches. Ctrl-C skips that.")
            left = tidy(repo, is_running)
            text = f"The next run tries again: {', '.join(left)}" if left else "Nothing is left."
            record.observe("Tidying", not left, text)
        except KeyboardInterrupt:
            interrupted = True
            record.observe("Tidying", False, "It was skipped. The next run does it.")
        finally:
            record.end(now(), interrupted=interrupted)
            signal.signal(signal.SIGTERM, usual)


def _check_set_up(repo: Repository, sandbox: Sandbox, record: Record) -> None:
    """Before anyone is asked for anything."""
    found = [*github.findings(repo.services), *repository.findings(repo, sandbox, tests=False)]
    faults = [f"{one.text} {one.remedy}".strip() for one in found if one.level == "FAIL"]
    # A commit of the operator's on the trunk would have the repository refused.
    faults = [one.replace("Mend it on the trunk.", OTHER_IMAGE) for one in faults]
    sandbox_started = found[-1].text
    record.observe("Set-up", not faults, " ".join(faults) or f"No fault. {sandbox_started}.")
    if faults:
        raise Stopped("Mend the set-up, and run this again.")


def _facts(settings: Settings, repo: Repository, project: Project, engine: str) -> dict[str, str]:
    app = repo.services.github.identity()
    where = settings.web_url
    if urlsplit(where).hostname in LOOPBACK:
        where += ", on this machine: a simulator, which shows nothing about real GitHub"
    approvals = "One person may ask and approve" if project.solo else "Whoever asks cannot approve"
    return {
        "Repository": repo.name,
        "GitHub": where,
        "App": f"{app.slug}, id {app.id}, owned by {app.owner}",
        "Version of this command": version("foureyes"),
        "Events": "Webhooks" if settings.public_url else "Polling",
        "Database": "SQLite" if repo.store.is_sqlite else "PostgreSQL",
        "Engine": f"Docker {engine}, with {settings.runtime or 'its default runtime'}",
        "Base policy": f"SHA-256 {repo.base.sha256}" if repo.base else "None",
        "Approvals": approvals,
    }
