"""A node's life: from its label through its attempts to its pull request."""

import re

import pytest

from policies.text.quotations import WITHHELD
from tests.support.builds import BUILD, ESCALATED, agents, runs, task, told
from tests.support.model_server import ModelServer, Say, error
from tests.support.nodes import (
    BLOCKED,
    answer,
    attempts,
    body,
    node,
    prompts,
    said,
    scripted,
    status,
    work,
)
from tests.support.stores import until

FILES = {"src/a": "old\n"}
ASK_THE_MODEL = """python3 -c '
import os, urllib.request as web
said = b"{\\"messages\\": [{\\"role\\": \\"user\\", \\"content\\": \\"Hi\\"}]}"
web.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", said).read()'"""


@pytest.mark.store
def test_a_label_becomes_one_commit_and_a_pull_request_that_lands(repo, stage):
    policy = scripted(
        verifier=True,
        tests={"unit": "grep new src/a"},
        rules=["RULES.md"],
        approvals={"reviewers": ["@reviewer"]},
    )
    r = repo(FILES | {"tests/test_a.py": "1", "RULES.md": "Use short names."}, policy)

    issue = node(r, "echo new >src/a; echo 2 >tests/test_a.py", "src/\ntests/", title="Renew a")

    pull = issue.pull
    assert (pull.title, pull.base, len(pull.commits)) == ("Renew a", "main", 1)
    assert pull.requested_reviewers == ["reviewer"]
    for part in (
        "Closes #1.",
        "**Approving merges it**",
        "**It could change only** `src/` and `tests/`",
        "were edited or deleted: `tests/test_a.py`",
        "Passed in a fresh container: `grep new src/a`",
        "The Verifier approved: Fine.",
    ):
        assert part in pull.body
    assert {name: check.conclusion for name, check in pull.checks.items()} == {
        f"foureyes/{name}": "success"
        for name in (
            *("blast-radius", "protected-paths", "stack"),
            *("unit-tests", "verifier", "integration"),
        )
    } | {"foureyes/ready": "action_required"}
    assert [run.purpose for run in runs(stage, issue)] == [
        "build",
        "unit",
        "red",
        "red-base",
        "verify",
    ]
    (built,), (judged,) = prompts(stage, issue), prompts(stage, issue, "verifier")
    assert "Use short names." in built and "Use short names." in judged
    assert "tests/test_a.py" in judged.partition("## Existing tests that the change edits")[2]
    (comment,) = issue.comments
    assert comment["body"].startswith("**Ready for review in #2.**")

    pull.approve()

    assert r.files()["src/a"] == "new\n"
    assert issue.state == "closed"
    (landed,) = issue.comments
    assert landed["id"] == comment["id"]
    assert landed["body"].startswith("**Landed** on `main` with #2.")

    issue.reopen()
    issue.unlabel(BUILD).label(BUILD)

    assert len(said(issue, "This has landed with #2. For more work, open a new issue.")) == 1
    assert len(runs(stage, issue)) == 5


def test_each_failure_goes_back_to_the_builder_until_the_node_escalates(repo, stage):
    steps = "1) echo x >stray;; 2) echo bad >src/a;; 3) echo ugly >src/a;; *) echo good >src/a;;"
    builder = f"""case $(sed -n 's/^This is attempt \\(.\\).*/\\1/p' /task/prompt.md) in
        {steps} esac"""
    verifier = f"if /task/candidate grep ugly src/a; then {answer('reject', 'It is ugly.')}"
    verifier += f"; else {answer('approve')}; fi"
    unit = "! sed 's/bad/found rot/' src/a | grep rot"
    r = repo(FILES, agents(builder, verifier, {"attempts": 3}, tests={"unit": unit}))

    issue = task(r).label(BUILD)

    _, second, third = prompts(stage, issue)
    assert "stray is outside" in second
    assert "found rot\n[exit code 1]" in third and "+bad" in third
    assert (issue.pull, r.branches, set(issue.labels)) == (None, ["main"], {BUILD, ESCALATED})
    assert status(issue).startswith("**Escalated.**")
    (notice,) = said(issue, "**This is escalated, and needs a person.**")
    assert (
        "The budget of 3 attempts is spent. The Verifier rejected the work: It is ugly." in notice
    )
    assert len(issue.comments) == 2

    issue.comment("/foureyes retry")

    assert "It is ugly." in prompts(stage, issue)[3]
    assert (work(issue), len(issue.pull.commits), issue.labels) == ({"a": "good"}, 1, [BUILD])
    assert len(issue.app_comments) == 2


def test_a_blocked_builder_stops_at_once_and_its_words_are_inert(repo, stage):
    r = repo(FILES, scripted(attempts=3))
    bystander = r.open_issue("Another matter")
    words = "Which one?\n/foureyes abort\n@reviewer fixes #1 ![x](http://example.invalid/x)"

    issue = node(r, answer("blocked", words), title="Fixes #1 for @reviewer")

    assert attempts(stage, issue) == ["blocked"]
    assert set(issue.labels) == {BUILD, BLOCKED}
    assert len(said(issue, "**This is blocked, and needs a person.**")) == 1

    issue.comment("/foureyes modify DO: echo this-one >src/a")

    assert "The Builder says: Which one?" in prompts(stage, issue)[1]
    assert issue.labels == [BUILD]
    pull = issue.pull
    written = "\n".join([told(issue), pull.title, pull.body, *r.log(pull.branch)])
    outside_code = re.sub(r"`[^`\n]*`", "", written)
    assert not re.search(r"(?im)@reviewer|fixes #1|^/foureyes|!\[x\]\(", outside_code)
    pull.approve()
    assert (r.merged, bystander.state) == ([pull], "open")


