"""What the pages across repositories say of rows that are put straight into the store."""

import re
from datetime import timedelta

import pytest

from ledger.base import now
from ledger.line import Line
from tests.support.dashboard import sign_in, whole, words
from tests.support.dashboard_rows import (
    add_attempt,
    add_change,
    add_exception,
    add_failure,
    add_landed,
    add_run,
    wait,
)
from tests.support.harness import populate

pytestmark = pytest.mark.store


@pytest.fixture(scope="session")
def staff(board):
    populate(board.github)


@pytest.fixture
def repos(board):
    both = board.repo(), board.repo()
    board.serve_only(*both)
    with board.store.write() as db:
        for repo in both:
            add_change(db, repo.id, 1000, "Idle")
    return both


@pytest.fixture
def read(board, client, repos):
    def said(path, login="developer", status=200, **params):
        sign_in(client, board.url, login)
        answer = whole(client, board.url + path, **params)
        assert answer.status_code == status
        return words(answer)

    return said


def listed(page):
    return re.findall(r"#\d+ <(\w+)>", page)


def days_ago(days):
    return (now() - timedelta(days=days)).date()


def test_what_waits_for_me_goes_by_name_team_and_role(board, staff, repos, read):
    board.github.set_team("security", ["reviewer", "maintainer"])
    waits = {
        "named": wait(people=["developer"], hours=1),
        "team": wait(people=["acme/security", "acme/gone"], barred=["maintainer"], hours=2),
        "frozen": wait("frozen", "maintainer", hours=3),
        "policy": wait("policy-broken", "admin", hours=4),
        "anyone": wait(barred=["developer"]),
        "ci": wait("checks-pending", "ci"),
    }
    with board.store.write() as db:
        for number, (name, one) in enumerate(waits.items(), start=1):
            add_change(db, repos[number % 2].id, 2 * number, f"<{name}>", waits=[one], blockers=[])

    people = ("developer", "reviewer", "maintainer", "admin")
    assert {login: listed(read("/", login)) for login in people} == {
        "developer": ["named"],
        "reviewer": ["team"],
        "maintainer": ["frozen"],
        "admin": ["policy", "frozen"],
    }
    assert listed(read("/", "reviewer", show="open")) == ["anyone"]
    assert listed(read("/", "developer", show="open")) == []


def test_stuck_is_what_has_waited_long_or_has_stopped(board, repos, read):
    one, other = (repo.id for repo in repos)
    with board.store.write() as db:
        for repo, number, name, waits, state in [
            (one, 2, "fresh", [wait(hours=2)], "open"),
            (one, 4, "old", [wait(hours=50, people=["reviewer"]), wait("held", hours=3)], "open"),
            (other, 6, "older", [wait("checks-pending", "ci", hours=200)], "open"),
            (other, 8, "draft", [wait("draft", "people", hours=900, people=["developer"])], "open"),
            (other, 10, "escalated", [wait("work", hours=0, people=["developer"])], "escalated"),
        ]:
            add_change(db, repo, number, f"<{name}>", waits=waits, state=state, blockers=[])
        db.add(Line(repo=one, state="stopped", stop_issue=7))

    page = read("/stuck")

    assert listed(page) == ["older", "old", "escalated"]
    assert re.search(r"4 stuck.*The line for main Stopped.*closes #7.*<older>", page)
    assert "waited 8 days 8 h for CI, since" in page and "waited 2 days 2 h for reviewer" in page
    assert listed(read("/stuck", over="hour")) == ["older", "old", "fresh", "escalated"]
    assert listed(read("/stuck", over="week")) == ["older", "escalated"]
    assert listed(read("/stuck", on="reviewer")) == ["old"]
    assert listed(read("/stuck", repo=repos[0].full_name.upper())) == ["old"]


