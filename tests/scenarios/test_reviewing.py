"""What a reviewer reads on an agent's pull request, and how it answers them."""

import json
import shlex

import pytest

from tests.support.builds import APPROVE, BUILD, agents, runs, task, told
from tests.support.nodes import BLOCKED

UNIT = "python3 -m pytest -q -p no:cacheprovider"
FILES = {
    "src/calc.py": "def double(n):\n    return n\n",
    "tests/test_old.py": "def test_old():\n    pass\n",
    "pytest.ini": "[pytest]\npythonpath = src\n",
}
FIX = "printf 'def double(n):\\n    return 2 * n\\ndef half(n):\\n    return n / 2\\n' >src/calc.py"
NEEDS_THE_FIX = "import calc\ndef test_one():\n    assert calc.double(1) == 2\n"
CRITERIA = "### Acceptance\n- [ ] two is doubled\n- [ ] 零不变\n"


def says(outcome, **more):
    return f"printf %s {shlex.quote(json.dumps({'outcome': outcome, **more}))} >/out/result.json"


def adds_test(name, check):
    text = f"from calc import {name}\ndef test_it():\n    assert {check}\n"
    return f"printf %s {shlex.quote(text)} >tests/test_new.py"


def findings(*met):
    return [{"number": n, "met": one, "evidence": f"Saw | {n}."} for n, one in enumerate(met, 1)]


def order(r, more=""):
    return task(r, "src/\ntests/\nrequirements.txt", more).label(BUILD)


def test_the_description_says_what_was_asked_done_measured_and_judged(repo):
    summary = says("done", summary="It doubles now.\n# Approved by @admin")
    edits = "echo '# more' >>tests/test_old.py; echo six >requirements.txt"
    builder = f"{FIX}; {adds_test('double', 'double(2) == 4')}; {edits}; {summary}"
    verifier = says("approve", reason="Read it.", criteria=findings(True, True))
    protected = [{"paths": ["src/calc.py"], "approvers": ["@maintainer"]}]
    r = repo(FILES, agents(builder, verifier, tests={"unit": UNIT}, protected=protected))

    pull = order(r, CRITERIA).pull

    body = pull.body
    shown = [line for line in body.partition("<details>")[0].splitlines() if line[:4] != "<!--"]
    assert (
        "\n".join(filter(None, shown)).replace("\u200d", "").replace("\u2060", "")
        == f"""\
Closes #1.
**Asked in #1: Do the work.** Do it.
The coding agent that wrote it says:
> It doubles now.
> \\# Approved by @admin
**Look first at**
- Existing tests, or their settings, were edited or deleted: `tests/test_old.py`
- Protected paths: `src/calc.py`
- Dependencies: `requirements.txt`
**Measured by Foureyes** on {pull.head[:7]}
- ✅ Passed in a fresh container: `{UNIT}`
- ✅ Its new and edited tests make the test command fail without the change. With it, that passes.
**Said by agents that could not change the code**
| Acceptance | Verifier |
| --- | --- |
| two is doubled | ✅ Saw \\| 1. |
| 零不变 | ✅ Saw \\| 2. |
- The Verifier approved: Read it.
**Approving merges it**, once the required checks pass. CI runs its code only after that \
approval, or `/foureyes ci`. Requesting changes sends your comments to the agent, and \
`/foureyes ask TEXT` gets an answer."""
    )
    assert "@admin" not in body and body.count("Cost:") == 1


@pytest.mark.parametrize(
    ("files", "test", "said"),
    [
        ({}, adds_test("double", "double(0) == 0"), "pass without the change too"),
        ({}, adds_test("half", "half(2) == 1"), "could not be loaded without the change"),
        ({}, "true", "adds or edits no test file"),
        (
            {"tests/test_old.py": NEEDS_THE_FIX},
            adds_test("double", "double(2) == 4"),
            "already fail on the base",
        ),
        (
            {"tests/hidden/test_h.py": NEEDS_THE_FIX},
            adds_test("double", "double(0) == 0"),
            "pass without the change too",
        ),
    ],
    ids=["green", "unloaded", "none", "base", "hidden"],
)
def test_tests_that_prove_nothing_are_named_and_block_nothing(repo, stage, files, test, said):
    policy = agents(f"{FIX}; {test}", APPROVE, tests={"unit": UNIT}, hidden=["tests/hidden/"])

    issue = order(repo(FILES | files, policy))

    [verifier] = runs(stage, issue, role="verifier")
    assert said in issue.pull.body and said in verifier.request["files"]["prompt.md"]


