"""Signed 24 KB webhooks on 32 connections: Foureyes, beside Probot with an empty handler.

Foureyes stores each one durably, and its intake works through them meanwhile. Probot stores
nothing. Needs wrk and npm:  python benchmarks/webhooks.py [--seconds 10] [--rounds 3]
"""

import argparse
import hmac
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
from processes import app_with_simulator, is_listening, running, wait_for
from sqlalchemy import func, select

from ledger.deliveries import Delivery
from ledger.schedule import is_idle
from ledger.store import Store

PAYLOAD_BYTES = 24 * 1024
CONNECTIONS = 32
PROBOT = Path.home() / ".cache" / "foureyes-benchmarks" / "probot"

PROBOT_SERVER = """
import { createServer } from "node:http";
import { createNodeMiddleware, Probot } from "probot";
const env = process.env;
const probot = new Probot({ appId: 1, privateKey: env.KEY, secret: env.SECRET, logLevel: "error" });
const app = (app) => app.on("pull_request", async () => {});
const handle = await createNodeMiddleware(app, { probot, webhooksPath: "/webhook" });
createServer(handle).listen(Number(env.PORT), "127.0.0.1");
"""

WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("PAYLOAD")):read("*a")
wrk.headers["Content-Type"] = "application/json"
wrk.headers["X-GitHub-Event"] = "pull_request"
wrk.headers["X-Hub-Signature-256"] = os.getenv("SIGNATURE")
local sent = 0
function request()
  sent = sent + 1
  wrk.headers["X-GitHub-Delivery"] = os.getenv("ROUND") .. sent
  return wrk.format()
end
function done(all, latency)
  local e = all.errors
  print(string.format('{"count": %d, "rate": %f, "p50": %f, "p99": %f, "errors": %d}',
    all.requests, all.requests / all.duration * 1e6, latency:percentile(50) / 1000,
    latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def payload(repository):
    """Shaped as GitHub's are: hundreds of short fields."""
    event = {"action": "assigned", "number": 1, "repository": repository, "installation": {"id": 1}}
    pull = event["pull_request"] = {"number": 1}
    while len(json.dumps(event)) < PAYLOAD_BYTES:
        pull[f"field_{len(pull)}_url"] = f"https://github.example/acme/service/{len(pull)}"
    return json.dumps(event).encode()


def load(url, directory, secret, seconds):
    body = (directory / "payload.json").read_bytes()
    env = {
        "PAYLOAD": str(directory / "payload.json"),
        "SIGNATURE": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
        "ROUND": uuid.uuid4().hex,
    }
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", directory / "wrk.lua", url]
    report = subprocess.check_output(command, env=os.environ | env, text=True)
    figures = json.loads(report.splitlines()[-1])
    if figures["errors"]:
        sys.exit(f"{url} failed {figures['errors']} requests.")
    return figures


def install_probot():
    if not (PROBOT / "node_modules" / "probot").exists():
        PROBOT.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--prefix", PROBOT, "probot@14"], check=True)
    (PROBOT / "server.mjs").write_text(PROBOT_SERVER)


def measure(directory, seconds, rounds):
    (directory / "wrk.lua").write_text(WRK_SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    probot_url = f"http://127.0.0.1:{port}/webhook"
    results = {"Probot": [], "Foureyes": []}
    with app_with_simulator(directory) as (world, _):
        env, secret = world["env"], world["webhook_secret"]
        store = Store(f"sqlite:///{env['FOUREYES_DATA_DIR']}/foureyes.db")
        repository = httpx.post(
            f"{world['api_url']}/orgs/acme/repos",
            json={"name": "service"},
            headers={"Authorization": f"Bearer {world['tokens']['admin']}"},
        ).raise_for_status()
        (directory / "payload.json").write_bytes(payload(repository.json()))
        probot_env = {"KEY": "unused", "SECRET": secret, "PORT": str(port)}
        with running(["node", PROBOT / "server.mjs"], directory, probot_env):
            wait_for(lambda: is_listening(probot_url), directory)
            for length in [1] + rounds * [seconds]:  # the first warms both up
                for name, url in (("Probot", probot_url), ("Foureyes", world["webhook_url"])):
                    results[name].append(load(url, directory, secret, length))
                    ended = time.monotonic()
                    wait_for(lambda: is_idle(store), directory, seconds=900)
                    results[name][-1]["backlog"] = time.monotonic() - ended
        with store.read() as db:
            stored = db.scalar(select(func.count()).select_from(Delivery))
    if stored < (acknowledged := sum(figures["count"] for figures in results["Foureyes"])):
        sys.exit(f"{acknowledged} were acknowledged, but only {stored} stored.")
    return {name: measured[1:] for name, measured in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if missing := [program for program in ("wrk", "npm") if not shutil.which(program)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    install_probot()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians of {options.rounds}")
    with tempfile.TemporaryDirectory() as directory:
        results = measure(Path(directory), options.seconds, options.rounds)
    medians = {
        name: {key: statistics.median(one[key] for one in measured) for key in measured[0]}
        for name, measured in results.items()
    }
    for name, median in medians.items():
        print("{:9}{rate:6.0f} a second, p50 {p50:.0f} ms, p99 {p99:.0f} ms".format(name, **median))
    ours = medians["Foureyes"]
    print(f"Ratio {ours['rate'] / medians['Probot']['rate']:.2f} (target 0.2, p99 under 100 ms)")
    print(f"Intake caught up {ours['backlog']:.1f} s after each round")


if __name__ == "__main__":
    main()
