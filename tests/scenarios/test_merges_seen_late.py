"""Merges by hand that the App hears of only when more has happened."""

import json

HOLD = "foureyes:hold"
POLICY = {"version": 1, "required_checks": ["ci"]}


def test_each_merge_is_judged_as_things_stood_at_that_moment(repo, stage, auditor):
    r = repo({"src/a": "x"}, POLICY)

    def checked(name, conclusion="success", **more):
        pull = r.open_pull({f"src/{name}": "1"}, **more)
        pull.report_check("ci", conclusion)
        return pull

    def merged(pull):
        stage.github.pass_time(2)
        pull.merge()
        stage.github.pass_time(15)
        return pull

    r.sim.webhooks("lose")
    proper = checked("proper", body="### Blast radius\nsrc/")
    proper.approve()
    merged(proper).label(HOLD)
    proper.report_check("ci", "failure")

    unapproved = merged(checked("unapproved"))
    unapproved.approve()

    rest = checked("rest", "failure", body="### Blast radius\ndocs/").label(HOLD)
    rest.comment("/foureyes freeze Release", by="maintainer")
    merged(rest).unlabel(HOLD)
    rest.comment("/foureyes unfreeze", by="maintainer")
    rest.report_check("ci", "success")
    rest.edit(body="### Blast radius\nsrc/")
    r.sim.webhooks("deliver")
    for pull in (proper, unapproved, rest):
        stage.wake(f"change:{r.id}:{pull.number}")

    report = json.loads(auditor(r)("audit", "verify", "--key", "key.pub", "--json").stdout)

    faults = {found["commit"]: " ".join(found["faults"]) for found in report["findings"]}
    assert list(faults) == [unapproved.merge_commit, rest.merge_commit], faults
    assert "It had 0 of the 1 approvals needed." in faults[unapproved.merge_commit]
    for fault in ("on hold", "frozen", "ci had not passed", "outside the blast radius"):
        assert fault in faults[rest.merge_commit]
    assert any("### Exception" in said for said in unapproved.app_comments)
    assert not any("### Exception" in said for said in proper.app_comments)
