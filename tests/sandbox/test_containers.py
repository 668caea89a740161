import json
import socketserver
import subprocess
import sys
import threading

import pytest

from policies.config.budget import Budget, narrow
from sandbox.archives import File
from sandbox.containers import Sandbox
from sandbox.errors import EngineDown, OverLimit, Unfit
from sandbox.gateway import Gateway
from sandbox.output import MaskedOutput
from sandbox.tunnel import gateway_address
from sandbox.workspace import Spec
from tests.support.containers import IMAGE, derived_image, docker, leftovers, node_image, sandbox
from tests.support.model_server import ModelServer
from tests.support.stores import until

__all__ = ["sandbox"]

HEAVY = pytest.mark.heavy
PORT = 18080
ASK = f"""/usr/bin/python3 -c '
import urllib.request as web
body = b"{{\\"model\\": \\"m\\", \\"messages\\": []}}"
for _ in range(2):
    print(web.urlopen("http://127.0.0.1:{PORT}/v1/chat/completions", body).status)'"""


def spec(sandbox, image=IMAGE, gateway=None, **budget):
    limits = narrow(policy=Budget(**budget))
    return Spec("test", sandbox.images.find(image), limits, {"prompt.md": "Hi"}, gateway=gateway)


def say(workspace, command):
    output = MaskedOutput()
    workspace.run(command, {}, output)
    return output.text


def ours(sandbox):
    [instance] = sandbox.labels.values()
    ids = docker("ps", "-q", f"--filter=label=foureyes.instance={instance}").split()
    return {c["Name"].rpartition("-")[2]: c for c in json.loads(docker("inspect", *ids))}


def with_only(*programs, base=IMAGE):
    links = "".join(f" && ln -s /usr/bin/{program} /only/" for program in programs)
    return derived_image(f"RUN mkdir /only{links}", "ENV PATH=/only", base=base)


def ask_through(sandbox, image=IMAGE):
    with (
        ModelServer() as server,
        gateway_address(PORT) as address,
        Gateway(address.socket, server.providers, "m", 10**6),
        sandbox.workspace(spec(sandbox, image, address), []) as workspace,
    ):
        return say(workspace, ASK), ours(sandbox)


def test_no_container_sees_the_host_and_docker_keeps_no_log(sandbox):
    answer, containers = ask_through(sandbox)

    assert answer == "200\n200\n"
    assert list(containers) == ["work"]
    assert {mount["Type"] for mount in containers["work"]["Mounts"]} == {"volume"}
    written = {mount["Destination"] for mount in containers["work"]["Mounts"] if mount["RW"]}
    assert written == {"/repo", "/task", "/out"}
    assert {c["HostConfig"]["LogConfig"]["Type"] for c in containers.values()} == {"none"}


ECHO = f"""/usr/bin/python3 -c '
import os, socket
from concurrent.futures import ThreadPoolExecutor
def echo(size):
    data = os.urandom(size)
    with socket.create_connection(("127.0.0.1", {PORT})) as line:
        line.sendall(size.to_bytes(4) + data)
        return line.makefile("rb").read() == data
print(*ThreadPoolExecutor(6).map(echo, [1, 3_000_000, 70_000] * 4))'"""


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.read(int.from_bytes(self.rfile.read(4))))


