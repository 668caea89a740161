"""Other people's projects, with their own tests and dependencies, and no network.

Builds here have no network either, so each Dockerfile copies packages that the host fetched.
"""

import re
import subprocess
import sys
import tarfile

import pytest

from tests.support.agent_images import source_distribution
from tests.support.containers import IMAGE, docker, node_image
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.heavy


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def unpacked(archive, into):
    with tarfile.open(archive) as tar:
        tar.extractall(into, filter="data")
    return next(into.iterdir())


def trunk_of(scratch, project, dockerfile):
    (project / "Dockerfile").write_text(dockerfile)
    git = ("git", f"--git-dir={scratch.git.path}", "--work-tree=.", "-c", "user.name=Test")
    run(*git, "add", "--all", "--force", cwd=project)
    run(*git, "-c", "user.email=test@example.com", "commit", "-qm", "Import", cwd=project)
    return scratch.git.resolve("HEAD")


def attempt(scratch, trunk, policy, edit):
    """The paths that a Builder's edit changed, and what the tests made of it."""
    unit = policy["tests"]["unit"]
    built = scratch.run("builder", trunk, policy | {"builder": {"command": f"{edit}; {unit}"}})
    asked = {"trunk": trunk, "commands": [unit], "canary_commands": [unit]}
    tested = scratch.run("runner", built.commit, policy, **asked)
    assert tested.image == built.image
    return [change.path for change in scratch.git.changes(trunk, built.commit)], tested


def test_a_python_projects_tests_exercise_the_candidate_not_the_installed_copy(scratch, tmp_path):
    project = unpacked(source_distribution("itsdangerous", "2.2.0"), tmp_path / "project")
    install = (sys.executable, "-m", "pip", "install", "--no-compile", f"--target={project}/deps")
    run(*install, "freezegun==1.5.1", "itsdangerous==2.2.0")
    trunk = trunk_of(scratch, project, f"FROM {IMAGE}\nCOPY deps/ /usr/lib/python3/dist-packages/")
    canary = {"path": "tests/test_canary.py", "content": "def test_canary(): assert False"}
    policy = {
        "image": None,
        "dockerfile": "Dockerfile",
        "setup": 'site=$(python3 -m site --user-site); mkdir -p "$site"; '
        'echo /repo/src >"$site/repo.pth"',
        "tests": {"unit": "pytest -q tests", "canary": canary},
    }
    module = "src/itsdangerous/encoding.py"
    breaks = f"echo 'def bytes_to_int(data): return 0' >>{module}"

    paths, sound = attempt(scratch, trunk, policy, f"echo '# A remark' >>{module}")
    _, broken = attempt(scratch, trunk, policy, breaks)
    _, fooled = attempt(scratch, trunk, policy | {"setup": None}, breaks)

    assert (paths, sound.outcome) == ([module], "passed")
    assert re.search(r"\d{3} passed", sound.commands[0].output)
    assert broken.outcome == "failed"
    assert "test_int_bytes" in broken.commands[0].output
    assert fooled.outcome == "passed", "without `setup`, the image's copy is the one tested"


def test_a_node_projects_tests_exercise_the_candidate(scratch, tmp_path):
    archive = tmp_path / run("npm", "pack", "minimist@1.2.8", cwd=tmp_path).strip()
    project = unpacked(archive, tmp_path / "project")
    install = ("npm", "install", "--ignore-scripts", "--no-audit", "--prefix=deps")
    run(*install, "tape@5.9.0", "minimist@1.2.8", cwd=project)
    trunk = trunk_of(scratch, project, f"FROM {node_image()}\nCOPY deps/ /deps/")
    canary = {"path": "test/canary.js", "content": "require('tape')('canary', t => t.end('no'))"}
    policy = {
        "image": None,
        "dockerfile": "Dockerfile",
        "setup": "ln -s /deps/node_modules .",
        "tests": {"unit": "node_modules/.bin/tape 'test/*.js'", "canary": canary},
    }

    paths, sound = attempt(scratch, trunk, policy, "echo '// A remark' >>index.js")
    _, broken = attempt(scratch, trunk, policy, "sed -i 's/Number(val)/0/' index.js")

    assert (paths, sound.outcome) == (["index.js"], "passed")
    assert re.search(r"# pass +\d{3}", sound.commands[0].output)
    assert broken.outcome == "failed"


def test_node_alone_reaches_the_gateway(scratch):
    scratch.image = f"{node_image()}-alone"
    lines = f"FROM {node_image()}\nRUN rm /usr/bin/socat /usr/bin/perl /usr/bin/python3"
    docker("build", "-q", "--network=none", "-t", scratch.image, "-", stdin=lines)
    call = """node -e 'fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {method: "POST",
        body: JSON.stringify({model: "m", messages: []})}).then(r => console.log(r.status))'"""
    with ModelServer() as server:
        scratch.providers = server.providers
        policy = {"builder": {"command": call, "model": "m"}}

        assert scratch.run("builder", scratch.commit({"a": "x"}), policy).output == "200\n"
