"""All that a registered App answers over HTTP."""

from starlette.routing import Route

from github_app import dashboard
from github_app.setting_types import reveal
from github_app.settings import Settings
from github_app.web import operations
from github_app.web.inbox import Inbox
from github_app.web.webhook import Webhook
from handlers.services import Services


def routes(services: Services, settings: Settings) -> list[Route]:
    monitoring = operations.routes(services, settings.data_dir, reveal(settings.metrics_token))
    if settings.role == "worker":
        return monitoring
    inbox = Inbox(services.store, services.jobs)
    webhook = Webhook(reveal(settings.webhook_secret), services.github.app_id, inbox)
    return [
        Route("/webhook", webhook, methods=["POST"]),
        *monitoring,
        *dashboard.routes(services, settings),
    ]