def test_an_exception_waits_for_its_explanation_and_then_for_someone_else(
    board, staff, repos, read, client
):
    with board.store.write() as db:
        add_exception(db, repos[0].id, "<unexplained>", thread=12)
        said = {"explanation": "An outage.", "explained_by": "admin", "explained_at": now()}
        add_exception(db, repos[1].id, "<explained>", state="explained", **said)
        add_exception(db, repos[1].id, "<accepted>", state="accepted")
        add_exception(db, repos[1].id, "Not announced", thread=None, cause="push", by=None)

    page = read("/exceptions")

    assert listed(page) == ["unexplained", "explained"]
    assert "waited 5 h for admin to say /foureyes explain REASON" in page
    assert re.search(
        r"admin explains: An outage\. .* other than admin to say /foureyes accept", page
    )
    assert "It has no thread yet" in page
    assert f'/{repos[0].full_name}/issues/12"' in client.get(f"{board.url}/exceptions").text
    assert listed(read("/", "admin") + read("/", "admin", show="open")) == ["unexplained"]
    assert listed(read("/", "reviewer", show="open")) == ["explained"]
    assert listed(read("/", "reviewer")) == []
    assert listed(read("/", "maintainer")) == ["explained"]
    assert listed(read("/", "maintainer", show="open")) == []


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ({}, "closed hand around size percent"),
        ({"q": "GRÖSSE cache"}, "size"),
        ({"q": "%"}, "percent"),
        ({"q": "_"}, ""),
        ({"q": "'; DROP TABLE endings; --\\\x00"}, ""),
        ({"q": "#21"}, "percent"),
        ({"q": "stable"}, "hand"),
        ({"outcome": "around"}, "around"),
        ({"outcome": "landed", "kind": "person"}, "size"),
        ({"who": "@Admin", "from": days_ago(3), "to": days_ago(2)}, "around size"),
        ({"who": "adm"}, ""),
    ],
)
def test_the_history_is_searched_and_filtered(board, repos, read, asked, found):
    one, other = (repo.id for repo in repos)
    with board.store.write() as db:
        add_landed(db, one, 20, "<percent> 100%", days_ago=4)
        add_landed(db, other, 30, "<size> Größe of the cache", days_ago=3, is_node=False)
        add_landed(db, one, 40, "<around>", "observed", days_ago=2, failed_gates=["held"])
        add_landed(db, other, 50, "<hand>", "observed", days_ago=1, target="stable")
        add_change(db, one, 60, "<closed>", state="aborted")

    assert listed(read("/history", **asked)) == found.split()


def test_the_plots_count_what_happened_in_the_period(board, repos, read):
    one, other = (repo.id for repo in repos)
    with board.store.write() as db:
        for number, hours in ((2, 1), (4, 3), (6, 50)):
            change = add_landed(db, one, number, hours=hours, days_ago=2)
        add_landed(db, other, 2, hours=5, days_ago=1, is_node=False)
        add_landed(db, other, 4, hours=900, days_ago=40)
        add_change(db, other, 6, state="landed", began_at=now(), target="a-parent")
        for number, state, stage, more in [
            (1, "accepted", "verify", {}),
            (1, "failed", "gate1", {}),
            (1, "blocked", "build", {}),
            (1, "superseded", "build", {}),
            (2, "failed", "gate1", {}),
            (3, "accepted", "verify", {"failed_check": "ci"}),
            (1, "accepted", "verify", {"ended_at": now() - timedelta(days=40)}),
        ]:
            add_attempt(
                db, change, number, state=state, ended_in=stage, **{"ended_at": now()} | more
            )
        for role, money in (("builder", 2), ("builder", 1.5), ("builder", None), ("verifier", 1)):
            add_run(db, change, role=role, tokens=1000, money=money)
        add_run(db, change, role="runner")
        for name, is_flaky in (("e2e", True), ("e2e", True), ("e2e", False), ("unit", True)):
            add_failure(db, one, name, is_flaky)
        add_failure(db, one, "lint", False)

    page = read("/trends")

    assert "Time to land 4 h The median of 4 landings" in page and "took 2 days 2 h or less" in page
    assert f"{days_ago(2)} 3 h (3) None {days_ago(1)} None 5 h (1)" in page
    assert "first-pass rate 33% 1 of 3 issues" in page and f"{days_ago(0)} 33% 1 of 3" in page
    assert "attempts fail 4 The unit tests 50% 2" in page
    assert "The Builder 25% 1" in page and "CI, once pushed 25% 1" in page
    assert "$4.50 Builder 3 runs, 3k tokens $3.50 Verifier 1 run, 1k tokens $1.00" in page
    assert "leaves out 1 run whose model has no price" in page
    assert re.search(r"e2e \S+ 2 of 3 unit \S+ 1 of 1$", page)
    by_week = read("/trends", **{"from": days_ago(50)})
    assert (
        f"{days_ago(43)} 37 days (1) None {days_ago(8)} 3 h (3) None {days_ago(1)} None" in by_week
    )
    assert "No model was called" in read("/trends", repo=repos[1].full_name)


@pytest.mark.parametrize(
    ("path", "asked", "told"),
    [
        ("/trends", {"from": "soon"}, "“soon” is not a date"),
        ("/trends", {"to": "9999-12-31"}, "is not a date that can be used"),
        ("/trends", {"from": "2024-01-01", "to": "2026-01-01"}, "366 days at most"),
        ("/history", {"from": "2026-02-01", "to": "2026-01-01"}, "before it starts"),
        ("/history", {"q": "a " * 11}, "may have 10 words"),
        ("/history", {"q": "a" * 201}, "may have 200 characters"),
        ("/history", {"outcome": "won"}, "must be one of landed,"),
        ("/stuck", {"over": "year"}, "must be one of hour, day, week"),
    ],
)
def test_what_cannot_be_used_gets_a_message(read, path, asked, told):
    assert told in read(path, status=400, **asked)
