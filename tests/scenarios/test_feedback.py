"""What people say of a node's pull request, and what they add to it."""

from tests.support.builds import BUILD, runs
from tests.support.nodes import (
    HANG,
    answer,
    at_work,
    attempts,
    body,
    node,
    prompts,
    scripted,
    status,
    work,
)
from tests.support.stores import until

FILES = {"src/a": "old\n"}
READY = "foureyes/ready"


def buttons(pull):
    return [action["identifier"] for action in pull.check(READY).actions]


def test_requested_changes_add_a_commit_and_the_reviewer_is_asked_again(repo, stage):
    r = repo(FILES, scripted(attempts=1))
    issue = node(r, "echo one >src/a")
    pull = issue.pull
    pull.request_changes("DO: echo evil >src/a", by="outsider")
    pull.review("DO: echo a remark >src/a", by="reviewer2")
    assert attempts(stage, issue) == ["accepted"]

    pull.request_changes("Nearly.", comments={("src/a", 1): "DO: echo two >>src/a"})

    prompt = prompts(stage, issue)[1]
    assert "reviewer asks for changes to the present work:\n\nNearly.\n\nThread " in prompt
    assert "evil" not in prompt and "a remark" not in prompt
    assert (work(issue), len(pull.commits), r.pulls) == ({"a": "one\ntwo"}, 2, [pull])
    assert pull.requested_reviewers == ["reviewer"]
    assert "Attempt 2" in pull.body

    pull.approve()

    assert r.files()["src/a"] == "one\ntwo\n"


def test_an_approval_lands_nothing_while_a_change_is_asked_for_nor_the_changed_work(repo, stage):
    r = repo(FILES, scripted())
    issue = node(r, "echo one >src/a")
    pull = issue.pull
    pull.comment(f"/foureyes modify DO: {answer('blocked')}")

    pull.approve()

    assert r.merged == []

    pull.comment("/foureyes modify DO: echo two >src/a")

    assert (work(issue), r.merged) == ({"a": "two"}, [])
    assert pull.requested_reviewers == ["reviewer"]


def test_buttons_give_the_commands_that_fit(repo, stage):
    r = repo(FILES, scripted())
    issue = node(r, "echo one >src/a")
    pull = issue.pull
    assert buttons(pull) == ["ci"]

    assert "[skip ci]" in r.log(pull.branch)[0]
    pull.press(READY, "ci")
    assert "[skip ci]" not in r.log(pull.branch)[0]

    with r.unsettled():
        pull.comment(f"/foureyes modify DO: test -e src/b && echo two >src/a || {HANG}")
        at_work(stage, issue)
        until(lambda: buttons(pull) == ["abort"])
        pull.press(READY, "abort")

    assert status(issue).startswith("**Aborted.** It was aborted by `developer`.")
    assert runs(stage, issue)[-1].state == "cancelled"
    assert buttons(pull) == ["retry"]

    r.commit({"src/b": "now there"})
    pull.press(READY, "retry")

    assert work(issue) == {"a": "two", "b": "now there"}
    assert pull.changed_files == ["src/a"]


def test_a_persons_push_is_judged_and_kept_whatever_builders_add(repo, stage):
    r = repo(FILES, scripted(verifier=True))
    judge = f"grep -q '^+sloppy' /task/change.diff && {answer('reject')} || {answer('approve')}"
    issue = node(r, "echo one >src/a", judge=judge)
    pull = issue.pull

    pull.push({"src/mine": "sloppy"})

    assert pull.check("foureyes/verifier").title == "Rejected"
    assert attempts(stage, issue) == ["accepted"]

    pull.comment("/foureyes modify DO: echo two >src/a")

    assert work(issue) == {"a": "two", "mine": "sloppy"}
    assert pull.check("foureyes/verifier").title == "Rejected"

    issue.edit(body=body("echo three >src/a"))
    stage.github.pass_time(5)
    issue.unlabel(BUILD).label(BUILD)

    assert work(issue) == {"a": "three", "mine": "sloppy"}


def test_a_conflict_with_the_trunk_goes_to_the_builder_and_needs_a_new_approval(repo, stage):
    r = repo(FILES, scripted())
    issue = node(r, "echo one >src/a; echo b >src/b", mend="echo one >>src/a")

    r.commit({"src/a": "theirs\n"})
    issue.pull.approve()

    assert r.merged == []
    assert "+one" in prompts(stage, issue)[1]
    assert work(issue) == {"a": "theirs\none", "b": "b"}


def test_a_reviewer_whose_request_escalated_can_approve_a_persons_fix(repo, stage):
    r = repo(FILES, scripted(attempts=1, tests={"unit": "test -s src/a"}))
    issue = node(r, "echo one >src/a")
    pull = issue.pull
    pull.request_changes("DO: true")
    assert f"#{issue.number} is escalated" in pull.app_comments[-1]

    pull.push({"src/a": "mended"}, by="maintainer")
    assert pull.check("foureyes/unit-tests").conclusion == "success"
    pull.approve(by="reviewer2")
    assert r.merged == []
    pull.approve()

    assert r.merged == [pull] and r.files()["src/a"] == "mended"


def test_retry_says_so_while_the_issue_is_closed(repo):
    issue = node(repo(FILES, scripted()), "echo one >src/a")
    pull = issue.pull
    issue.close()

    pull.comment("/foureyes retry")

    assert "Its issue is closed" in pull.app_comments[-1]
