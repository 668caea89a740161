"""Services on a run's loopback, and a container that is like an ordinary machine."""

import pytest

from tests.support.containers import IMAGE, postgres_image

WEB = {
    "image": IMAGE,
    "env": {"GREETING": "hello"},
    "command": "sh -c 'cd /tmp && echo $GREETING >index.html && exec python3 -m http.server 8000'",
    "ready": "socat /dev/null TCP:127.0.0.1:8000",
}
GET = "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | socat -t 5 - TCP:127.0.0.1:8000 | tail -n 1"


def run_tests(scratch, command, **policy):
    return scratch.run("runner", scratch.commit({"a": "1"}), policy, commands=(command,))


def build(scratch, command, **policy):
    return scratch.run(
        "builder", scratch.commit({"a": "1"}), {"builder": {"command": command}} | policy
    )


def test_services_answer_on_the_loopback_from_setup_on_and_have_nothing_else(scratch):
    probe = "test $(ls /sys/class/net) = lo && test ! -e /repo && ! touch /etc/a"
    services = {"web": WEB, "other": {"image": IMAGE, "command": "sleep 600", "ready": probe}}

    result = build(
        scratch,
        f"cat /tmp/first; {GET}; ls /sys/class/net",
        services=services,
        setup=f"{GET} >/tmp/first",
    )

    assert result.output.split() == ["hello", "hello", "lo"]


def test_a_service_takes_its_memory_from_the_budget(scratch):
    limit = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null"
    service = WEB | {"ready": f"test $({limit}) = {2**30}"}

    result = run_tests(scratch, f"{limit}; true", services={"web": service})

    assert int(result.commands[0].output) == 3 * 2**30


def test_one_that_never_becomes_ready_is_a_fault_of_the_set_up_with_its_log(scratch):
    service = WEB | {"command": "sh -c 'echo no password is set; exit 1'"}

    result = build(scratch, "touch a", services={"db": service})

    assert (result.outcome, result.commit) == ("unfit", None)
    assert "The service db ended" in result.reason and "no password is set" in result.reason


@pytest.mark.heavy
def test_postgresql_is_fresh_for_each_run(scratch):
    image = postgres_image()
    scratch.image = image
    db = {"image": image, "ready": "pg_isready -h 127.0.0.1"}
    sql = "psql -h localhost -U postgres -Atqc 'create table t as select 1; table t'"

    results = [run_tests(scratch, sql, services={"db": db}) for _ in range(2)]

    assert [(one.outcome, one.commands[0].output) for one in results] == [("passed", "1\n")] * 2


@pytest.mark.heavy
def test_tests_can_start_a_postgresql_of_their_own(scratch):
    scratch.image = postgres_image()

    assert run_tests(scratch, "initdb -D /var/tmp/data").outcome == "passed"


def test_a_container_is_like_an_ordinary_machine(scratch):
    script = """
        id -un; python3 -c 'import socket; print(socket.gethostbyname(socket.gethostname()))'
        touch /var/tmp/a /run/a && head -c 100000000 /dev/zero >/dev/shm/a && locale charmap"""

    result = run_tests(scratch, script)

    assert result.commands[0].output.split() == ["agent", "127.0.0.1", "UTF-8"]
    assert result.image == scratch.sandbox.images.find(IMAGE).id


def test_an_agent_gets_the_policys_variables(scratch):
    builder = {"command": "echo $COLOUR", "env": {"COLOUR": "blue"}}

    assert build(scratch, "", builder=builder).output == "blue\n"
