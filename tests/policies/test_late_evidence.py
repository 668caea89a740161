"""What a statement dates after someone else's merge does not count, though it admits no fault."""

from datetime import timedelta

import pytest

from tests.support.trails import Books, day

LATE = ["The required check ci had not passed.", "It had 0 of the 1 approvals needed."]
TIMES = {
    "not recorded": (None, []),
    "the same second": (day(1) + timedelta(seconds=0.9), []),
    "a second later": (day(1) + timedelta(seconds=1), LATE),
}


@pytest.mark.parametrize(("at", "faults"), TIMES.values(), ids=TIMES)
def test_an_approval_or_a_pass_after_the_merge_is_a_finding(tmp_path, monkeypatch, at, faults):
    books = Books(tmp_path)
    monkeypatch.chdir(tmp_path)
    approval = {"login": "reviewer", "commit": "c", "base": "b", "at": at}
    check = {"name": "ci", "state": "passed", "finished_at": at}
    books.land(day(1), outcome="observed", change={"approvals": [approval], "checks": [check]})
    books.publish()

    found = [fault for finding in books.findings() for fault in finding["faults"]]

    assert [fault for fault in found if fault != "It was merged by admin."] == faults
