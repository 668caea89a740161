import csv
import hashlib
import io
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from policies.config import POLICY_PATH
from tests.support.trails import POLICY, day

CLOSED = ("explain admin", "accept reviewer")
YEAR = ("2026-01-01", "2026-12-31")


def rows(text, part):
    return [row for row in csv.DictReader(io.StringIO(text, newline="")) if row["part"] == part]


def test_the_counts_reconcile_with_git_and_each_commit_is_in_one_period(books):
    books.land(day(10))
    books.land(day(35), commits=3)
    backdated = books.push(day(-5000))
    books.land(day(40), outcome="observed")
    postdated = books.push(day(5000))
    books.land(day(50), outcome="mismatch")
    books.land(day(70))
    books.publish()

    report = books.report("2026-02-01", "2026/2/28")

    counts = report["reconciliation"]
    asked = subprocess.run(counts.pop("count_with").split(), capture_output=True, text=True)
    assert counts == {
        "verified": 3,
        "observed": 1,
        "mismatch": 1,
        "no_statement": 2,
        "in_period": 7,
        "before": 2,
        "after": 1,
        "on_branch": 10,
        "changes": 5,
    }
    assert asked.stdout == "7\n"
    assert [row["commit"] for row in report["changes"]][1::2] == [backdated, postdated]
    assert [one["state"] for one in report["exceptions"]] == ["open"] * 4
    ends = [
        ("2000-01-01", "2026-02-08"),
        ("2026-02-09", "2026-02-09"),
        ("2026-02-10", "2999-01-01"),
    ]
    listed = [
        sha for end in ends for row in books.report(*end)["changes"] for sha in row["commits"]
    ]
    assert sorted(listed) == sorted(books.git.touching(books.tips["main"]))


def test_a_commit_that_is_dated_after_every_period_is_still_a_finding(books):
    pushed = books.push(day(5000))

    (finding,) = books.report()["findings"]

    assert (finding["commit"], finding["in_period"]) == (pushed, False)
    assert "none, and 1 outside the period" in books.report(*YEAR, "html")


def test_a_statement_that_does_not_verify_is_a_finding_and_keeps_its_row(books):
    commit = books.land(day(10), title="Forged")
    path = "pulls/1/statement.json"
    books.publish({path: books.evidence[path].replace(b'"sig": "', b'"sig": "AAAA')})

    report, page = books.report(), books.report(*YEAR, "html")

    (row,) = report["changes"]
    assert (row["commit"], row["outcome"], row["result"]) == (commit, "no statement", "finding")
    assert page.index("was changed after it was signed") < page.index('<h2 class="page">')
    assert "Forged" not in page


def test_what_an_earlier_statement_lacks_is_shown_as_not_recorded(books):
    books.land(day(10), change={"checks": [{"name": "ci", "state": "passed"}]})
    known = {"id": 5, "name": "A Reviewer", "at": day(19), "review": 77}
    books.land(day(20), approval=known, change_type="normal", change={"pushed_by": ["developer"]})
    books.publish()

    old, new = rows(books.report(*YEAR, "csv"), "change")

    assert books.report()["changes"][0]["approvals"][0]["at"] is None
    assert (old["change_type"], old["pushed_by"]) == ("not recorded", "not recorded")
    assert old["approvals"].endswith("time not recorded, review not recorded")
    assert old["checks"].startswith("ci: passed (details not recorded)")
    assert (old["result"], new["change_type"], new["approvers"]) == (
        "no finding",
        "normal",
        "reviewer",
    )
    assert new["approvals"].startswith("reviewer (A Reviewer, id 5), of ")
    assert new["approvals"].endswith("time 2026-01-19 12:00:00, review 77")


def test_exceptions_show_how_long_each_took_and_an_open_one_stays_in_later_reports(books):
    closed, left = books.push(day(10)), books.push(day(20))
    books.exception(closed, day(10), *CLOSED)
    books.exception(left, day(20), "explain admin")
    books.publish()

    first, second = books.report()["exceptions"]

    assert (first["seconds_to_explain"], first["seconds_to_accept"]) == (3600, 7200)
    assert (second["state"], second["seconds_to_accept"]) == ("explained", None)
    assert "<b>After 2 h</b>" in books.report(*YEAR, "html")
    assert [one["commit"] for one in books.report("2026-06-01")["exceptions"]] == [left]


