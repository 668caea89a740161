"""What pages say of states that are put straight into the store."""

import re
import zlib
from datetime import timedelta

import pytest

from github_app.trial.people import Executable, Link, Submodule
from ledger import bodies, journal
from ledger.base import now
from ledger.line import Line
from tests.support.dashboard import words
from tests.support.dashboard_rows import (
    COMMIT,
    add_attempt,
    add_change,
    add_exchange,
    add_landed,
    add_line,
    add_plan,
    add_run,
)

pytestmark = pytest.mark.store


@pytest.fixture
def work(board):
    return board.repo(
        {"keep.txt": "one\ntwo\nthree\n", "dir/a": "a\n", "dir/b": "b\n", "kind": "k\n"}
    )


@pytest.fixture
def read(developer, work):
    def said(path, status=200):
        answer = developer.get(work.url + path)
        assert answer.status_code == status
        return words(answer)

    return said


@pytest.fixture
def diff_of(board, work, read):
    def said(files, query=""):
        base = work.tip()
        head = work.commit(files)
        with board.store.write() as db:
            add_change(db, work.id, 10, base=base, head=head)
        return read("/10/diff" + query)

    return said


def test_a_node_is_found_by_its_issue_its_pull_request_and_its_sub_issue(board, work, read):
    with board.store.write() as db:
        add_attempt(db, add_change(db, work.id, 10, "The node", pull=15), 1, issue=12)
        add_change(db, work.id, 16, "By hand", is_node=False, pull=16, facts={})

    assert all(read(f"/{number}").startswith("The node #10") for number in (10, 12, 15))
    assert read("/16").startswith("By hand #16")
    assert "no record of #99" in read("/99", 404)


@pytest.mark.parametrize(
    "path", ["/x", "/0", "/" + "9" * 30, "/runs/-1", "?page=1e3", "/journal?before=%00", "/%C2%B2"]
)
def test_a_bad_number_gets_a_message(read, path):
    assert "must be a whole number above zero" in read(path, 404)


def test_a_page_past_the_end_is_empty(read):
    assert "No landed or closed changes here." in read("/history?page=" + "9" * 15)


def test_the_line_is_in_landing_order(board, work, read):
    with board.store.write() as db:
        db.add(Line(repo=work.id, state="testing", front=30))
        for number, waited in ((10, 5), (20, 9), (30, 1)):
            add_change(db, work.id, number, eligible_at=now() - timedelta(minutes=waited))
        add_change(db, work.id, 40)

    assert re.findall(r"#(\d+)", read("").partition("Stacks")[0]) == ["30", "20", "10"]
    assert "Number 3 in the line" in read("/10")


def test_each_target_has_a_line_drawn_with_its_candidates(board, work, read):
    with board.store.write() as db:
        add_line(db, work.id, "stable", 10, "a reason")

    page = read("")

    assert "The line for stable" in page and "The line for main" in page
    assert re.search(
        r"#10.*Passed.*#12.*Testing.*Candidate #91 , with the 1 change before it", page
    )
    assert "Suspect" in page and "tries a stack of 2 alone" in page
    assert "froze landings in #7 : a reason" in page


def test_a_stopped_line_says_how_to_resume_it(board, work, read):
    with board.store.write() as db:
        db.add(Line(repo=work.id, state="stopped", stop_issue=7))

    assert "Closing issue #7 resumes the line." in read("")


@pytest.mark.parametrize(
    ("state", "told"),
    [
        ("verified", "has exactly the tree that was tested"),
        ("mismatch", "does not have the tree that was tested"),
        ("observed", "admin merged it as c0ffee11 , without the line"),
    ],
)
def test_a_landing_is_vouched_for_only_if_it_was_verified(board, work, read, state, told):
    with board.store.write() as db:
        add_landed(db, work.id, 10, how=state)

    assert told in read("/10")
    assert "#10 A change" in read("/history")


def test_a_merge_that_is_not_yet_checked_keeps_its_page_live(board, work, developer):
    with board.store.write() as db:
        add_change(db, work.id, 10, state="landed", needs_landing=True)

    page = developer.get(f"{work.url}/10").text

    assert "has not been checked yet" in page
    assert "data-live" in page


def test_spend_is_shown_against_its_budgets(board, work, read):
    with board.store.write() as db:
        change = add_change(db, work.id, 10)
        add_attempt(db, change, 1, epoch="earlier")
        add_attempt(db, change, 2, state="superseded")
        add_attempt(db, change, 3)
        add_run(db, change, tokens=2_000_000, money=3.5, started_at=now() - timedelta(days=2))
        add_run(db, change, attempt=3, tokens=500_000, money=1.25, started_at=now())

    assert "$4.75 Attempts 1 of 3 Tokens, largest run 2M of 5M 2.5M tokens in 2 runs" in read("/10")
    assert "Spend today $1.25 Tokens 500k of 100M" in read("")


def test_a_long_transcript_comes_in_pages_that_miss_nothing(board, work, read):
    with board.store.write() as db:
        run = add_run(db, add_change(db, work.id, 10))
        for call in range(45):
            add_exchange(db, run, f"step-{call}")

    pages = read(f"/runs/{run.id}") + read(f"/runs/{run.id}?page=2")

    assert re.findall(r"Model step-(\d+)", pages) == [str(call) for call in range(45)]


