"""Builds the App's parts from its settings. Nothing here starts any work."""

from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from forge.app import GitHubApp
from forge.mirror import Mirrors
from forge.usage import Usage
from github_app import data_dir, metrics
from github_app.settings import Settings, SettingsError
from handlers.services import Services
from ledger.base import now
from ledger.jobs import Jobs
from ledger.store import Store
from sandbox.containers import Sandbox


def build_services(settings: Settings) -> Services:
    store = open_store(settings)
    return Services(
        store=store,
        jobs=Jobs(store, data_dir.instance_id(settings), worker_timeout=settings.worker_timeout),
        github=github_app(settings),
        mirrors=Mirrors(settings.data_dir / "mirrors"),
        sandbox=sandbox(settings),
        providers=settings.providers(),
        operator=settings.operator(),
    )


def open_store(settings: Settings) -> Store:
    data_dir.prepare(settings)
    store = Store(settings.store_url)
    try:
        store.migrate()
    except DBAPIError as error:
        raise SettingsError(
            f"Cannot use the database {store.url.set(query={})}: {str(error.orig).strip()}\n"
            "Check FOUREYES_DATABASE_URL, and that the database exists and is running."
        ) from None
    except CommandError as error:
        raise SettingsError(
            f"The database was written by a newer Foureyes ({error})."
            " Upgrade this one, or restore the back-up from before the upgrade."
        ) from None
    return store


def github_app(settings: Settings) -> GitHubApp:
    app_id, private_key = settings.credentials()
    return GitHubApp(
        app_id,
        private_key,
        api_url=settings.api_url,
        web_url=settings.web_url,
        write_interval=settings.write_interval,
        on_request=metrics.observe_github,
        new_usage=lambda: Usage(settings.writes_per_hour, lambda: now().timestamp()),
    )


def sandbox(settings: Settings) -> Sandbox:
    return Sandbox(data_dir.instance_id(settings), settings.runtime, settings.registry_network)
