import re
import time

import pytest

from github_app.dashboard import access
from github_app.dashboard.site import PAGES, SURVEYS
from ledger.work import Repo
from tests.support.dashboard import sign_in, whole
from tests.support.dashboard_rows import add_attempt, add_change, add_everything
from tests.support.stores import until

SECRET = "the private work"
DOWNLOAD = "/report/download"


@pytest.fixture
def work(board):
    repo = board.repo()
    with board.store.write() as db:
        repo.paths = [*add_everything(db, repo.id, 10, SECRET), "/report", "/10/diff"]
    return repo


def test_these_tests_visit_every_page(work):
    visited = {re.sub(r"\d+", "N", path) for path in [*work.paths, DOWNLOAD]}

    assert visited == {re.sub(r"{\w+}", "N", path) for path in PAGES}


def test_a_writer_sees_every_page(board, developer, work):
    assert {developer.get(work.url + path).status_code for path in work.paths} == {200}
    assert f">{work.full_name}<" in whole(developer, board.url).text
    assert developer.get(work.url.replace("acme", "ACME")).status_code == 200


def test_a_visitor_who_is_signed_out_sees_none(client, work):
    for path in [*work.paths, DOWNLOAD]:
        answer = client.get(work.url + path)
        assert (answer.status_code, SECRET in answer.text) == (401, False)


@pytest.mark.parametrize("login", ["triager", "outsider"])
def test_without_write_access_a_repository_looks_like_none(board, client, work, login):
    sign_in(client, board.url, login)
    absent = client.get(f"{board.url}/r/acme/absent")

    for path in [*work.paths, DOWNLOAD]:
        answer = client.get(work.url + path)
        assert (answer.status_code, answer.text) == (404, absent.text)
    assert work.full_name not in whole(client, board.url).text


def test_access_to_one_repository_shows_nothing_of_another(board, client, work):
    own = board.repo()
    own.set_role("outsider", "write")
    with board.store.write() as db:
        add_change(db, own.id, 10)
        attempt = add_attempt(db, add_change(db, work.id, 20), 1, commit="a" * 40)
    run = work.paths[-3].rpartition("/")[2]
    sign_in(client, board.url, "outsider")

    for path in [*work.paths, "/20", f"/journal?run={run}"]:
        assert SECRET not in client.get(own.url + path).text
    assert client.get(f"{own.url}/10/diff?attempt={attempt.id}").status_code == 404
    assert client.get(own.url).status_code == 200


def test_access_is_remembered_for_a_minute_and_no_longer(board, client, work, monkeypatch):
    work.set_role("outsider", "write")
    sign_in(client, board.url, "outsider")
    client.get(work.url)

    work.set_role("outsider", None)
    assert client.get(work.url).status_code == 200

    monkeypatch.setattr(access, "monotonic", lambda: time.monotonic() + 60)
    assert client.get(work.url).status_code == 404


def test_while_github_refuses_to_say_nobody_gets_in_and_that_is_not_remembered(developer, work):
    work.sim.fail("GET", "/permission$", status=403)

    assert developer.get(work.url).status_code == 404
    assert developer.get(work.url).status_code == 200


def test_a_new_repository_of_the_same_name_does_not_open_the_old_ones_record(
    board, developer, work
):
    name, url = work.full_name.partition("/")[2], work.url
    work.api("DELETE", "")
    board.repo(name=name)

    answer = developer.get(url)

    assert (answer.status_code, SECRET in answer.text) == (200, False)


def test_a_repository_that_is_no_longer_served_is_not_shown(board, developer, work):
    with board.store.write() as db:
        db.get(Repo, work.id).active = False

    assert developer.get(work.url).status_code == 404


@pytest.mark.parametrize("path", SURVEYS)
def test_a_page_across_repositories_shows_only_the_visitors_own(board, client, work, path):
    own = board.repo()
    own.set_role("outsider", "write")
    with board.store.write() as db:
        add_everything(db, own.id, 10, "their own work")
    url = board.url + path
    assert "Sign in to see the work" in client.get(url).text
    sign_in(client, board.url, "outsider")

    shown = whole(client, url, show="open").text
    named = client.get(url, params={"repo": work.full_name})

    assert "their own work" in shown
    assert SECRET not in shown and f"{work.full_name}<" not in shown
    assert (named.status_code, named.text) == (404, client.get(f"{url}?repo=acme/absent").text)


def test_an_outage_is_tried_again_and_tells_nothing_of_what_is_served(board, developer, work):
    board.github.switches.fail("GET", "/permission$", times=6)

    served, absent = developer.get(work.url), developer.get(f"{board.url}/r/acme/not-served")

    assert (served.status_code, served.headers["Refresh"]) == (503, "5")
    assert "GitHub did not answer" in served.text and served.text == absent.text
    assert developer.get(work.url).status_code == 200


def test_a_list_says_so_while_github_has_not_answered_for_all(board, developer, work):
    board.serve_only(work)
    work.sim.fail("GET", "/permission$", times=3)

    partial, whole = (developer.get(f"{board.url}/stuck?repo={work.full_name}") for _ in "12")

    assert "is not complete" in partial.text and "data-live" in partial.text
    assert SECRET not in partial.text
    assert "is not complete" not in whole.text and SECRET in whole.text


def test_access_that_is_in_use_is_renewed_before_it_runs_out(board, client, work, monkeypatch):
    work.set_role("outsider", "write")
    sign_in(client, board.url, "outsider")
    client.get(work.url)
    work.set_role("outsider", None)

    monkeypatch.setattr(access, "monotonic", lambda: time.monotonic() + 41)

    assert client.get(work.url).status_code == 200
    until(lambda: client.get(work.url).status_code == 404, seconds=10)
