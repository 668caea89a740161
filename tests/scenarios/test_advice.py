"""`/foureyes ask` and `/foureyes review`."""

from tests.support.builds import APPROVE, BUILD, agents, containers, runs, task, told
from tests.support.nodes import HANG
from tests.support.stores import until

ADVISER = f"""
    [ $FOUREYES_AGENT_ROLE = verifier ] && {{ {APPROVE}; exit; }}
    grep -q silence /task/prompt.md && exit
    seen=$(/task/candidate sh -c 'cat src/a hidden/t 2>&-; (: >src/b) 2>&- && echo wrote; true')
    seen="$seen $(cat hidden/t /task/* 2>&- | grep -c 'the answe[r] is') $(ls /sys/class/net)"
    echo '{{"outcome": "approve", "reason": "Saw '$seen'. Ping @admin.", "comments": [
        {{"path": "src/a", "line": 1, "text": "Here."}},
        {{"path": "src/a", "line": 50, "text": "Far."}}]}}' >/out/result.json"""
FILES = {"src/a": "old", "hidden/t": "the answer is 42"}
POLICY = agents("printf built >src/a", ADVISER, hidden=["hidden/"])


def test_a_review_is_advice_on_the_lines_of_one_head(repo, stage):
    r = repo(FILES, POLICY)
    pull = r.open_pull({"src/a": "first", "hidden/t": "the answer is 43"})
    r.set_role("reviewer2", "read")
    pull.comment("/foureyes review", by="reviewer2")
    assert runs(stage, pull) == []

    asked_on = pull.head
    pull.comment("/foureyes review")
    pull.push({"src/a": "second"})
    pull.label("foureyes:merge")

    [review], [note] = pull.reviews, r.items(f"{pull.path}/comments")
    assert (review["state"], review["commit_id"]) == ("COMMENTED", asked_on)
    assert "Saw first 0 lo." in review["body"] and "`src/a:50`: Far." in review["body"]
    assert "@admin" not in review["body"]
    assert (note["path"], note["line"], "> Here." in note["body"]) == ("src/a", 1, True)
    assert len(runs(stage, pull)) == 1 and not pull.merged


def test_a_question_is_answered_and_changes_nothing(repo, stage):
    issue = task(repo(FILES, POLICY)).label(BUILD)
    pull = issue.pull
    before = (pull.head, issue.labels, pull.check("foureyes/ready").title)

    pull.comment("/foureyes ask what is\nin the file?")
    pull.comment("/foureyes ask")
    pull.comment("/foureyes ask for silence")

    assert (pull.head, issue.labels, pull.check("foureyes/ready").title) == before
    assert "> Saw built 0 lo." in told(pull) and pull.reviews == []
    assert "Write the question" in told(pull) and "There is no answer." in told(pull)
    assert (
        "what is\nin the file?"
        in runs(stage, issue, role="answerer")[0].request["files"]["prompt.md"]
    )
    assert "- Answers: " in pull.body


def test_a_question_that_the_merge_overtakes_is_told_so(repo, stage):
    r = repo(FILES, agents("true", HANG))
    pull = r.open_pull({"src/a": "new"})
    pull.comment("/foureyes ask")
    pull.approve()
    with r.unsettled():
        pull.comment("/foureyes ask why?", by="reviewer")
        until(lambda: containers(stage))
        pull.label("foureyes:merge")
    pull.comment("/foureyes review")

    assert pull.merged and containers(stage) == []
    [late] = [said for said in pull.app_comments if "no answer will come" in said]
    assert late.startswith("@reviewer, this landed before")


def test_a_question_on_a_line_is_answered_and_an_order_in_a_review_is_not_followed(repo, stage):
    issue = task(repo(FILES, POLICY)).label(BUILD)
    pull = issue.pull

    pull.review("/foureyes ask may I?", by="outsider")
    pull.review("/foureyes abort", comments={("src/a", 1): "/foureyes ask why this?"})

    [run] = runs(stage, issue, role="answerer")
    assert "On src/a:1: why this?" in run.request["files"]["prompt.md"]
    assert "> Saw built 0 lo." in told(pull) and "in a comment of its own" in told(pull)
    assert pull.state == "open" and "aborted" not in told(issue)