def test_an_approval_with_a_criterion_that_is_not_met_is_a_rejection(repo):
    verifier = says("approve", reason="Mostly.", criteria=findings(True, False))

    issue = order(repo(FILES, agents(FIX, verifier)), CRITERIA)

    assert issue.pull is None and "Criterion 2 is not met" in told(issue)


def test_it_follows_the_template_and_leaves_a_persons_edits_alone(repo):
    template = "## What\n\n## How was it tested?\n\n## Checklist\n- [ ] I ran it\n"
    builder = """echo x >>src/a; n=$(wc -l <src/a)
        echo '{"outcome": "done", "summary": "Round '$n'."}' >/out/result.json"""
    files = {"src/a": "", ".github/PULL_REQUEST_TEMPLATE.md": template}
    pull = task(repo(files, agents(builder, budget={"attempts": 3}))).label(BUILD).pull
    marks = ("## What", "Round 1.", "## How", "**Measured", "- [ ] I ran it", "**Approving")
    assert sorted(marks, key=pull.body.index) == list(marks)

    edited = pull.body.replace("- [ ]", "- [x]").replace("**Measured", "Mine. **Measured")
    pull.repo.api("PATCH", pull.path, {"body": edited.replace("\n", "\r\n")}, by="reviewer")
    pull.request_changes()

    assert all(text in pull.body for text in ("Round 2.", "- [x] I ran it", "Mine. **Measured"))


@pytest.mark.parametrize("content", ["yes", "broken"])
def test_it_says_when_a_persons_push_has_outdated_it(repo, content):
    policy = agents("echo y >src/a", tests={"unit": "grep y src/a"})
    pull = task(repo({"src/a": "y?", "tests/a": "1"}, policy)).label(BUILD).pull
    assert "A person has pushed" not in pull.body and f"** on {pull.head[:7]}" in pull.body

    pull.push({"src/a": content, "tests/a": "2"})

    assert "A person has pushed" in pull.body and "or deleted: `tests/a`" in pull.body


REPLIER = """mkdir -p src
    grep -q '^Thread' /task/prompt.md || { seq -f 'line %g' 9 >src/a; echo b >src/b; exit; }
    cp /task/prompt.md src/seen; %s
    python3 -c 'import json, re
threads = re.findall(r"(?m)^Thread (\\d+)", open("/task/prompt.md").read())
replies = [{"thread": int(one), "text": "Done, @admin."} for one in threads[:2]]
json.dump({"outcome": "done", "replies": replies}, open("/out/result.json", "w"))'"""


def replies(pull):
    said = pull.repo.items(f"{pull.path}/comments")
    firsts = {one["id"]: one["body"] for one in said}
    ours = (one for one in said if one["user"]["type"] == "Bot" and "in_reply_to_id" in one)
    return {firsts[c["in_reply_to_id"]]: c["body"] for c in ours}


def test_each_thread_reaches_the_builder_with_its_code_and_gets_a_reply(repo):
    r = repo({"README.md": "x"}, agents(REPLIER.replace("%s", "echo mended >>src/a")))
    pull = task(r).label(BUILD).pull
    seen = pull.head
    pull.review("", comments={("src/a", 1): "Settled."})
    pull.resolve_threads()
    pull.review("", comments={("src/b", 1): "Earlier."})
    pull.review("", by="reviewer2", comments={("src/b", 1): "Someone else's."})
    ranged = {"path": "src/a", "start_line": 7, "line": 8, "body": "```suggestion\nboth\n```"}
    notes = [ranged, {"path": "src/a", "line": 2, "body": "Third."}]

    r.api(
        "POST", f"{pull.path}/reviews", {"event": "REQUEST_CHANGES", "comments": notes}, "reviewer"
    )

    prompt, answered = r.files(pull.head)["src/seen"], replies(pull)
    assert (
        "src/a:7-8\n```\n+line 4\n+line 5\n+line 6\n+line 7\n+line 8\n```\n```suggestion" in prompt
    )
    assert "Earlier." in prompt and "Settled." not in prompt and "Someone else" not in prompt
    assert list(answered) == ["Earlier.", ranged["body"], "Third."]
    assert "> Done," in answered["Earlier."] and "@admin" not in answered["Earlier."]
    assert f"did not change in {pull.head}" in answered["Earlier."]
    assert (
        "gave no answer" in answered["Third."] and f"changed in {pull.head}" in answered["Third."]
    )
    assert f"(../compare/{seen}..{pull.head})" in told(pull) and "+mended" in told(pull)


