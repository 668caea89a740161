"""Several issues, one pull request."""

from tests.support.builds import ESCALATED, runs
from tests.support.nodes import (
    BLOCKED,
    answer,
    attempts,
    body,
    prompts,
    said,
    scripted,
    status,
    team,
    work,
)

FILES = {"src/a": "old\n"}


def test_sub_issues_are_built_side_by_side_and_land_as_one(repo, stage):
    r = repo(FILES, scripted(verifier=True))

    issue, b, c = team(
        r,
        body("sleep 1; echo b >src/b", "src/b"),
        body("echo stray >src/b", "src/c", mend="echo c >src/c"),
        acceptance="cat src/b src/c",
    )

    first, second, _ = runs(stage, issue, role="builder")
    assert max(first.started_at, second.started_at) < min(first.ended_at, second.ended_at)
    (prompt,) = prompts(stage, issue, issue=b)
    assert "Part 2" not in prompt and "The whole" not in prompt and "src/c" not in prompt
    assert attempts(stage, issue, issue=c.number) == ["failed", "accepted"]
    pull = issue.pull
    subjects = [commit["commit"]["message"].partition("\n")[0] for commit in pull.commits]
    assert sorted(subjects) == ["Part 1", "Part 2"]
    assert len(runs(stage, issue, role="verifier")) == 2
    (tested,) = runs(stage, issue, role="runner")
    assert tested.result["tree"] == pull.commits[-1]["commit"]["tree"]["sha"]
    for part in ("Asked in #2: Part 1.", "| #3 | 2 |", "only** `src/`"):
        assert part in pull.body
    assert status(c).startswith("**This is being built as a part of #1.**")

    pull.request_changes("Nearly.", comments={("src/c", 1): "DO: echo more >>src/c"})

    assert [len(prompts(stage, issue, issue=one)) for one in (issue, b, c)] == [0, 1, 3]

    pull.approve()

    assert (r.files()["src/b"], r.files()["src/c"]) == ("b\n", "c\nmore\n")
    for one in (issue, b, c):
        assert one.state == "closed" and status(one).startswith("**Landed**")


def test_a_conflict_goes_to_the_later_builder_on_the_new_base(repo, stage):
    parts = [body(f"echo {n} >src/a", None, mend=f"echo {n} >>src/a") for n in ("one", "two")]

    issue, *_ = team(repo(FILES, scripted()), *parts)

    assert sorted(attempts(stage, issue)) == ["accepted", "accepted", "failed"]
    earlier, later = work(issue)["a"].split()
    assert {earlier, later} == {"one", "two"}
    again = prompts(stage, issue)[2]
    assert "The work conflicts" in again and f"+{later}" in again
    assert len(issue.pull.commits) == 2


def test_work_that_fails_only_when_merged_is_not_pushed_until_its_builder_mends_it(repo, stage):
    r = repo(FILES, scripted(verifier=True, tests={"unit": "! cmp src/b src/c"}))

    issue, b, c = team(
        r,
        body("echo same >src/b", "src/b"),
        body("echo same >src/c", "src/c", mend="echo other >src/c"),
        trace=answer("traced", "It copies b.", paths=["src/c"]),
    )

    assert work(issue) == {"a": "old", "b": "same", "c": "other"}
    assert len(prompts(stage, issue, issue=b)) == 1
    assert "The unit tests failed." in prompts(stage, issue, issue=c)[1]
    assert len(r.items(f"/activity?ref={issue.pull.branch}")) == 1


def test_one_issue_escalates_its_sibling_finishes_and_the_node_waits(repo, stage):
    r = repo(FILES, scripted())

    issue, stuck, fine = team(r, body(answer("escalate", "I need more.")), body("echo c >src/c"))

    assert attempts(stage, issue) == ["escalated", "accepted"]
    assert ESCALATED in issue.labels and r.branches == ["main"]
    assert "I need more." in said(stuck, "**This is escalated")[0]
    assert "Answer on #2" in said(issue, "**#2 is escalated")[0]

    stuck.comment("/foureyes modify DO: echo b >src/b")

    assert work(issue) == {"a": "old", "b": "b", "c": "c"}
    assert len(prompts(stage, issue, issue=fine)) == 1

    issue.pull.comment("/foureyes modify DO: echo all | tee src/b src/c")

    assert work(issue) == {"a": "old", "b": "all", "c": "all"}
    assert attempts(stage, issue, issue=issue.number) == ["accepted"]


def test_a_scope_outside_the_nodes_radius_starts_nothing(repo, stage):
    issue, _ = team(repo(FILES, scripted()), body("true", "docs/"))

    (comment,) = issue.app_comments
    assert "`docs/` is outside the blast radius" in comment
    assert not runs(stage, issue)


def test_parts_that_together_are_too_large_to_read_are_not_pushed(repo):
    r = repo(FILES, scripted(verifier=True))

    issue, *_ = team(r, body("seq 40000 >src/b"), body("seq 40000 >src/c"))

    assert "The diff is over 400,000 bytes" in status(issue)
    assert BLOCKED in issue.labels and r.branches == ["main"]


def test_a_deleted_sub_issue_holds_up_nothing(repo):
    r = repo(FILES, scripted())
    issue, b, _ = team(r, body("echo b >src/b", "src/b"), body("echo c >src/c", "src/c"))
    b.delete()

    issue.pull.approve()

    assert issue.pull.merged


def test_a_node_whose_issue_was_deleted_unheard_holds_up_nobody(repo, stage):
    r = repo(FILES, scripted(required_checks=["ci"]))
    issue = r.open_issue("Work", body("echo b >src/b")).label("foureyes:build")
    pull, other = issue.pull, r.open_pull({"d": "1"})
    for one in (pull, other.label("foureyes:merge")):
        one.approve()

    def delete():
        r.sim.webhooks("lose")
        issue.delete()
        r.sim.webhooks("deliver")

    r.sim.before("GET", f"/issues/{issue.number}/comments$", delete)
    with r.unsettled():
        pull.report_check("ci")
    other.report_check("ci")

    assert r.merged == [other]
