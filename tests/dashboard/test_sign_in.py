import socket
from contextlib import closing, contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest

from github_app.dashboard import sessions
from github_app.web.server import serving
from tests.support.dashboard import Board, callback_for, sign_in, visitor

SESSION = "foureyes-session"


@contextmanager
def another_machine(board, directory, **settings):
    with (
        closing(Board(board.github, data_dir=directory, **settings)) as other,
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(other.app, listener),
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def is_signed_in(client, url):
    return "Sign out" in client.get(url).text


def test_signing_in_returns_to_the_page_that_was_asked_for(board, client):
    arrival = sign_in(client, board.url, "developer", then="/r/acme/a.b/12/diff?attempt=3")

    assert arrival.headers["Location"] == f"{board.url}/r/acme/a.b/12/diff?attempt=3"
    assert is_signed_in(client, board.url)


@pytest.mark.parametrize(
    "then",
    [
        "//elsewhere.invalid",
        "https://elsewhere.invalid",
        "@elsewhere.invalid",
        "/\\a",
        "/r/a\r\nX: 1",
    ],
)
def test_signing_in_leads_to_no_other_site(board, client, then):
    assert sign_in(client, board.url, "developer", then).headers["Location"] == f"{board.url}/"


def test_a_sign_in_that_began_in_another_browser_is_refused(board, client):
    with visitor() as other:
        link = callback_for(other, board.url, "reviewer")

    without_one_of_its_own = client.get(link)
    callback_for(client, board.url, "developer")
    with_one_of_its_own = client.get(link)

    for answer in (without_one_of_its_own, with_one_of_its_own):
        assert answer.status_code == 400
        assert "did not begin in this browser" in answer.text
    assert not is_signed_in(client, board.url)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"code": "wrong"}, "GitHub refused the sign-in"),
        ({"error": "access_denied"}, "The sign-in was not approved on GitHub."),
    ],
)
def test_a_sign_in_that_github_does_not_vouch_for_says_so(board, client, query, message):
    state = parse_qs(urlsplit(callback_for(client, board.url, "developer")).query)["state"]

    answer = client.get(f"{board.url}/auth/callback", params={"state": state, **query})

    assert message in answer.text
    assert not is_signed_in(client, board.url)


def test_only_a_session_that_the_app_signed_counts(board, client):
    pending = client.get(f"{board.url}/auth/sign-in").cookies["foureyes-sign-in"]
    claims = {"login": "admin", "exp": 2**40}

    for cookie in (pending, jwt.encode(claims, "k" * 32), jwt.encode(claims, None, "none"), "x"):
        answer = client.get(board.url, headers={"Cookie": f"{SESSION}={cookie}"})
        assert "Sign in with GitHub" in answer.text


def test_a_session_ends_by_itself(board, client, monkeypatch):
    link = callback_for(client, board.url, "developer")
    earlier = sessions.time.time() - sessions.SESSION_SECONDS - 1
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: earlier))

    assert SESSION in client.get(link).cookies
    assert not is_signed_in(client, board.url)


def test_signing_out_takes_a_post_that_carries_the_session(board, developer):
    with visitor() as another_site:
        assert "Set-Cookie" not in another_site.post(f"{board.url}/auth/sign-out").headers
    assert developer.get(f"{board.url}/auth/sign-out").status_code == 405

    developer.post(f"{board.url}/auth/sign-out")

    assert not is_signed_in(developer, board.url)


def test_another_web_machine_finishes_the_sign_in_and_shares_the_session(board, client, tmp_path):
    link = callback_for(client, board.url, "developer")

    with another_machine(board, tmp_path) as url:
        client.get(link.replace(board.url, url, 1))

    assert is_signed_in(client, board.url)


def test_a_new_client_secret_ends_every_session(board, developer, tmp_path):
    with another_machine(board, tmp_path, client_secret="new") as url:
        assert not is_signed_in(developer, url)


def test_behind_tls_the_cookie_is_for_this_host_and_tls_alone(board, client, tmp_path):
    with another_machine(board, tmp_path, public_url="https://localhost/eyes") as url:
        cookie = client.get(f"{url}/auth/sign-in").headers["Set-Cookie"]
        page = client.get(url).text

    assert cookie.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/"} <= set(cookie.split("; "))
    assert 'href="/eyes/static/' in page


def test_without_a_client_secret_nobody_gets_in_and_the_page_says_what_to_set(
    board, developer, tmp_path
):
    with another_machine(board, tmp_path, client_secret=None) as url:
        answer = developer.get(f"{url}/r/acme/any")

    assert answer.status_code == 503
    assert "FOUREYES_CLIENT_SECRET" in answer.text
