"""The life of `foureyes serve`: set-up if need be, then work until a signal, then drain."""

import gc
import os
import signal
import socket
import sys
import threading
from contextlib import nullcontext
from functools import partial

import structlog
from starlette.applications import Starlette

from github_app import data_dir
from github_app.logs import configure_logs
from github_app.settings import Settings, SettingsError, load_settings, misspelt_settings
from github_app.web.server import listen, serving

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# After each call into SQLite or OpenSSL a thread waits this long for a busy one; 5 ms by default.
THREAD_SWITCH_SECONDS = 0.0005

log = structlog.get_logger()


def serve() -> None:
    settings = load_settings()
    configure_logs(settings.log_level)
    for hint in misspelt_settings():
        log.warning("unknown_setting", hint=hint)
    if settings.is_registered or settings.role != "all":
        settings.check_for_serving()
    data_dir.prepare(settings)
    alone = nullcontext() if settings.role == "web" else data_dir.exclusive(settings)
    with alone, listen(settings) as listener:
        if settings.is_registered:
            _work(settings, listener)
        elif _register(settings, listener):
            settings = load_settings()
            settings.check_for_serving()
            _work(settings, listener)


def _register(settings: Settings, listener: socket.socket) -> bool:
    from github_app.web.setup import Setup

    if settings.webhook_secret or settings.client_id or settings.client_secret:
        raise SettingsError(
            "An App's secrets are set, but not FOUREYES_APP_ID and FOUREYES_PRIVATE_KEY."
            " Set those too, or unset the secrets to register a new App."
        )
    over = _event_set_by_signal()
    setup = Setup(settings, on_registered=over.set)
    with serving(setup.app, listener):
        print(f"Open this link to register Foureyes with GitHub:\n\n  {setup.link}\n", flush=True)
        over.wait()
    return setup.is_done


def _work(settings: Settings, listener: socket.socket) -> None:
    from github_app.web.routes import routes
    from github_app.wiring import build_services, sandbox
    from handlers.audit import seal_journal

    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    services = build_services(settings)
    store, jobs = services.store, services.jobs
    app = Starlette(routes=routes(services, settings))
    stop = _event_set_by_signal()
    if settings.role != "web":
        from handlers.jobs import job_handlers
        from handlers.sweep.app import prune_mirrors

        services.sandbox.remove_leftovers()
        jobs.start(job_handlers(services), tidy=partial(prune_mirrors, services))
    with store.write() as db:
        jobs.wake(db, "app")  # the sweep, for whatever happened while nobody listened
    gc.freeze()  # A full collection would stop every thread to look through all that is imported.
    # Webhooks are still stored during the drain, since GitHub does not send one twice.
    with serving(app, listener):
        log.info(
            "serving",
            address=f"{settings.host}:{settings.port}",
            role=settings.role,
            worker=jobs.worker,
            polling=settings.public_url is None,
        )
        stop.wait()
        log.info("draining", seconds=settings.drain_seconds)
        drained = jobs.stop(settings.drain_seconds)
    seal_journal(services)
    log.info("stopped", drained=drained)
    if not drained:
        # Their work has been handed back. To a new sandbox, their containers are leftovers.
        sandbox(settings).remove_leftovers()
        os._exit(0)  # Python would wait for their threads.
    services.sandbox.close()
    store.close()


def _event_set_by_signal() -> threading.Event:
    event = threading.Event()

    def stop(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # A second signal ends the process at once.
        event.set()

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    return event
