"""A real agent program in every role, on a real project, from a vague issue to its landing."""

import json
import re
import shlex
import tarfile

import pytest

from tests.scenarios.test_reviewing import replies
from tests.support.agent_images import agent_image, source_distribution
from tests.support.builds import BUILD, runs, told
from tests.support.containers import staging
from tests.support.model_server import Call, ModelServer, commands

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

MODULE, TESTS = "src/itsdangerous/encoding.py", "tests/test_itsdangerous/test_encoding.py"
UNIT = f"python3 -m pytest -q {TESTS}"
TRY = "PYTHONPATH=src python3 -c 'import itsdangerous as i; print(i.base64_decode(\"YWJjZA\\n\"))'"
CRITERIA = ["A token with a line break after it decodes", "A broken token still raises BadData"]
PLAN = {
    "outcome": "planned",
    "problem": "base64_decode counts a trailing line break when it works out the padding.",
    "evidence": [{"path": MODULE, "observation": "It pads by len(string) % 4."}],
    "write_targets": [MODULE, TESTS],
    "oracle": {"command": UNIT, "exit_code_today": 0},
    "criteria": CRITERIA,
}
NEW_TEST = '\n\ndef test_line_break():\n    assert base64_decode("YWJjZA\\n\\n") == b"abcd"\n'
SUMMARY = "base64_decode now strips white space from both ends before it works out the padding."


def answers(report):
    return f"printf %s {shlex.quote(json.dumps(report))} >/out/result.json"


def approves(reason, *evidence):
    found = [{"number": n, "met": True, "evidence": one} for n, one in enumerate(evidence, 1)]
    return Call("answer", {"outcome": "approve", "reason": reason, "criteria": found})


def turns(text):
    if "You are the Verifier, planning" in text:
        return [answers(PLAN)]
    if threads := "You are the Builder" in text and re.findall(r"Thread (\d+)", text):
        said = [{"thread": int(one), "text": f"Answer {n}."} for n, one in enumerate(threads)]
        edit = f"sed -i 's/.strip()$/.strip()  # as pasted from an e-mail/' {MODULE}"
        return [edit, answers({"outcome": "done", "replies": said})]
    if "You are the Builder" in text:
        edit = f"sed -i '/errors=\"ignore\")$/s/$/.strip()/' {MODULE}"
        test = f"printf %s {shlex.quote(NEW_TEST)} >>{TESTS}"
        return [edit, test, answers({"outcome": "done", "summary": SUMMARY})]
    if "You are the Tester" in text:
        return [
            TRY,
            approves("Tried both from Python.", "It printed `b'abcd'`", "It raised BadData"),
        ]
    if "The real system" in text:
        return [
            Call("probe", {"command": "echo GET / | socat -t5 - TCP:staging:8000"}),
            approves("Fine."),
        ]
    if "You are the Verifier" in text:
        reason = "The change is one call, and no caller relies on white space."
        return [f"cat {MODULE}", approves(reason, "test_line_break", "test_base64_bad")]
    if "documentation up to date" in text:
        return [
            "grep -q white docs/encoding.rst || echo 'It strips white space.' >>docs/encoding.rst"
        ]
    comments = [{"path": MODULE, "line": 32, "text": "This also strips the start."}]
    return [Call("answer", {"outcome": "answered", "reason": "It is safe.", "comments": comments})]


def project():
    with tarfile.open(source_distribution("itsdangerous", "2.2.0")) as tar:
        files = (one for one in tar if one.isfile())
        return {one.name.partition("/")[2]: tar.extractfile(one).read() for one in files}


def test_from_a_vague_issue_through_a_plan_and_a_review_to_the_landing(repo, new_stage):
    agent = {"agent": "codex", "model": "gpt-5.5"}
    policy = {
        "image": agent_image("codex"),
        "setup": "site=$(python3 -m site --user-site); mkdir -p $site; echo /repo/src >$site/a.pth",
        "builder": agent,
        "verifier": {"network": "live"},
        "tester": agent,
        "document": {"paths": ["docs/"]},
        "tests": {"unit": UNIT},
        "required_checks": [],
    }
    with (
        ModelServer(lambda asked: commands(*turns(asked.text))(asked)) as server,
        staging() as live,
    ):
        grants = json.dumps({"acme/app": {"networks": {"live": live}}})
        stage = new_stage(server.env | {"FOUREYES_GRANTS": grants})
        r = repo(project(), policy, stage=stage, name="app")
        issue = r.open_issue("Pasted tokens are refused", "They work once I retype them.")
        issue.label(BUILD).comment("/foureyes approve")
        pull = issue.pull
        assert pull, told(issue)
        print(pull.body)

        notes = {(MODULE, 32): "Say why.", (MODULE, 33): "Is this still needed?"}
        pull.request_changes(comments=notes | {(TESTS, 40): "Name it better."})
        pull.comment("/foureyes ask is it safe?")
        pull.comment("/foureyes review")
        pull.approve()

    assert pull.merged and "as pasted" in r.files()[MODULE]
    assert "strips white space" in r.files()["docs/encoding.rst"]
    assert len(replies(pull)) == 3 and "> It is safe." in told(pull)
    for text in (SUMMARY, *CRITERIA, "command fail without the change", "real system"):
        assert text in pull.body
    assert {run.role for run in runs(stage, issue) if run.result["agent"] == "codex"} == {
        *("planner", "builder", "tester", "verifier", "inspector"),
        *("documenter", "answerer", "reviewer"),
    }
