import socket
from contextlib import ExitStack

import httpx
import pytest
from starlette.applications import Starlette

from github_app.settings import Settings
from github_app.web.routes import routes
from github_app.web.server import serving
from github_app.wiring import build_services
from tests.support.serving import SECRET, private_key
from tests.support.stores import empty_database


@pytest.fixture
def site(tmp_path):
    """Serves the real routes with no worker, and returns a client and the services behind."""
    with ExitStack() as stack:

        def site(**changes):
            usual = {"app_id": 1, "private_key": private_key(), "webhook_secret": SECRET}
            url = stack.enter_context(empty_database(tmp_path))
            settings = Settings(
                _env_file=None, data_dir=tmp_path, database_url=url, **usual | changes
            )
            services = build_services(settings)
            stack.callback(services.store.close)
            stack.callback(services.jobs.stop)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            stack.enter_context(serving(Starlette(routes=routes(services, settings)), listener))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=address, timeout=60)), services

        yield site
