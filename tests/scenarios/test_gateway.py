"""The gateway's promises, from a signed webhook to a real container and a scripted provider."""

import json
import subprocess

import pytest
from sqlalchemy import select

from ledger import journal
from ledger.work import Attempt, Run
from tests.support.cloud_identities import TOKEN, dummy_identities
from tests.support.harness import running_stage
from tests.support.model_server import KEY, ModelServer, Say, error
from tests.support.stores import until

pytestmark = pytest.mark.usefixtures("watched")

CLIENT = """\
import http.client, json, os
from urllib.parse import urlsplit

def send(path, body, headers={}, method="POST"):
    connection = http.client.HTTPConnection(urlsplit(os.environ["OPENAI_BASE_URL"]).netloc)
    connection.request(method, path, body if isinstance(body, str) else json.dumps(body), headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()

def chat(**more):
    return send("/v1/chat/completions", {"messages": [{"role": "user", "content": "Hi"}], **more})

def keep(*things):
    print(*things)
    with open("src/seen.txt", "a") as seen:
        print(*things, file=seen)
"""


@pytest.fixture(scope="module")
def provider():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def keyed(provider):
    prices = {"FOUREYES_PRICES": "{the-model: {input: 1000, output: 5000, cached_input: 100}}"}
    with running_stage(provider.env | prices | {"FOUREYES_LOG_LEVEL": "debug"}) as stage:
        yield stage


@pytest.fixture
def watched(keyed, provider):
    provider.requests.clear()
    provider.script, provider.key = lambda asked: Say(), KEY
    start = keyed.log_path.stat().st_size
    yield
    assert keyed.errors(start) == []


@pytest.fixture
def task(repo, keyed):
    def open_issue(agent, stage=keyed, model="the-model", **budget):
        policy = {
            "version": 1,
            "image": "foureyes-demo",
            "builder": {"command": "python3 -B agent.py", "model": model},
            "verifier": "none",
            "tests": {"unit": "test -s src/seen.txt"},
            "required_checks": [],
            "budget": {"attempts": 1, **budget},
        }
        r = repo({"agent.py": CLIENT + agent, "src/seen.txt": ""}, policy, stage=stage)
        return r.open_issue("Ask the model", "### Blast radius\nsrc/")

    return open_issue


def seen(issue):
    return issue.repo.files(issue.pull.head)["src/seen.txt"]


def rows(stage, table, issue, **where):
    with stage.store.read() as db:
        return list(db.scalars(select(table).filter_by(repo=issue.repo.id, **where)))


def recorded(stage, issue, *kinds):
    with stage.store.read() as db:
        entries = journal.walk(db, journal.Scope(issue.repo.id), kinds=kinds or None)
        return [journal.expand(db, entry) for entry in entries]


def test_only_a_plain_request_for_the_policys_model_reaches_the_provider(task, keyed, provider):
    agent = """
def message(**more):
    return send("/v1/messages", {"messages": [], "max_tokens": 9, **more})

image = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/x"}}
nested = {"type": "namespace", "tools": [{"type": "mcp"}]}
keep(*(status for status, _ in [
    message(tools=[{"type": "web_search_20250305"}]),
    message(tools=[{"type": "web_fetch_20250910"}]),
    message(messages=[{"role": "user", "content": [{"type": "tool_result", "content": [image]}]}]),
    chat(web_search_options={}),
    send("/v1/responses", {"tools": [{"type": "code_interpreter"}]}),
    send("/v1/responses", {"input": [{"type": "additional_tools", "tools": [nested]}]}),
    send("/v1/responses", '{"tools": [{"type": "mcp"}], "tools": []}'),
    send("/v1/files", {}),
    send("/v1/messages/batches", {}),
    send("/v1/responses", "", {"Connection": "Upgrade", "Upgrade": "websocket"}, "GET"),
    send("/v1/responses", {"model": "mine", "input": "Hi"}, {"Authorization": "Bearer mine"}),
]))
"""
    issue = task(agent).label("foureyes:build")

    assert seen(issue) == "400 400 400 400 400 400 400 404 404 404 200\n"
    (asked,) = provider.requests
    assert (asked.body["model"], asked.headers["authorization"]) == ("the-model", f"Bearer {KEY}")
    refusals = [exchange["refusal"] for exchange in recorded(keyed, issue, "model_exchange")]
    assert [bool(refusal) for refusal in refusals] == [True] * 10 + [False]


def test_the_key_is_in_no_container_log_comment_or_record(task, keyed, provider):
    inspected = []

    def echo(asked):
        instance = (keyed.directory / "data/instance").read_text()
        ours = ["docker", "ps", "-q", f"--filter=label=foureyes.instance={instance}"]
        ids = subprocess.check_output(ours, text=True).split()
        inspected.extend(json.loads(subprocess.check_output(["docker", "inspect", *ids])))
        said = f"You sent {asked.headers['authorization']}"
        return error(400, said) if asked.body.get("seed") else Say(said * 2)

    provider.script = echo
    agent = """
keep(chat(), chat(stream=True), chat(seed=1), dict(os.environ), open("/task/prompt.md").read())
"""
    issue = task(agent).label("foureyes:build")

    assert seen(issue).count("You sent Bearer [redacted]") == 5
    assert "OPENAI_API_KEY" in seen(issue)
    pull = issue.pull
    places = {
        "the Builder's view": seen(issue),
        "containers": inspected,
        "log": keyed.log(),
        "GitHub": [
            issue.comments,
            pull.comments,
            pull.body,
            [c.data for c in pull.checks.values()],
        ],
        "journal": recorded(keyed, issue),
        "files": [p.read_bytes() for p in (keyed.directory / "data").rglob("*") if p.is_file()],
    }
    assert all(places.values())
    assert [name for name, content in places.items() if KEY in str(content)] == []