def test_the_controls_are_those_in_force_in_the_period(books):
    books.rules(day(60), ["Team: ops"], books.rules(day(40), None, books.rules(day(1), [])))
    books.push(day(45), files={POLICY_PATH: POLICY + b"approvals: 2\n"}, author="Lead")
    books.publish()

    period = ("2026-02-10", "2026-02-28")
    controls = books.report(*period)["controls"]

    assert [
        (one["control"], one["from"][5:10], (one["until"] or "")[5:10]) for one in controls
    ] == [
        ("policy", "12-31", "02-14"),
        ("policy", "02-14", ""),
        ("rules", "02-09", "03-01"),
    ]
    assert controls[1]["changed_by"] == "Lead (git's author)"
    assert "\n+approvals: 2" in books.report(*period, "html")
    assert (
        "May be bypassed by: Team: ops" in rows(books.report(*YEAR, "csv"), "control")[-1]["detail"]
    )


def test_the_same_inputs_give_the_same_bytes_and_a_seed_the_same_sample(books, monkeypatch):
    commits = [books.land(day(number)) for number in range(1, 13)]
    books.publish()

    def printed(form, hash_seed, zone):
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        monkeypatch.setenv("TZ", zone)
        period = ["--from", YEAR[0], "--to", YEAR[1], "--format", form]
        command = [sys.executable, "-m", "github_app", "audit", "report", "--key", "key.pub"]
        return subprocess.run([*command, *period], capture_output=True, check=True).stdout

    for form in ("html", "csv", "json"):
        assert printed(form, "1", "UTC") == printed(form, "2", "Pacific/Auckland")
    report = books.report(*YEAR, "json", "--sample", "3", "--seed", "4711")
    ranked = sorted(commits, key=lambda sha: hashlib.sha256(f"4711:{sha}".encode()).digest())
    assert {row["commit"] for row in report["changes"]} == set(ranked[:3])
    assert report["reconciliation"]["changes"] == 12


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.markup, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.markup |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "text",
    ['</td><script src="//x">', "<img src=x onerror=a>{{ 7*7 }}", '=HYPERLINK("x")', '@A1,"\n-1'],
)
def test_markup_and_formulas_stay_text(books, text):
    check = {"name": text, "state": "passed", "url": text, "producer": text}
    books.land(day(1), title=text, approval={"id": 1, "name": text}, change={"checks": [check]})
    books.exception(books.push(day(2), text, author="=1+1"), day(2), *CLOSED, reason=text)
    books.rules(day(1), [text])
    books.publish()
    options = ("--sample", "5", "--seed", text)

    page, report = Page(books.report(*YEAR, "html", *options)), books.report()
    table = books.report(*YEAR, "csv", *options)

    assert page.markup.isdisjoint({"script", "img", "src", "href", "onerror", "link"})
    assert page.text.count(text) >= 8
    assert (
        report["changes"][0]["title"]
        == report["exceptions"][0]["explanations"][0]["reason"]
        == text
    )
    assert rows(table, "exception")[0]["explanation"].removeprefix("'") == text
    cells = (cell for row in csv.reader(io.StringIO(table, newline="")) for cell in row)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_bad_input_names_the_remedy(books, tmp_path, monkeypatch):
    def refusal(first, last, *options):
        done = books.audit("report", "--from", first, "--to", last, *options)
        assert (done.exit_code, done.stdout) == (2, "")
        return done.stderr

    assert refusal("01/02/2026", YEAR[1]).startswith("--from: '01/02/2026' is not a day. Write it")
    assert refusal(YEAR[0], "2026-02-30").startswith("--to: ")
    assert "ends on 2026-01-01, before it starts on 2026-12-31" in refusal(*YEAR[::-1])
    assert "--sample and --seed together" in refusal(*YEAR, "--sample", "25")
    books.push(day(1))
    shallow = ["git", "clone", "-q", "--depth=1", f"file://{books.path}", tmp_path / "shallow"]
    subprocess.run(shallow, check=True)
    monkeypatch.chdir(tmp_path / "shallow")
    (books.path / "key.pub").rename("key.pub")
    assert "git fetch --unshallow" in refusal(*YEAR)


def test_a_clone_of_one_branch_is_told_to_fetch_the_evidence(books, tmp_path, monkeypatch):
    books.land(day(1))
    books.publish()
    subprocess.run(["git", "clone", "-q", "--single-branch", books.path, tmp_path / "one"])
    monkeypatch.chdir(tmp_path / "one")
    (books.path / "key.pub").rename("key.pub")

    refused = books.audit("report", "--from", YEAR[0], "--to", YEAR[1])
    subprocess.run(refused.stderr.split("`")[1].split(), check=True)

    assert (refused.exit_code, books.report()["findings"]) == (2, [])