@pytest.mark.parametrize("depth", range(4))
def test_a_transcript_can_be_read_whichever_body_was_redacted(board, work, read, depth):
    secret = f"leak-{work.id} " * 30
    # The journal keeps a body once, so each case needs its own to redact.
    filler = dict.fromkeys("abcdef", str(work.id).ljust(199, "x"))
    reply = {"content": [{"type": "text", "text": secret}] * 30} | filler
    request = {"messages": [{"role": "user", "content": secret}] * 30} | reply
    with board.store.write() as db:
        run = add_run(db, add_change(db, work.id, 10))
        data = {"status": 200, "request": request, "reply": reply}
        level = journal.record(
            db, "model_exchange", "app", journal.Scope(work.id, run=run.id), data
        )
        hashes = set(bodies.references(level.data))
        for _ in range(depth):
            inner = {key for outer in hashes for key in references_of(db, outer)}
            hashes = inner or hashes
        for key in hashes:
            journal.redact(db, key, "admin", "a leak")

    assert "[redacted " in read(f"/runs/{run.id}")


def references_of(db, key):
    content = db.get(bodies.Body, key).content
    return re.findall(r"[0-9a-f]{64}", zlib.decompress(content).decode()) if content else []


def test_the_journal_pages_back_to_the_first_entry(board, work, read):
    scopes = (journal.Scope(work.id, node=10, issue=10), journal.Scope(work.id, pull=11))
    with board.store.write() as db:
        add_change(db, work.id, 10)
        made = [journal.record(db, "noted", "app", scopes[n % 2], {"n": n}) for n in range(60)]
        journal.record(db, "noted", "app", journal.Scope(work.id, node=20), {"n": 99})

    pages = read("/10/journal") + read(f"/10/journal?before={made[10].seq}")

    assert re.findall(r"n: (\d+)", pages) == [str(n) for n in reversed(range(60))]
    assert f"hash {made[1].hash} previous {made[0].hash}" in read(f"/journal/{made[1].seq}")


def test_a_plan_shows_what_changed_and_who_approved_it(board, work, read):
    with board.store.write() as db:
        change = add_change(db, work.id, 10)
        add_plan(db, change, 1, "old")
        add_plan(db, change, 2, "new", approved_by="reviewer")

    page = read("/10/plans")

    assert (
        "version 2 Approved by reviewer just now What changed - Problem: old + Problem: new" in page
    )
    assert "version 1 Replaced" in page


def test_a_diff_gives_each_kind_of_change_under_its_own_path(diff_of):
    page = diff_of(
        {
            "keep.txt": "one\ndiff --git a/x b/x\nthree",
            "kind": Link("keep.txt"),
            "run.sh": Executable("true\n"),
            "empty": "",
            "vendor": Submodule(COMMIT),
            "*": "star\n",
            "huge": "x" * (2**20 + 1),
        }
    )

    assert "7 files changed" in page
    assert (
        "* new file +1 -0 @@ -0,0 +1 @@ 1 star empty new file huge new file It is over 1MB" in page
    )
    assert (
        "keep.txt +2 -2 @@ -1,3 +1,3 @@ 1 1 one 2 two 3 three 2 diff --git a/x b/x 3 three" in page
    )
    assert "kind file becomes symbolic link +1 -1" in page
    assert "run.sh new executable +1 -0" in page
    assert f"vendor new submodule +1 -0 @@ -0,0 +1 @@ 1 Subproject commit {COMMIT}" in page


def test_a_file_that_replaces_a_directory_keeps_its_own_lines_across_pages(board, work, read):
    base = work.tip()
    work.commit({"dir/a": None, "dir/b": None})
    head = work.commit({"dir": "now a file\n"} | {f"a{n:02}": "filler\n" for n in range(24)})
    with board.store.write() as db:
        add_change(db, work.id, 10, base=base, head=head)

    assert read("/10/diff").endswith("dir new file +1 -0 @@ -0,0 +1 @@ 1 now a file Page 1 Next")
    assert "dir/b deleted +0 -1 @@ -1 +0,0 @@ 1 b" in read("/10/diff?page=2")


def test_a_long_file_cannot_push_another_off_the_page(diff_of, read):
    page = diff_of({"a": "".join(f"line-{n}\n" for n in range(3000)), "z": "the catch\n"})

    assert "the catch" in page
    assert "503 more lines. Show this file alone" in page
    assert "line-2999" in read("/10/diff?file=1")


def test_a_diff_that_cannot_be_fetched_says_so(board, work, read):
    with board.store.write() as db:
        add_change(db, work.id, 10, base=work.tip(), head=COMMIT)

    assert "could not be fetched from GitHub" in read("/10/diff")


@pytest.mark.parametrize(
    ("url", "linked"),
    [("https://ci.example/7?a=1", "https://ci.example/7?a=1"), ("javascript:x", "/pull/11/checks")],
)
def test_a_check_links_only_to_a_web_address(board, work, developer, url, linked):
    with board.store.write() as db:
        change = add_change(db, work.id, 10)
        change.facts = change.facts | {"checks": [{"name": "ci", "state": "failed", "url": url}]}

    page = developer.get(f"{work.url}/10").text

    assert f'{linked}"><bdi>ci<' in page and "javascript:" not in page
