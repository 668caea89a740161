"""The dashboard alone, against a simulated GitHub. No job runs, so rows stay as they are put."""

import html
import re
import socket
from contextlib import closing, contextmanager

import httpx
from sqlalchemy import update
from starlette.applications import Starlette

from github_app.dashboard import routes
from github_app.model_settings import PREFIX
from github_app.settings import Settings
from github_app.trial.people import People
from github_app.trial.simulate import Simulation
from github_app.web.server import serving
from github_app.wiring import build_services
from ledger.work import Repo
from tests.support.stores import empty_database, until


class Board:
    def __init__(self, github, **overrides):
        given = {name.removeprefix(PREFIX).lower(): value for name, value in github.env.items()}
        self.github = github
        self.settings = Settings(_env_file=None, **given | overrides)
        self.url = self.settings.own_url
        self.services = build_services(self.settings)
        self.store = self.services.store
        self.app = Starlette(routes=routes(self.services, self.settings))
        self.people = People(github, github.settle)

    def repo(self, files=None, **settings):
        """`.url` is its page."""
        repo = self.people.create_repo(files, **settings)
        repo.url = f"{self.url}/r/{repo.full_name}"
        installation = self.github.installation().id
        with self.store.write() as db:
            db.add(
                Repo(id=repo.id, installation=installation, full_name=repo.full_name, trunk="main")
            )
        return repo

    def serve_only(self, *repos):
        with self.store.write() as db:
            db.execute(update(Repo).values(active=Repo.id.in_([repo.id for repo in repos])))

    def close(self):
        self.people.close()
        self.services.github.close()
        self.store.close()


@contextmanager
def running_board(directory):
    with (
        Simulation(directory) as github,
        empty_database(directory) as url,
        closing(Board(github, database_url=url)) as board,
    ):
        github.switches.webhooks("lose")
        address = ("127.0.0.1", board.settings.port)
        with socket.create_server(address) as listener, serving(board.app, listener):
            yield board


def whole(client, url, **params):
    """A page across repositories, once GitHub has answered for all of them."""

    def complete():
        answer = client.get(url, params=params or None)
        return 'id="partial"' not in answer.text and answer

    return until(complete)


def words(answer):
    """What its main part says."""
    main = answer.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", main)).split())


def visitor():
    return httpx.Client(trust_env=False, timeout=60, verify=False)


def callback_for(client, url, login, then="/"):
    """Goes to GitHub and approves there. Returns the address to which GitHub sends the browser."""
    at_github = client.get(f"{url}/auth/sign-in", params={"then": then}).headers["Location"]
    return client.get(f"{at_github}&login={login}").headers["Location"]


def sign_in(client, url, login, then="/"):
    return client.get(callback_for(client, url, login, then))
