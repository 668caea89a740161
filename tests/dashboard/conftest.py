import pytest

from tests.support.browser import chromium
from tests.support.dashboard import running_board, sign_in, visitor


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    with running_board(tmp_path_factory.mktemp("board")) as board:
        yield board


@pytest.fixture
def client():
    with visitor() as client:
        yield client


@pytest.fixture
def developer(board, client):
    sign_in(client, board.url, "developer")
    return client


@pytest.fixture(scope="module")
def shared_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    shared_browser.forget()
    yield shared_browser
    shared_browser.get("about:blank")
