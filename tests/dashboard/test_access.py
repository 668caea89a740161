import re
import time

import pytest

from github_app.dashboard import access
from github_app.dashboard.site import PAGES
from ledger.work import Repo
from tests.support.dashboard import sign_in
from tests.support.dashboard_rows import add_attempt, add_change, add_everything

SECRET = "the private work"


@pytest.fixture
def work(board):
    repo = board.repo()
    with board.store.write() as db:
        repo.paths = [*add_everything(db, repo.id, 10, SECRET), "/history", "/10/diff"]
    return repo


def test_these_tests_visit_every_page(work):
    visited = {re.sub(r"\d+", "N", path) for path in work.paths}

    assert visited == {re.sub(r"{\w+}", "N", path) for path in PAGES}


def test_a_writer_sees_every_page(board, developer, work):
    assert {developer.get(work.url + path).status_code for path in work.paths} == {200}
    assert f">{work.full_name}<" in developer.get(board.url).text
    assert developer.get(work.url.replace("acme", "ACME")).status_code == 200


def test_a_visitor_who_is_signed_out_sees_none(client, work):
    for path in work.paths:
        answer = client.get(work.url + path)
        assert (answer.status_code, SECRET in answer.text) == (401, False)


@pytest.mark.parametrize("login", ["triager", "outsider"])
def test_without_write_access_a_repository_looks_like_none(board, client, work, login):
    sign_in(client, board.url, login)
    absent = client.get(f"{board.url}/r/acme/absent")

    for path in work.paths:
        answer = client.get(work.url + path)
        assert (answer.status_code, answer.text) == (404, absent.text)
    assert work.full_name not in client.get(board.url).text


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


def test_while_github_cannot_say_nobody_gets_in_and_that_is_not_remembered(developer, work):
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
