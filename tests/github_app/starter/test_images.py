"""What `init` writes is built and run for real: offline, as uid 1000, on a read-only root.

Builds may have no network, so the base image is given what the host has fetched. The agent's own
lines are left out here; the presets' tests cover those.
"""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import uuid
from pathlib import Path

import pytest

from github_app.starter import DOCKERFILE_PATH
from policies.config import POLICY_PATH, load_policy
from sandbox.presets import dockerfile_lines
from tests.support.desk import Desk

pytestmark = pytest.mark.heavy

BASE = """\
FROM foureyes-demo
COPY . /offline
RUN cp -r /offline/ensurepip "$(echo /usr/lib/python3.*)"/ && cp /offline/node /usr/bin/ \
 && cp /offline/libstdc++* /usr/lib/ && ln -s /offline/npm/bin/npm-cli.js /usr/bin/npm
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/offline/wheels
ENV npm_config_offline=true npm_config_audit=false
"""
PYTHON = {
    "src/calc/__init__.py": "import six\nANSWER = 1\n",
    "tests/test_calc.py": "import calc, idna\ndef test_it(): assert calc.ANSWER == 2\n",
}
PYPROJECT = """\
[project]
name = "my.calc"
version = "1"
dependencies = ["six"]
optional-dependencies = {test = ["My-Calc[net]"], net = ["idna"], docs = ["not-fetched"]}
[dependency-groups]
dev = [{include-group = "lint"}]
lint = ["six; python_version > '3'"]
"""
SETUP = """\
from setuptools import setup
setup(name="calc", version="1", install_requires=["six"], extras_require={"test": ["idna"]})
"""
NODE_TEST = "require('is-number'); require('node:assert').equal(require('{}'), 2);"
NODE_PACKAGE = {"scripts": {"test": "node --test", "prepare": "false"}}
NODE_PACKAGE["dependencies"] = {"is-number": "file:/offline/is-number-7.0.0.tgz"}
PROJECTS = {
    "pyproject": PYTHON | {"pyproject.toml": PYPROJECT},
    "setup.py": PYTHON | {"setup.py": SETUP},
    "requirements": PYTHON
    | {"requirements.txt": "six\n", "requirements-dev.txt": "-e .\n-r requirements.txt\nidna\n"},
    "node": {
        "package.json": json.dumps(NODE_PACKAGE),
        "calc.js": "const ANSWER = 1; module.exports = ANSWER;",
        "test/calc.test.js": NODE_TEST.format("../calc"),
    },
    "workspaces": {
        "package.json": json.dumps(NODE_PACKAGE | {"workspaces": ["packages/*"]}),
        "packages/calc/package.json": '{"name": "calc", "version": "1.0.0"}',
        "packages/calc/index.js": "const ANSWER = 1; module.exports = ANSWER;",
        "test/calc.test.js": NODE_TEST.format("calc"),
    },
}


def run(*command, check=True):
    done = subprocess.run(command, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def build():
    tags = []

    def build(folder, *flags):
        tags.append(f"foureyes-test-starter:{uuid.uuid4().hex}")
        run("docker", "build", "--force-rm", "--network=none", "-t", tags[-1], *flags, folder)
        return tags[-1]

    yield build
    run("docker", "rmi", *reversed(tags), check=False)


@pytest.fixture(scope="module")
def base(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    wheels = ["pytest", "six", "idna", "setuptools", "wheel"]
    run(sys.executable, "-m", "pip", "download", f"--dest={folder}/wheels", *wheels)
    run("npm", "pack", "is-number@7.0.0", f"--pack-destination={folder}")
    shutil.copytree(Path(sysconfig.get_path("stdlib"), "ensurepip"), folder / "ensurepip")
    shutil.copytree(Path(shutil.which("npm")).resolve().parents[1], folder / "npm")
    shutil.copy(shutil.which("node"), folder)
    linked = run("ldd", shutil.which("node")).stdout
    shutil.copy(re.search(r"/\S+/libstdc\+\+\S+", linked)[0], folder)
    (folder / "Dockerfile").write_text(BASE)
    return build(folder)


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_the_tests_judge_the_candidates_code_and_the_canary_fails(tmp_path, build, base, files):
    desk = Desk(tmp_path / "project", files)
    assert desk.foureyes("init", "--team", "--agent", "codex").returncode == 0
    policy = load_policy((desk.root / POLICY_PATH).read_bytes())
    dockerfile = (desk.root / DOCKERFILE_PATH).read_text()
    for lines in dockerfile_lines("codex"):
        dockerfile = dockerfile.replace(lines, "")
    desk.write({DOCKERFILE_PATH: dockerfile})
    image = build(desk.root, f"--file={desk.root / DOCKERFILE_PATH}", f"--build-arg=BASE={base}")

    def unit_tests(*, check=False):
        script = f"cp -r /given/. . && {policy.setup or ':'} && {policy.tests.unit[0].command}"
        hardening = ["--network=none", "--read-only", "--cap-drop=ALL", "--env=HOME=/tmp"]
        mounts = ["--tmpfs=/tmp", "--tmpfs=/repo:exec,uid=1000", f"--volume={desk.root}:/given:ro"]
        return run(
            "docker", "run", "--rm", *hardening, *mounts, image, "sh", "-c", script, check=check
        )

    assert unit_tests().returncode == 1
    desk.write({name: text.replace("ANSWER = 1", "ANSWER = 2") for name, text in files.items()})
    unit_tests(check=True)
    desk.write({policy.tests.canary.path: policy.tests.canary.content})
    assert unit_tests().returncode == 1