@pytest.mark.parametrize("program", ["perl", "python3", pytest.param("node", marks=HEAVY)])
def test_connections_are_carried_side_by_side_by_whichever_program_the_image_has(sandbox, program):
    image = with_only(program, base=node_image() if program == "node" else IMAGE)
    with (
        gateway_address(PORT) as address,
        socketserver.ThreadingUnixStreamServer(str(address.socket), Echo) as server,
        sandbox.workspace(spec(sandbox, image, address), []) as workspace,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        assert say(workspace, ECHO).split() == ["True"] * 12
        server.shutdown()


def test_an_image_that_lacks_something_is_told_what(sandbox):
    with pytest.raises(Unfit, match="needs one of perl, python3 or node"):
        ask_through(sandbox, with_only())
    with pytest.raises(Unfit, match="cannot run /bin/sh"):
        ask_through(sandbox, derived_image("RUN rm /bin/sh"))


def test_an_image_chooses_neither_its_user_nor_a_place_on_the_hosts_disk(sandbox):
    image = derived_image("USER root", "VOLUME /data/", 'ENTRYPOINT ["false"]')
    with sandbox.workspace(spec(sandbox, image), []) as workspace:
        assert say(workspace, "id -u; stat -f -c %T /data") == "1000\ntmpfs\n"


def test_input_is_closed_and_the_keeper_is_out_of_reach(sandbox):
    with sandbox.workspace(spec(sandbox), []) as workspace:
        assert say(workspace, "cat; kill -9 -1; echo still here") == "still here\n"


@pytest.mark.parametrize(
    ("limit", "budget", "command"),
    [
        ("output", {"output": "1MB"}, "yes"),
        ("processes", {"processes": 20}, "while :; do (sleep 60 &) 2>/dev/null; done"),
        ("disk", {"disk": "2MB"}, "cat /dev/zero >/tmp/big; sleep 60"),
        ("disk", {"disk": "2MB"}, "seq 20000 | xargs touch 2>/dev/null; sleep 60"),
        ("disk", {"disk": "2MB"}, "mkdir -m 700 own; head -c 9M /dev/zero >own/a; sleep 60"),
        ("disk", {"disk": "2MB"}, "truncate -s 100G sparse"),
        ("disk", {"disk": "2MB"}, "head -c 1M /dev/zero >a; ln a b; ln a c"),
        ("memory", {"memory": "32MB"}, "cat /dev/zero >/tmp/big; sleep 60"),
    ],
)
def test_the_limit_that_is_passed_is_named(sandbox, limit, budget, command):
    with (
        pytest.raises(OverLimit, match=limit),
        sandbox.workspace(spec(sandbox, minutes=0.5, **budget), []) as workspace,
    ):
        say(workspace, command)
        workspace.snapshot()


def test_the_result_is_only_ever_a_small_plain_file(sandbox):
    with sandbox.workspace(spec(sandbox), [File("a.json", b"{}")]) as workspace:
        for make in ("true", "ln -s /repo/a.json", "mkdir", "mkfifo", "truncate -s 9G"):
            say(workspace, f"cd /out; rm -rf result.json; {make} result.json")
            assert workspace.result() is None, make
        say(workspace, "cp a.json /out/result.json")
        assert workspace.result() == b"{}"


def test_a_container_that_is_killed_from_outside_is_not_the_agents_fault(sandbox):
    with pytest.raises(EngineDown), sandbox.workspace(spec(sandbox), []) as workspace:
        container = ours(sandbox)["work"]["Id"]
        workspace.run(
            "echo go; sleep 60", {}, MaskedOutput(on_text=lambda _: docker("kill", container))
        )


def test_docker_is_needed_only_for_a_container(sandbox, tmp_path, monkeypatch):
    wanted = spec(sandbox)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    absent = Sandbox("absent")

    absent.remove_leftovers()
    with pytest.raises(EngineDown, match="Docker does not answer"), absent.workspace(wanted, []):
        pass


CRASH = """
import os, sys
from policies.config.budget import narrow
from sandbox.containers import Sandbox, Spec
from sandbox.output import MaskedOutput
sandbox = Sandbox(sys.argv[1])
with sandbox.workspace(Spec("test", sandbox.images.find(sys.argv[2]), narrow()), []) as workspace:
    workspace.run("echo go; sleep 600", {}, MaskedOutput(on_text=lambda _: os._exit(9)))
"""


def test_a_crash_stops_its_containers_and_only_its_own_are_removed(sandbox):
    crashed = f"{sandbox.labels['foureyes.instance']}-crashed"
    with sandbox.workspace(spec(sandbox), []) as other:
        subprocess.run([sys.executable, "-c", CRASH, crashed, IMAGE], check=False)
        until(lambda: not docker("ps", "-q", f"--filter=label=foureyes.instance={crashed}"))
        assert leftovers(crashed, seconds=0)

        Sandbox(crashed).remove_leftovers()

        assert leftovers(crashed) == []
        assert say(other, "echo unharmed") == "unharmed\n"
