"""What a Builder reaches and what leaves it, from a signed webhook to real containers."""

import socket

import pytest

from github_app.trial.people import Submodule
from tests.support.builds import BUILD, ESCALATED, agents, instance, journalled, runs, task, told
from tests.support.containers import leftovers


def test_a_builder_has_no_network_credential_host_path_or_anothers_work(repo, stage):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        look = f"""
            grep -q Sibling /task/prompt.md && echo sibling-$((6 * 7)) >src/other && exit
            ip=/sys/class/net; for n in $(ls $ip); do grep -q '[13579bdf]$' $ip/$n/flags && echo $n
            done >src/interfaces
            socat /dev/null TCP:127.0.0.1:{listener.getsockname()[1]}; echo $? >src/reached
            awk '$4 ~ /^rw/ && $2 != "/repo" {{print $3}}' /proc/mounts | sort -u >src/writable
            {{ id -u; env; cat /proc/mounts .git/config; git cat-file --batch-all-objects --batch
            }} | tr -cd '[:print:]\\n' >src/seen"""
        r = repo({"src/a": "x"}, agents(look))
        first = task(r, more="### Notes\nSibling").label(BUILD)
        second = task(r).label(BUILD)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    assert r.files(first.pull.head)["src/other"] == "sibling-42\n"
    files = r.files(second.pull.head)
    assert (files["src/interfaces"], files["src/reached"]) == ("lo\n", "1\n")
    assert set(files["src/writable"].split()) <= {"tmpfs", "proc", "devpts", "mqueue"}
    assert files["src/seen"].startswith("1000\n")
    kept = [stage.env["FOUREYES_WEBHOOK_SECRET"], stage.github.url, str(stage.directory)]
    assert [text for text in [*kept, "sibling-42"] if text in files["src/seen"]] == []
    assert leftovers(instance(stage)) == []


def test_only_contents_and_modes_leave_as_one_commit_of_the_apps(repo, stage, tmp_path):
    marker = tmp_path / "a-hook-ran"
    work = f"""
        printf '\\0\\377' >src/binary; echo x >src/tool; chmod +x src/tool; ln -s tool src/link
        mkdir src/__pycache__; echo x >src/__pycache__/a.pyc; echo x >src/debug.log
        git init -q src/nested; git add src/tool; git commit -qm 'Fixes #1, by the agent'
        git config core.fsmonitor 'touch {marker}'; echo built it"""
    files = {".gitignore": "*.log", "src/lib": Submodule("1" * 40), "src/a": "x"}
    r = repo(files | {".gitattributes": "src/a export-ignore"}, agents(work))
    before, history = r.tree(), r.log()

    issue = task(r).label(BUILD)

    after = r.tree(issue.pull.head)
    new = {path: row["mode"] for path, row in after.items() if path not in before}
    assert new == {"src/binary": "100644", "src/tool": "100755", "src/link": "120000"}
    assert all(after[path]["sha"] == row["sha"] for path, row in before.items())
    assert r.files(issue.pull.head)["src/binary"] == "\0\udcff"
    (message, *older) = r.log(issue.pull.head)
    assert older == history
    assert "by the agent" not in message
    assert not marker.exists()
    (run,) = runs(stage, issue, role="builder")
    assert run.result["dropped"] == ["src/__pycache__/", "src/debug.log", "src/nested/.git/"]
    assert "src/debug.log" in issue.pull.body
    entries = dict(journalled(stage, run))
    assert list(entries) == ["run_started", "run_prompt", "run_output", "run_ended"]
    assert "Do it." in entries["run_prompt"]["files"]["prompt.md"]
    assert entries["run_output"]["output"] == run.live_output == "built it\n"
    assert entries["run_ended"]["image"].startswith("sha256:")


def test_a_file_for_git_lfs_is_refused_by_name_and_line_ends_are_stored_as_git_would(repo, stage):
    work = """printf 'a\\r\\n' >src/new.txt
        grep -q 'src/sample.dat cannot be' /task/prompt.md || seq 5000 >src/sample.dat"""
    rules = "*.dat filter=lfs diff=lfs merge=lfs -text\n*.txt text\n"
    r = repo({".gitattributes": rules, "src/a": "x"}, agents(work, budget={"attempts": 2}))

    issue = task(r).label(BUILD)

    assert "sends it through Git LFS" in runs(stage, issue, role="builder")[0].result["reason"]
    assert issue.pull.changed_files == ["src/new.txt"]
    assert r.files(issue.pull.head)["src/new.txt"] == "a\n"


def test_a_builder_that_waits_on_input_and_does_nothing_opens_no_pull_request(repo):
    issue = task(repo({"src/a": "x"}, agents("read answer; exit 0"))).label(BUILD)

    assert issue.pull is None
    assert ESCALATED in issue.labels


@pytest.mark.parametrize(
    ("limit", "amount", "misbehaviour"),
    [
        ("output", "1MB", "yes"),
        ("processes", 20, "for n in $(seq 100); do sleep 5 & done; wait"),
        ("disk", "4MB", "head -c 9M /dev/zero >src/big; exit 0"),
        ("disk", "4MB", "truncate -s 1G src/sparse"),
        ("memory", "32MB", "python3 -c 'b\"x\" * 10**8'; exit 0"),
        ("minutes", "1s", "sleep 20"),
    ],
)
def test_a_builder_is_stopped_at_a_limit_which_is_named(repo, stage, limit, amount, misbehaviour):
    policy = agents(f"echo work >src/a; {misbehaviour}", budget={limit: amount})

    issue = task(repo({"src/a": "x"}, policy)).label(BUILD)

    assert issue.pull is None
    assert [run.result["limit"] for run in runs(stage, issue)] == [limit]
    assert "was stopped at the budget" in told(issue)
    assert leftovers(instance(stage)) == []