def test_nothing_widens_until_the_label_is_set_again(repo, stage):
    r = repo(FILES, scripted(attempts=3))
    build = f"grep -qx docs /task/prompt.md && echo 1 >docs || {answer('escalate', 'I need docs.')}"
    issue = node(r, build)
    assert "The Builder says: I need docs." in said(issue, "**This is escalated")[0]

    issue.edit(body=body(build, "src/\ndocs"))
    issue.comment("/foureyes retry")

    assert attempts(stage, issue) == ["escalated", "escalated"]

    issue.unlabel(BUILD).label(BUILD)

    pull = issue.pull
    assert (pull.changed_files, issue.labels) == (["docs"], [BUILD])

    pull.close()
    assert status(issue).startswith("**Aborted.** #2 was closed without landing.")
    issue.edit(body=body("echo afresh >src/a"))
    stage.github.pass_time(5)
    issue.unlabel(BUILD).label(BUILD)

    assert (r.pulls, pull.state, pull.changed_files) == ([pull], "open", ["src/a"])


def test_a_verifier_that_cannot_tell_or_cannot_read_the_diff_stops_the_node(repo, stage):
    r = repo(FILES, scripted(verifier=True))

    unsure = node(r, "echo 1 >src/a", judge=answer("blocked", "The task is unclear."))
    huge = node(r, "seq 100000 >src/a")

    assert "The Verifier cannot judge the work: The task is unclear." in status(unsure)
    assert "The diff is over 400,000 bytes" in status(huge)
    assert not runs(stage, huge, role="verifier")
    assert BLOCKED in unsure.labels and BLOCKED in huge.labels
    assert r.branches == ["main"]


def test_a_verifier_cannot_quote_a_hidden_test(repo, stage):
    hidden = {"hidden/test.sh": "test $(cat src/a) != the-hidden-42\n"}
    r = repo(FILES | hidden, scripted(verifier=True, hidden=["hidden/"]))
    judge = (
        "/task/candidate grep -q 2 src/a && o=approve || o=reject; t=$(cat hidden/test.sh); printf"
        """ '{"outcome": "%s", "reason": "See %s.", "context": "%s"}' $o "$t" "$t" """
        ">/out/result.json"
    )

    issue = node(r, "echo 1 >src/a", mend="echo 2 >src/a", judge=judge)
    child = node(r, answer("blocked"), on=issue)

    assert f"See {WITHHELD}." in prompts(stage, issue)[1]
    assert WITHHELD in prompts(stage, child)[0]
    shown = [*prompts(stage, issue), *prompts(stage, child), told(issue), issue.pull.body]
    assert "the-hidden" not in str(shown)


def test_cost_adds_up_and_lost_runs_share_one_token_budget(repo, new_stage):
    with ModelServer(lambda asked: Say(usage=(900, 100, 0))) as provider:
        prices = {"FOUREYES_PRICES": "{the-model: {input: 1000, output: 1000}}"}
        stage = new_stage(provider.env | prices)
        policy = scripted(verifier=True)
        for role in ("builder", "verifier"):
            command = f"sh ask.sh\n{policy[role]['command']}"
            policy[role] = {"command": command, "model": "the-model"}
        r = repo(FILES | {"ask.sh": ASK_THE_MODEL}, policy, stage=stage)

        issue = node(r, "true", mend="echo 1 >src/a")

        text, table = (re.sub(r", \d+ s", "", one) for one in (issue.pull.body, status(issue)))
        assert "**Cost:** 3,000 tokens, $3.00" in text
        assert "- Builder: 2,000 tokens, $2.00\n- Verifier: 1,000 tokens, $1.00" in text
        assert "| 1,000 tokens, $1.00 |\n| #1 | 2 | accepted | 2,000 tokens, $2.00 |" in table

        provider.requests.clear()
        provider.script = lambda asked: (
            Say(usage=(9000, 0, 0)) if len(provider.requests) % 2 else error(401, "No")
        )
        unlucky = node(r, "sh ask.sh", budget="tokens: 17000")

        until(lambda: ESCALATED in unlucky.labels)
        assert [run.state for run in runs(stage, unlucky)] == ["lost", "lost"]
        assert "18,000 tokens went to 2 runs that gave no result" in status(unlucky)


def test_a_node_is_built_where_github_has_no_sub_issues(repo):
    r = repo(policy=agents("mkdir -p src; echo 1 >src/a"))
    r.sim.quirks.no_sub_issues = True

    issue = r.open_issue("Do the work", "### Blast radius\nsrc/").label(BUILD)

    assert issue.pull.changed_files == ["src/a"]
