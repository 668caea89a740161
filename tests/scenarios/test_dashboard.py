"""What the pages say of work that came in by webhooks, against `foureyes serve`."""

import json
import re

import pytest

from tests.support.dashboard import sign_in, visitor, whole, words
from tests.support.harness import workflow
from tests.support.lines import ask, candidate_runs, finish, green
from tests.support.nodes import node, scripted

POLICY = {"version": 1, "required_checks": []}


@pytest.fixture
def visit(stage):
    with visitor() as client:

        def get(path, login="developer", **params):
            sign_in(client, stage.app.url, login)
            return whole(client, stage.app.url + path, **params)

        yield get


def test_a_pull_request_waits_for_one_person_after_another(repo, stage, visit):
    rules = {"required_checks": ["lint"], "approvals": {"reviewers": ["acme/qa"]}}
    r = repo(policy=POLICY | rules)
    pull = r.open_pull({"a": "1"}, title="Sort")
    pull.push({"a": "2"}, by="reviewer2")
    pull.approve(by="reviewer2")
    pull.report_check("lint", "failure", "Line 3 is <too> long.")

    def waits(login):
        return words(visit("/", login, repo=r.full_name))

    assert "Sort To review It needs 1 more approval." in waits("reviewer")
    assert "Sort Failing Required, and not passed: lint" in waits("developer")
    assert "Yours: 0 Open to any writer: 0" in waits("reviewer2")
    page = visit(f"/r/{r.full_name}/{pull.number}")
    assert "The approval of reviewer2 does not count: they pushed" in words(page)
    assert re.search(r"lint says: .*Line 3 is <too> long\.", words(page))
    assert re.search(r'href="http[^"]+"><bdi>lint<', page.text)

    stage.advance(2 * 3600)
    pull.report_check("lint")
    stuck = words(visit("/stuck", over="hour", repo=r.full_name))
    assert "1 stuck" in stuck and "waited 2 h for acme/qa" in stuck

    pull.approve(by="reviewer")
    assert "Yours: 0" in waits("reviewer") and "Sort To label" in waits("developer")
    pull.label("foureyes:merge")
    assert "Yours: 0" in waits("developer")
    assert "Time to land 2 h The median of 1 landing" in words(visit(f"/r/{r.full_name}/trends"))


def test_the_history_says_where_each_went_and_which_gates_did_not_hold(repo, visit):
    r = repo(policy=POLICY)
    with r.unsettled():
        lower = r.open_pull({"a": "1"}, title="Lower")
        upper = r.open_pull({"b": "1"}, on=lower, title="Upper")
        forced, closed = (r.open_pull({name: "1"}, title=name) for name in ("Forced", "Dropped"))
    upper.merge()
    closed.close()
    ask(lower)
    forced.merge()

    history = words(visit(f"/r/{r.full_name}/history"))

    assert re.search(rf"Upper Merged, not judged [^#]* Into {lower.branch} ", history)
    assert re.search(r"Lower Landed [^#]* Into main [^#]* Approved by reviewer", history)
    assert re.search(
        r"Forced Merged around the gates [^#]* by admin [^#]* lacked approvals", history
    )
    assert "Dropped Closed" in history
    page = visit(f"/r/{r.full_name}/{upper.number}")
    assert f"the branch of #{lower.number} , and lands only if that does" in words(page)
    assert "Landed" not in words(page) and "data-live" not in page.text

    closed.reopen()
    assert "Dropped" not in words(visit(f"/r/{r.full_name}/history"))


def test_an_escalated_node_gives_its_reason_radius_and_commands(repo, visit):
    r = repo({"src/a": "1"}, scripted(attempts=1))
    issue = node(r, "touch stray", title="Tidy")

    page = words(visit(f"/r/{r.full_name}/{issue.number}"))

    assert "The budget of 1 attempt is spent. stray is outside" in page
    assert "Blast radius src/" in page and "/foureyes modify TEXT tells the Builder" in page
    assert "Tidy Escalated" in words(visit("/", repo=r.full_name))
    assert "Tidy Escalated" in words(visit("/stuck", "admin", repo=r.full_name))
    trends = words(visit(f"/r/{r.full_name}/trends"))
    assert "0 of 1 issue" in trends and "attempts fail 1 The blast radius" in trends