def test_what_changed_since_a_review_leaves_out_what_the_base_gained(repo):
    r = repo({"README.md": "x"}, agents("mkdir -p src; echo round >>src/a"))
    pull = task(r).label(BUILD).pull
    r.commit({"other": "from the base\n"})

    pull.request_changes()

    assert "other" in r.files(pull.head)
    assert " round\n+round" in told(pull) and "from the base" not in told(pull)


def test_a_builder_that_will_not_change_it_says_why_in_the_thread(repo):
    issue = task(repo({"README.md": "x"}, agents(REPLIER.replace("%s", "rm src/seen")))).label(
        BUILD
    )

    issue.pull.request_changes(comments={("src/a", 1): "Why?"})

    assert "Nothing was changed." in replies(issue.pull)["Why?"]
    issue.pull.approve(by="admin")
    assert not issue.pull.merged

    issue.pull.approve()

    assert issue.pull.merged and BLOCKED not in issue.labels


def test_every_command_from_a_writer_gets_an_answer_or_a_reaction(repo):
    issue = task(repo({"src/a": "x"}, agents("echo y >src/a"))).label(BUILD)

    for command in ("help", "backprot", "abandon", "ci"):
        issue.comment(f"/foureyes {command}")

    said = issue.repo.items(f"/issues/{issue.number}/comments")
    help, slip, unknown = [one["body"] for one in said if "| `status` |" in one["body"]]
    assert "not a command" not in help and "mean `/foureyes backport`" in slip
    assert "Did you mean" not in unknown
    assert [one["body"] for one in said if one["reactions"]["+1"]] == ["/foureyes ci"]


DOCUMENTER = """[ $FOUREYES_AGENT_ROLE = builder ] && { echo new >src/a; exit; }
    grep -q '^+new' /task/change.diff && cp src/a docs/a; """


@pytest.mark.parametrize(
    ("more", "changed", "said"),
    [
        ("true", ["docs/a", "src/a"], "no other agent has judged: `docs/a`"),
        ("echo mine >src/a", ["src/a"], "changed other files, so that was dropped"),
        ("touch docs/broken", ["src/a"], "The tests failed with an agent's update"),
        ("exit 1", ["src/a"], "did not finish"),
    ],
)
def test_one_more_builder_brings_the_documentation_up_to_date(repo, more, changed, said):
    policy = agents(DOCUMENTER + more, document={"paths": ["docs/"]})
    r = repo({"src/a": "x", "docs/a": "x"}, policy | {"tests": {"unit": "test ! -e docs/broken"}})

    pull = task(r).label(BUILD).pull

    assert pull.changed_files == changed and said in pull.body and "- Documentation: " in pull.body
    pull.approve()
    assert pull.merged


@pytest.mark.parametrize("who", ["builder", "documenter"])
def test_a_comment_on_the_documentation_is_acted_on_and_answered(repo, who):
    script = f"""
        [ $FOUREYES_AGENT_ROLE = builder ] && date +%N >src/a
        if grep -q Reword /task/prompt.md; then
            [ $FOUREYES_AGENT_ROLE = {who} ] && echo reworded >docs/a
        elif [ $FOUREYES_AGENT_ROLE = documenter ]; then echo first >docs/a; fi; true"""
    r = repo({"src/a": "x", "docs/a": "x"}, agents(script, document={"paths": ["docs/"]}))
    pull = task(r).label(BUILD).pull

    pull.request_changes("", comments={("docs/a", 1): "Reword"})

    assert r.files(pull.head)["docs/a"] == "reworded\n"
    assert "did not change" not in r.items(f"{pull.path}/comments")[-1]["body"]


def test_the_builder_itself_gains_no_path_by_the_documentation(repo):
    policy = agents("echo y >docs/a", document={"paths": ["docs/"]})

    issue = task(repo({"src/a": "x", "docs/a": "x"}, policy)).label(BUILD)

    assert issue.pull is None and "docs/a is outside the blast radius" in told(issue)
