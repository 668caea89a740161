"""Native stacks, asynchronous merges and the merge queue."""

import threading

import pytest

from github_app.trial.people import Rules
from tests.support.harness import workflow


@pytest.fixture
def merge_async(app, github):
    def merge_async(pull, **fields):
        path = f"~/pulls/{pull.number}/merge-async"
        accepted = app("PUT", path, {"merge_method": "squash", **fields})
        assert accepted.status_code == 202
        github.settle()
        return app("GET", f"{path}/{accepted.json()['details']['uuid']}").json()

    return merge_async


def stack_of_three(r):
    pulls = [r.open_pull({"n.txt": "0"})]
    for number in (1, 2):
        pulls.append(r.open_pull({"n.txt": str(number)}, on=pulls[-1]))
    r.stack(*pulls)
    return pulls


def test_a_member_refuses_a_plain_merge_and_any_base(app, r, sent):
    bottom, middle, _ = stack_of_three(r)

    assert app("PUT", "~/pulls/1/merge").status_code == 403
    assert app("PATCH", "~/pulls/2", {"base": bottom.branch}).status_code == 422
    assert (middle.data["stack"]["position"], len(sent("pull_request.stacked"))) == (2, 3)
    (stack,) = app("GET", "~/stacks?pull_request=2").json()
    assert app("POST", f"~/stacks/{stack['number']}/unstack").status_code == 204
    assert app("POST", "~/stacks", {"pull_requests": [1, 3]}).status_code == 422
    number = r.stack(bottom, middle)
    assert (
        len(app("POST", f"~/stacks/{number}/add", {"pull_requests": [3]}).json()["pull_requests"])
        == 3
    )


def test_merging_a_member_takes_those_below_and_rebases_the_rest(make, merge_async):
    r = make(rules=Rules(approvals=1, dismiss_stale=True))
    bottom, middle, top = stack_of_three(r)
    for pull in (bottom, top):
        pull.approve()
    assert "approving review" in merge_async(middle)["details"]["message"]
    assert r.merged == []
    middle.approve()

    assert merge_async(middle)["details"]["sha"] == r.tip()
    assert (r.merged, r.files()["n.txt"], top.base) == ([bottom, middle], "1", "main")
    (commit,) = top.commits
    assert (commit["parents"][0]["sha"], commit["commit"]["verification"]["verified"]) == (
        r.tip(),
        True,
    )
    assert top.reviews[0]["state"] == "APPROVED"


def test_a_stack_must_be_linear_on_the_current_trunk(r, merge_async):
    bottom, *_ = stack_of_three(r)
    r.commit({"b.txt": "1"})
    assert "not linear" in merge_async(bottom)["details"]["message"]
    bottom.update_branch()
    assert "not linear" in merge_async(bottom)["details"]["message"]


def test_the_rebase_can_be_skipped(r, merge_async):
    bottom, middle, _ = stack_of_three(r)
    head, r.sim.quirks.skip_stack_rebase = middle.head, True
    merge_async(bottom)
    assert (middle.base, middle.head) == ("main", head)


def test_the_answers_of_an_asynchronous_merge(app, r, github, merge_async):
    pull, draft = r.open_pull({"b.txt": "1"}), r.open_pull({"c.txt": "1"}, draft=True)
    assert app("PUT", f"~/pulls/{draft.number}/merge-async").status_code == 400
    assert merge_async(pull, sha=r.tip())["status"] == "failed"

    github.background.submit((gate := threading.Event()).wait)
    first, second = (app("PUT", "~/pulls/1/merge-async") for _ in "12")
    gate.set()
    assert (second.status_code, second.json()) == (409, first.json())
    r.settle()
    again = app("PUT", "~/pulls/1/merge-async")
    assert (again.status_code, again.json()["status"]) == (200, "merged")
    r.sim.quirks.no_native_stacks = True
    assert app("PUT", "~/pulls/1/merge-async").status_code == 404


def test_the_queue_waits_for_checks_on_its_own_commit(app, make, merge_async, sent):
    r = make(rules=Rules(checks=["ci"], queue=True))
    pull = r.open_pull({"b.txt": "1"})
    pull.report_check("ci")
    assert "merge queue" in app("PUT", "~/pulls/1/merge", {"merge_method": "squash"}).text

    assert (merge_async(pull)["status"], pull.merged) == ("enqueued", False)
    r.commit({"c.txt": "1"})
    stale, group = (event["merge_group"] for event in sent("merge_group.checks_requested"))
    r.report_check(stale["head_sha"], "ci")
    assert not pull.merged
    r.report_check(group["head_sha"], "ci")
    assert (pull.merge_commit, r.tip()) == (group["head_sha"], group["head_sha"])
    assert [event["reason"] for event in sent("merge_group.destroyed")] == ["invalidated", "merged"]
    assert r.branches == [pull.branch, "main"]


def test_the_queue_drops_what_fails_together_or_is_pushed_to(make, merge_async, sent):
    r = make(workflow(on=["pull_request", "merge_group"]), rules=Rules(checks=["ci"], queue=True))
    r.sim.ci.rule = lambda job: not (job.read("a") and job.read("b"))
    first, second, third = (r.open_pull({name: "1"}) for name in "abc")
    r.sim.ci.hold()
    for pull in (first, second, third):
        merge_async(pull)
    third.push({"c": "2"})
    r.sim.ci.release()
    r.settle()

    assert r.merged == [first]
    assert [event["reason"] for event in sent("pull_request.dequeued")] == [
        "MANUAL",
        "MERGE",
        "CI_FAILURE",
    ]
