"""The Tester, which tries the running product."""

import base64
import hashlib
import json

import pytest

from sandbox.presets import GATEWAY_PORT
from tests.handlers.run.test_services import GET, WEB
from tests.support.builds import APPROVE, BUILD, agents, journalled, runs, task, told
from tests.support.containers import chromium_image

CRITERION = "### Acceptance\n- Pressing Add shows 1\n"
VERDICT = """echo '{"outcome": "'$outcome'", "reason": "It shows '$seen'.",
    "criteria": [{"number": 1, "met": true, "evidence": "Pressed it."}]}' >/out/result.json"""
PAGE = """<h1>Counter</h1><p>Count: <b id="count">0</b></p>
<button onclick="document.getElementById('%s').innerText++">Add</button>"""


def test_the_product_runs_apart_with_its_services_and_nothing_else(repo, stage):
    look = f"""{GET}; ls /sys/class/net; cat hidden/t; (: >src/a) 2>&- && echo wrote
        echo '{{"outcome": "approve"}}' >/out/result.json && echo forged
        socat /dev/null TCP:127.0.0.1:{GATEWAY_PORT} && echo gateway; echo up"""
    tester = f"""/task/candidate sh -c 'until grep -qs up /tmp/seen; do sleep 0.1; done'
        seen=$(/task/candidate cat /tmp/seen; cat hidden/t 2>&-); outcome=approve; {VERDICT}"""
    policy = agents("echo y >src/a", hidden=["hidden/"], services={"web": WEB})
    policy["tester"] = {"command": tester, "start": "sh look >/tmp/seen 2>&-"}
    r = repo({"look": look, "src/a": "x", "hidden/t": "secret"}, policy)

    body = task(r, more=CRITERION).label(BUILD).pull.body

    assert "The Tester approved: It shows hello lo up." in body
    assert "| Pressing Add shows 1 | ✅ Pressed it. |" in body and "- Tester: " in body


@pytest.mark.parametrize(
    ("tester", "why"),
    [
        (f"outcome=approve; {VERDICT}", "approved without running a command"),
        (f"/task/candidate true; {APPROVE}", "no finding on criterion 1"),
        ("/task/browser open http://localhost/", "has no `chromedriver`"),
    ],
)
def test_a_tester_that_shows_nothing_blocks(repo, tester, why):
    r = repo({"src/a": "x"}, agents("echo y >src/a", tester={"command": tester}))

    issue = task(r, more=CRITERION).label(BUILD)

    assert issue.pull is None and why in told(issue)


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_a_broken_button_goes_back_to_the_builder_though_the_unit_tests_pass(repo, stage):
    builder = (
        "grep -q 'It shows 0' /task/prompt.md && cp good src/index.html || cp bad src/index.html"
    )
    tester = f"""/task/browser open http://localhost:8000/ >/dev/null
        seen=$(/task/browser click Add | sed -n 's/^Count: //p')
        [ "$seen" = 1 ] && outcome=approve || outcome=reject; {VERDICT}"""
    policy = agents(
        builder, budget={"attempts": 2}, tests={"unit": "grep -q button src/index.html"}
    )
    start = "sleep 1; python3 -m http.server -d src 8000"
    policy |= {"image": chromium_image(), "tester": {"command": tester, "start": start}}
    r = repo({"good": PAGE % "count", "bad": PAGE % "cuont", "src/a": "x"}, policy)

    issue = task(r, more=CRITERION).label(BUILD)
    issue.pull.approve()

    failed, passed = runs(stage, issue, role="tester")
    assert [run.result["report"]["reason"] for run in (failed, passed)] == [
        "It shows 0.",
        "It shows 1.",
    ]
    assert "Cannot read properties of null" in str(journalled(stage, failed))
    pictures = [data["png"] for kind, data in journalled(stage, passed) if kind == "screenshot"]
    hashes = [hashlib.sha256(base64.b64decode(one)).hexdigest() for one in pictures]
    envelope = json.loads(r.files("foureyes/audit")[f"pulls/{issue.pull.number}/statement.json"])
    trials = json.loads(base64.b64decode(envelope["payload"]))["predicate"]["trials"]
    assert len(set(hashes)) == 2 and trials[-1]["screenshots"] == hashes
