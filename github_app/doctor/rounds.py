"""What the doctor looks at, in order. Each section is printed as it is found."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from forge.errors import GitHubError
from forge.git import GitError
from github_app.doctor import github, machine, repository
from github_app.doctor.drill import drill
from github_app.doctor.finding import Finding, fault, good, warning
from github_app.own_containers import own_sandbox
from github_app.setting_types import reveal
from github_app.settings import Settings, SettingsError, load_settings, misspelt_settings
from github_app.wiring import build_services
from handlers.repository import Repository
from handlers.run.context import Lost
from handlers.run.image import resolve_image
from sandbox.containers import Sandbox
from sandbox.errors import EngineDown, Unfit
from sandbox.gateway.providers import SHORTEST_SECRET

DEMO_IMAGE = "foureyes-demo"
# Each of these says what went wrong. One ends its section, and the others go on.
FAULTS = (SettingsError, GitHubError, GitError, EngineDown, Unfit, Lost)

Section = tuple[str, Iterable[Finding]]


def check_up(only: str | None, *, tests: bool) -> Iterator[Section]:
    try:
        settings = load_settings()
        sandbox = own_sandbox(settings)
    except SettingsError as error:
        yield "Settings", [fault(str(error))]
        return
    yield "Settings", _guarded(_settings(settings))
    yield "This machine", _guarded(machine.findings(settings, sandbox, settings.providers()))
    if not settings.is_registered:
        return
    try:
        services = build_services(settings)
        with closing(services.github):
            services.github.identity()
            yield "GitHub", _guarded(github.findings(services))
            for repo in github.repositories(services, only):
                yield repo.name, _guarded(repository.findings(repo, sandbox, tests=tests))
    except GitHubError as error:
        remedy = "Check the App's id and private key, GitHub's address, and this machine's clock."
        yield "GitHub", [fault(f"The App cannot use {settings.api_url}: {error}", remedy)]
    except SettingsError as error:
        yield "GitHub", [fault(str(error))]


def run_drill(only: str | None, image: str | None) -> Iterator[Section]:
    try:
        settings = load_settings()
        sandbox = own_sandbox(settings)
        for name in [image] if image else _images(settings, sandbox, only):
            sandbox.images.pull(name)
            with drill(sandbox, name, secrets_of(settings)) as exercise:
                yield f"Drill in {name}", map(exercise.check, exercise.controls())
    except FAULTS as error:
        yield "Drill", [fault(str(error))]


def _settings(settings: Settings) -> Iterator[Finding]:
    for sentence in misspelt_settings():
        yield warning(sentence, "It has no effect as it is.")
    settings.check_for_serving()
    yield good(f"App {settings.app_id}, with its data in {settings.data_dir}")


def _images(settings: Settings, sandbox: Sandbox, only: str | None) -> list[str]:
    def image_of(repo: Repository) -> str | None:
        trunk = repo.tip(repo.trunk)
        policy = repo.policy_at(trunk).policy if trunk else None
        if not trunk or not policy or not policy.builder:
            return None
        grant = repo.services.operator.grant(repo.name)
        return resolve_image(sandbox, repo.git, trunk, policy, lambda: None, grant).name

    if settings.is_registered:
        repos = github.repositories(build_services(settings), only)
        if names := sorted(set(filter(None, map(image_of, repos)))):
            return names
    if not sandbox.images.find(DEMO_IMAGE):
        raise Unfit("No repository's policy has an image yet. Name one with --image.")
    return [DEMO_IMAGE]


def secrets_of(settings: Settings) -> list[str]:
    own = (settings.anthropic_api_key, settings.openai_api_key, settings.private_key)
    keys = [reveal(key) or "" for key in (*own, settings.webhook_secret, settings.client_secret)]
    keys += [reveal(settings.metrics_token) or "", settings.database_url or ""]
    keys += [
        value for grant in settings.operator().grants.values() for value in grant.secrets.values()
    ]
    return [key for key in keys if len(key) >= SHORTEST_SECRET]


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except FAULTS as error:
        yield fault(str(error))
