"""In Chromium, against `foureyes serve`, from a label to a landing, with real containers."""

import json
import threading
from pathlib import Path

from tests.support import dashboard_agent
from tests.support.model_server import ModelServer, Run, Say

VERDICT = json.dumps({"outcome": "approve", "reason": "It is <b>two</b>."})
POLICY = {
    "version": 1,
    "image": "foureyes-demo",
    "builder": {"command": "python3 agent.py", "model": "small"},
    "verifier": {"command": f"echo '{VERDICT}' > /out/result.json"},
    "tests": {"unit": "cat src/n.txt && ! grep -qx one src/n.txt"},
    "required_checks": [],
}


class Model:
    """Gets it wrong once. The second time, it waits to be let go before it finishes."""

    def __init__(self):
        self.words = iter(["one", "two"])
        self.word = None
        self.may_finish = threading.Event()

    def __call__(self, asked):
        if not asked.results:
            self.word = next(self.words)
            return Run(
                f"echo {self.word} > src/n.txt; printf '\\033[32mwrote <i>%s</i>' {self.word}"
            )
        if self.word == "two":
            self.may_finish.wait(120)
        return Say("Finished.")


def test_a_node_is_watched_from_its_label_to_its_landing(new_stage, repo, browser, request):
    model = Model()
    with ModelServer(model) as server:
        stage = new_stage(env=server.env)
        request.addfinalizer(model.may_finish.set)
        files = {"agent.py": Path(dashboard_agent.__file__).read_text(), "src/n.txt": "none\n"}
        r = repo(files, POLICY, stage=stage)
        issue = r.open_issue("Count to <two>", "Say two.\n\n### Blast radius\nsrc/")
        browser.sign_in(stage.app.url, "reviewer")
        browser.press(r.full_name)

        with r.unsettled():
            issue.label("foureyes:build")
            browser.until(lambda: "Count to <two>" in browser.text("#stacks"))
            browser.press(f"#{issue.number} Count to <two>")
            browser.until(lambda: "\nwrote <i>two</i>" in browser.text(".timeline .terminal"))
            assert browser.texts(".timeline header .badge") == ["Building", "Failed"]
            model.may_finish.set()

    details = issue.pull.check("foureyes/stack").details_url
    browser.get(details)
    assert browser.texts(".timeline header .badge") == ["Accepted", "Failed"]
    assert "The agent says: It is <b>two</b>." in browser.text(".timeline")
    assert "It needs 1 more approval.\n\nWho can clear it: anyone" in browser.text("#standing")
    assert "2 of 3" in browser.text("#spend")
    assert "480 tokens" in browser.text("#spend")

    browser.press("Builder")
    assert browser.texts(".step b") == [
        *("User prompt", "Model", "Calls bash", "Result", "Model"),
    ]
    assert browser.text(".tool_result pre") == "wrote <i>two</i>"

    browser.get(f"{stage.app.url}/r/{r.full_name}/{issue.pull.number}/diff")
    assert browser.texts(".added td:last-child") == ["two"]
    browser.press("Attempt 1 failed")
    assert browser.texts(".added td:last-child") == ["one"]

    browser.get(details)
    issue.pull.approve(by="reviewer")
    browser.until(lambda: "exactly the tree that was tested" in browser.text("#standing"))
    assert "reviewer, at" in browser.text("#facts")

    browser.press("Journal")
    assert "Run ended" in browser.texts(".entries .change")


def test_peoples_stacks_are_drawn_with_what_holds_them_back(stage, repo, browser):
    r = repo({"a.py": "1"}, {"version": 1, "required_checks": ["lint"]})
    lower = r.open_pull({"a.py": "2"}, title="Lower")
    upper = r.open_pull({"b.py": "1"}, on=lower, title="Upper", body="### Blast radius\nc.py")
    lower.approve()
    lower.label("foureyes:merge")

    browser.sign_in(f"{stage.app.url}/r/{r.full_name}", "developer")

    assert browser.texts("#line .change") == [f"#{lower.number} Lower"]
    assert browser.texts("#line .blockers code") == ["lint"]
    assert browser.texts("#stacks .badge") == ["In line", "Failing"]
    assert len(browser.all("#stacks li:nth-child(2) > .last")) == 1

    browser.press(f"#{upper.number} Upper")
    assert "b.py" in browser.texts("#standing code")
