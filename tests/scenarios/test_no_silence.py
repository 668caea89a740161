"""Whatever is not moving says so on GitHub, and whatever waits for a time is woken."""

import shutil

import pytest

from policies.evidence.statement import AUDIT_BRANCH
from tests.support.builds import BUILD, task
from tests.support.harness import in_time
from tests.support.lines import (
    CI,
    MERGE,
    MERGING,
    NEEDS_CI,
    NO_CHECKS,
    ask,
    merge_requests,
    node,
    obedient,
    other_issues,
    said,
    why,
)
from tests.support.stores import until


def mirror_of(stage, r):
    return stage.directory / f"data/mirrors/{r.id}.git"


def test_a_refused_merge_is_tried_again_though_an_earlier_timer_came_between(repo, stage):
    r = repo(None, NEEDS_CI)
    pull = r.open_pull({"a": "1"})
    r.sim.fail("PUT", MERGING, 405, "A conversation must be resolved", times=3)
    ask(pull)  # The line polls its front while CI runs, which sets the earlier timer.
    pull.report_check("ci")
    assert said(pull, "GitHub refused the merge")

    # Only the first refusal makes news on GitHub, which a sweep would find.
    in_time(stage, lambda: r.merged, seconds=60 + 120 + 240 + 30)

    assert (r.merged, len(merge_requests(r))) == ([pull], 4)


@pytest.mark.parametrize("parallel", [1, 5])
def test_a_trunk_that_moves_during_every_run_of_ci_is_named(repo, parallel):
    r = repo(None, NEEDS_CI | {"line": {"parallel": parallel}})
    pull = r.open_pull({"a": "1"})
    ask(pull)
    counts = []

    for number in range(4):
        r.commit({"other": str(number)})
        counts.append(len(said(pull, "because `main` keeps moving")))

    assert counts == [0, 0, 1, 1]


@pytest.mark.parametrize("has_issues", [True, False])
def test_a_stopped_line_is_announced_and_a_writers_command_resumes_it(repo, has_issues):
    r = repo(None, NO_CHECKS, has_issues=has_issues)
    raced, waiting = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    waiting.comment("/foureyes resume")
    r.sim.before("PUT", MERGING, lambda: r.commit({"sneaked": "in"}))

    ask(raced, waiting)
    waiting.comment("/foureyes resume", by="triager")

    (alarm,) = other_issues(r) or [raced]
    assert "`/foureyes resume`" in (alarm.body if has_issues else "".join(raced.app_comments))
    assert (r.merged, f"The line is stopped: see #{alarm.number}" in why(waiting)) == (
        [raced],
        True,
    )
    alarm.comment("/foureyes resume")
    assert (r.merged, alarm.state) == ([raced, waiting], "closed")
    assert said(alarm, "The line is running")


def test_evidence_that_github_refuses_is_announced_once_and_pushed_later(repo, stage):
    r = repo(None, NO_CHECKS)
    names = {"ref_name": {"include": [f"refs/heads/{AUDIT_BRANCH}"], "exclude": []}}
    rule = {"name": "no", "enforcement": "active", "conditions": names}
    ruleset = r.api("POST", "/rulesets", rule | {"rules": [{"type": "creation"}]})
    pulls = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})

    ask(*pulls)
    assert [len(said(pull, "its evidence is not on")) for pull in pulls] == [1, 0]

    r.api("PUT", f"/rulesets/{ruleset['id']}", {"rules": [{"type": "deletion"}]})
    stage.advance(601)
    assert "pulls/2/statement.json" in r.tree(AUDIT_BRANCH)


def test_a_delivery_that_is_dropped_is_announced(repo, stage):
    r = repo(None, obedient())
    r.sim.fail("GET", "/sub_issues", 404, "Not Found", times=None)
    issue = task(r).label(BUILD)

    for _ in range(4):
        stage.advance(120)

    assert len(said(issue, "could not take in something that was done here")) == 1


def test_a_push_that_fails_in_an_incident_is_tried_again(repo, stage):
    r = repo(None, obedient(required_checks=[], line={"parallel": 1}))
    pull = r.open_pull({"a": "1"})
    r.commit({"other": "1"})
    incident = r.sim.fail("POST", "/git-receive-pack", 403, "Forbidden", times=None)

    issue = node(r, "echo 1 >src/a")
    ask(pull)
    assert (issue.labels, r.merged) == ([BUILD], [])
    assert said(issue, "will try again") and "will try again" in why(pull)

    incident.clear()
    stage.advance(35)
    assert (issue.pull is not None, r.merged) == (True, [pull])


DAMAGE = {
    "packs": lambda mirror: mirror.glob("objects/pack/*.pack"),
    "HEAD": lambda mirror: [mirror / "HEAD"],
    "refs": lambda mirror: (path for path in mirror.glob("refs/kept/*/*")),
}


@pytest.mark.parametrize("part", DAMAGE)
def test_a_damaged_mirror_is_rebuilt(repo, stage, part):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    for path in DAMAGE[part](mirror_of(stage, r)):
        path.chmod(0o600)
        path.write_bytes(path.read_bytes()[:12] + b"\xff" * 40)

    r.commit({"other": "1"})
    pull.approve()
    pull.label(MERGE)

    until(lambda: pull.merged)
    assert {"a", "other"} <= r.tree().keys()


def test_a_command_on_a_landed_pull_request_needs_no_mirror(repo, stage):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    ask(pull)
    shutil.rmtree(mirror_of(stage, r))

    pull.comment(f"/foureyes approve {pull.head}")

    assert said(pull, "This has landed")


def test_a_persons_marker_is_named_and_does_not_hold_the_line(repo):
    r = repo(CI, NEEDS_CI)
    skipped, other = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    skipped.push({"a": "2"}, "Fix a typo [skip ci]")

    ask(skipped, other)
    assert (r.merged, len(said(skipped, "tells CI to skip it"))) == ([other], 1)

    skipped.push({}, "Run CI")
    assert r.merged == [other, skipped]
