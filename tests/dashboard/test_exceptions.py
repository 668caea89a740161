"""Where an exception can be found, besides the list of open ones."""

import html
import re
from datetime import timedelta

import pytest

from github_app.dashboard import change_exceptions
from handlers.audit.keys import current_signer
from handlers.exceptions.raising import subject
from ledger.audit import KeptRecord
from ledger.base import now
from policies.evidence.records import Raised, SignedRecord, record_path
from tests.support.dashboard import whole, words
from tests.support.dashboard_rows import COMMIT, add_change, add_exception, add_landed

pytestmark = pytest.mark.store

EXPLAINED = {"explanation": "An outage.", "explained_by": "admin", "explained_at": now()}
ACCEPTED = EXPLAINED | {"state": "accepted", "accepted_by": "reviewer", "accepted_at": now()}


@pytest.fixture
def repo(board):
    repo = board.repo()
    board.serve_only(repo)
    with board.store.write() as db:
        add_landed(db, repo.id, 6, days_ago=1, is_node=False)
    return repo


def add_push(board, db, repo, thread, removed, branch="main"):
    said = {"cause": "push", "branch": branch, "commit": "d" * 40, "happened_at": now()}
    row = add_exception(db, repo.id, pull=None, thread=thread, **said)
    rest = {"commits": (), "by": "admin", "faults": (), "involved": ()}
    body = Raised(on_trunk=branch == "main", removed=removed, **said, **rest)
    where = {"repository": repo.full_name, "repository_id": repo.id}
    record = SignedRecord(signed_at=now(), app_version="1", previous=None, body=body, **where)
    signed = current_signer(db, board.services.github).sign_record(record).decode()
    path = record_path(record, "0" * 16)
    db.add(KeptRecord(repo=repo.id, subject=subject(row), path=path, signed=signed))


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({}, "Exception to explain .* for admin to say /foureyes explain"),
        (EXPLAINED | {"state": "explained"}, "to accept .* An outage. .* other than admin to say"),
        (ACCEPTED, "Exception accepted .* admin explains: An outage. Accepted by reviewer"),
    ],
)
def test_a_pull_request_shows_its_exception(board, repo, developer, columns, said):
    with board.store.write() as db:
        add_exception(db, repo.id, **columns)

    assert re.search(said, words(developer.get(f"{repo.url}/7")))


def test_a_push_is_not_the_exception_of_its_thread_or_of_a_node(board, repo, developer):
    with board.store.write() as db:
        add_exception(db, repo.id, cause="push", pull=None)
        add_change(db, repo.id, 20, pull=None)

    for number in (7, 20):
        page = developer.get(f"{repo.url}/{number}")
        assert page.status_code == 200 and "Exception" not in words(page)


def test_history_leads_to_accepted_exceptions_newest_first(board, repo, developer):
    other = board.repo()
    board.serve_only(repo)
    with board.store.write() as db:
        add_exception(db, repo.id, "<99>")
        add_exception(db, other.id, "<98>", **ACCEPTED)
        for age in range(31):
            at = now() - timedelta(days=age)
            add_exception(db, repo.id, f"<{age}>", faults=[], happened_at=at, **ACCEPTED)

    def follow(page, pattern):
        return whole(developer, str(page.url.join(html.unescape(re.search(pattern, page.text)[1]))))

    for history in (f"{repo.url}/history", f"{board.url}/history"):
        first = follow(whole(developer, history), 'href="([^"]+)">accepted exceptions')
        second = follow(first, 'rel="next" href="([^"]+)"')

        assert "31 accepted" in words(first)
        assert re.findall(r"<(\d+)>", words(first)) == [str(age) for age in range(30)]
        assert re.findall(r"<(\d+)>", words(second)) == ["30"]


def test_a_landing_that_was_pushed_off_its_branch_says_so(board, repo, developer):
    with board.store.write() as db:
        add_push(board, db, repo, 30, ("e" * 40,))
        add_push(board, db, repo, 31, (COMMIT,), branch="stable")
    assert "has exactly the tree" in words(developer.get(f"{repo.url}/7"))

    with board.store.write() as db:
        add_push(board, db, repo, 32, (COMMIT,))
    page = developer.get(f"{repo.url}/7")

    assert re.search(r"then taken off .* by admin took commit c0ffee11 off main", words(page))
    assert f'/{repo.full_name}/issues/32"' in page.text
    assert "has exactly the tree" not in words(page)


def test_no_record_is_read_without_a_later_push(board, repo, developer, monkeypatch):
    monkeypatch.setattr(change_exceptions, "raised_in", None)
    with board.store.write() as db:
        add_exception(db, repo.id, cause="push", pull=None, happened_at=now() - timedelta(days=2))
        add_exception(db, repo.id, pull=9)

    assert "has exactly the tree" in words(developer.get(f"{repo.url}/7"))