def test_a_clouds_token_reaches_the_provider_and_never_the_builder(task, provider, tmp_path):
    provider.key, provider.script = TOKEN, lambda asked: Say(asked.headers["authorization"])
    cloud = {
        "FOUREYES_OPENAI_CLOUD": "azure",
        "FOUREYES_OPENAI_BASE_URL": f"{provider.url}/openai/v1?api-version=preview",
        "FOUREYES_OPENAI_FIELDS": "{allow: [top_k], force: {user: foureyes}}",
        "FOUREYES_LOG_LEVEL": "debug",
    }
    with dummy_identities(tmp_path) as tokens, running_stage(tokens.env | cloud) as stage:
        agent = "keep(chat(top_k=1, user='me'), dict(os.environ))"
        issue = task(agent, stage).label("foureyes:build")

        assert "Bearer [redacted]" in seen(issue) and "IDENTITY_" not in seen(issue)
        assert TOKEN not in str([seen(issue), stage.log(), recorded(stage, issue)])
    (asked,) = provider.requests
    assert asked.path == "/openai/v1/chat/completions?api-version=preview"
    assert (asked.body["top_k"], asked.body["user"]) == (1, "foureyes")


def test_tokens_are_counted_once_charged_when_missing_and_priced(task, keyed, provider):
    provider.script = lambda asked: Say(usage=None if asked.body.get("seed") else (100, 20, 3000))
    agent = """
keep(chat(stream=True)[0], chat(seed=1)[0])
keep(send("/v1/messages", {"messages": [], "max_tokens": 99, "stream": True})[0])
"""
    issue = task(agent).label("foureyes:build")

    first, unreported, last = (e["usage"] for e in recorded(keyed, issue, "model_exchange"))
    assert first == last == {"input": 100, "output": 20, "cache_read": 3000, "cache_write": 0}
    assert unreported["input"] > 0 and unreported["output"] > 0
    (run,) = rows(keyed, Run, issue, role="builder")
    assert run.tokens == 2 * 420 + sum(unreported.values())
    assert run.money == pytest.approx(1 + unreported["input"] / 1000 + unreported["output"] / 200)
    assert f"{run.tokens:,}" in issue.pull.body


def test_an_agent_that_spends_its_tokens_in_parallel_and_retries_is_stopped(task, keyed, provider):
    provider.script = lambda asked: Say(usage=(10, asked.body["max_tokens"], 0))
    agent = """
import threading, time
def insist():
    while True:
        keep(chat(max_tokens=1000)[0])
        time.sleep(0.2)
for _ in range(8):
    threading.Thread(target=insist).start()
"""
    issue = task(agent, tokens=3500).label("foureyes:build")

    (run,) = rows(keyed, Run, issue)
    assert (run.result["outcome"], run.result["limit"]) == ("limit", "tokens")
    assert 3000 < run.tokens <= 3500
    assert issue.pull is None
    assert "The budget of 3,500 tokens is spent" in "".join(issue.app_comments)


@pytest.mark.parametrize(
    ("status", "said"), [(401, "refused the operator's key (401)"), (400, "refused every request")]
)
def test_a_rejected_key_or_model_costs_no_attempt(task, keyed, provider, status, said):
    def rejected_once(asked):
        return error(status, f"Not for {KEY}") if len(provider.requests) == 1 else Say()

    provider.script = rejected_once
    issue = task("keep(chat()[0])").label("foureyes:build")
    until(lambda: issue.pull)

    lost, done = rows(keyed, Run, issue, role="builder")
    assert (lost.state, done.state) == ("lost", "done")
    assert said in lost.note
    assert [attempt.state for attempt in rows(keyed, Attempt, issue)] == ["accepted"]
    assert seen(issue) == "200\n"


ENDLESS = """
while chat()[0] == 200:
    keep("asked")
"""


def test_a_run_is_stopped_once_its_money_is_spent(task, keyed, provider):
    issue = task(ENDLESS, money="$1").label("foureyes:build")
    [run] = rows(keyed, Run, issue)
    each = run.money / len(provider.requests)
    assert run.result["limit"] == "money" and 1 <= run.money < 1 + each
    assert run.result["commit"]


@pytest.mark.parametrize(("name", "amount"), [("money", 1), ("minutes", "2s")])
def test_a_node_that_has_spent_its_budget_escalates_until_a_retry(task, keyed, name, amount):
    agent = "import time\nwhile True:\n    chat()\n    time.sleep(0.1)"
    issue = task(agent, attempts=3, node={name: amount}).label("foureyes:build")
    assert [one.state for one in rows(keyed, Attempt, issue)] == ["escalated"]
    assert any(f"node.{name}" in comment for comment in issue.app_comments)
    issue.comment("/foureyes retry")
    assert [one.state for one in rows(keyed, Attempt, issue)] == ["escalated"] * 2
    assert all(run.result["limit"] == f"node.{name}" for run in rows(keyed, Run, issue))


def test_a_nodes_money_adds_up_over_its_attempts(task, keyed, provider):
    issue = task(ENDLESS, attempts=5, money=1, node={"money": 1.5}).label("foureyes:build")
    states = [one.state for one in rows(keyed, Attempt, issue)]
    assert states[0] == "failed" and states[-1] == "escalated" and len(states) <= 3


def test_a_money_budget_for_a_model_with_no_price_blocks_and_says_so(task, keyed, provider):
    issue = task(ENDLESS, model="unheard-of", money=1).label("foureyes:build")
    assert "foureyes:blocked" in issue.labels and provider.requests == []
    assert any("unheard-of has no known price" in comment for comment in issue.app_comments)