def test_a_check_is_flaky_if_it_fails_and_then_passes_on_the_same_code(repo, visit):
    r = repo(workflow("ci"), POLICY | {"required_checks": ["ci"]})
    pulls = green(r, "a", "b")
    for conclusion in ("failure", "success"):
        pulls[0].report_check("again", conclusion)
        pulls[0].report_status("status", conclusion)
    for conclusion in ("cancelled", "success"):
        pulls[0].report_check("cancelled", conclusion)
    pulls[0].report_check("mended", "failure")
    pulls[1].report_check("mended", "success")
    r.commit({"moved": "1"})
    r.sim.ci.hold()
    ask(*pulls)
    first = candidate_runs(r)[0]
    r.sim.ci.rule = lambda job: job.run is not first
    for trees in (["ab"], ["a"], []):
        finish(r, *trees)

    flakes = words(visit(f"/r/{r.full_name}/trends")).partition("on the same code.")[2]

    assert re.findall(r"(\w+) 1 of 1", flakes) == ["again", "ci", "status"]


def test_an_exception_is_listed_until_it_is_accepted(repo, visit):
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"}, title="Hotfix")
    pull.merge(by="admin")

    def read(path, login="reviewer", **more):
        return words(visit(path, login, repo=r.full_name, **more))

    assert "Hotfix Exception to explain Merged around the gates" in read("/", "admin")
    assert f'/{r.full_name}/issues/{pull.number}"' in visit("/exceptions", repo=r.full_name).text
    pull.comment("/foureyes explain It was down & out.", by="admin")
    assert "admin explains: It was down & out." in read("/", show="open")
    assert "Hotfix" not in read("/", "admin") + read("/", "developer", show="open")
    assert "Hotfix Exception to accept" in read("/", "maintainer")
    pull.comment("/foureyes accept", by="reviewer")
    assert "0 open" in read("/exceptions")
    for page in (read("/exceptions", state="accepted"), read(f"/r/{r.full_name}/{pull.number}")):
        assert "admin explains: It was down & out. Accepted by reviewer" in page


def test_a_pull_request_says_that_it_was_pushed_off_its_branch(repo, visit):
    r = repo(policy=POLICY)
    start, pull = r.tip(), r.open_pull({"a": "1"})
    pull.merge(by="admin")

    r.api("PATCH", "/git/refs/heads/main", {"sha": start, "force": True})

    (thread,) = r.issues
    said = words(visit(f"/r/{r.full_name}/{pull.number}"))
    assert re.search(rf"by admin took commit \w+ off main .* thread, #{thread.number}", said)


def test_old_links_lead_on_for_those_who_may_see_the_repository(repo, stage, visit):
    r = repo(policy=POLICY)
    pull, old = r.open_pull({"a": "1"}), r.full_name
    r.configure(name=f"renamed-{r.id}")

    moved = visit(f"/r/{old}/{pull.number}/journal?before=9")

    new = f"{stage.app.url}/r/acme/renamed-{r.id}/{pull.number}/journal?before=9"
    assert (moved.status_code, moved.headers["Location"]) == (307, new)
    assert visit(f"/r/{old}", "outsider").text == visit("/r/acme/absent", "outsider").text


def test_the_report_is_the_one_that_a_clone_gives(repo, stage, visit, auditor):
    r = repo(policy=POLICY)
    ask(r.open_pull({"a": "1"}, title="=Sort <b>"))
    days = {"from": "2020-01-01", "to": str(stage.now().date())}
    path, audit = f"/r/{r.full_name}/report/download", auditor(r)
    period = [f"--{name}={day}" for name, day in days.items()]

    for form in ("html", "csv", "json"):
        answer = visit(path, format=form, **days)
        printed = audit("audit", "report", "--key=key.pub", f"--format={form}", *period)

        assert answer.text.splitlines() == printed.stdout.splitlines()
        assert answer.headers["Content-Disposition"].endswith(f'{days["to"]}.{form}"')
    assert json.loads(answer.content)["changes"][-1]["title"] == "=Sort <b>"
    for asked, told in [
        ({"sample": "5"}, "Give both, or neither"),
        ({"branch": "--all"}, "no branch --all"),
        ({"since": "abcdef12"}, "no commit abcdef12"),
        ({"to": "2019-01-01"}, "before it starts"),
    ]:
        refused = visit(path, **days | asked)
        assert refused.status_code == 400 and told in words(refused)
