"""What `init` writes is built by the real installers, and run in the real sandbox.

The base image is a stand-in. The agent's own lines are left out; the presets' tests cover those.
"""

import os
import re
import shutil
import subprocess
import uuid
from functools import cache

import pytest

from github_app.starter import DOCKERFILE_PATH, starter
from github_app.starter.project import Tree
from policies.config import POLICY_PATH, load_policy
from sandbox.presets import dockerfile_lines
from tests.github_app.starter import stand_ins
from tests.github_app.starter.small_projects import PROJECTS
from tests.support import desk as desks
from tests.support.desk import Desk

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(600)]


def docker(*arguments):
    done = subprocess.run(["docker", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def base():
    label = uuid.uuid4().hex

    @cache
    def base(toolchain):
        tag = f"foureyes-test-starter:{toolchain}-{label}"
        stand_ins.make(tag, getattr(stand_ins, toolchain)(), label=label)
        return tag

    yield base
    docker("image", "prune", "--all", "--force", f"--filter=label={stand_ins.LABEL}={label}")


def write_files(desk, base):
    assert desk.foureyes("init", "--team", "--agent=codex", "--no-build", "--force").returncode == 0
    text = (desk.root / DOCKERFILE_PATH).read_text()
    for lines in dockerfile_lines("codex"):
        text = text.replace(lines, "")
    desk.write({DOCKERFILE_PATH: re.sub("ARG BASE=.*", f"ARG BASE={base}", text)})
    return load_policy((desk.root / POLICY_PATH).read_bytes())


def run_lock(desk, policy, folder, stage, edits=()):
    """As the App does, among the manifests alone. Gives the files that it changed."""
    paths = frozenset(desk.git("ls-files", "--cached", "--others").splitlines())
    made = starter(Tree(desk.root, paths), agent="codex", model=None, solo=False)
    before = {name: (desk.root / name).read_text() for name in made.project.manifests}
    before.update(edits)
    file = f"--file={desk.root / DOCKERFILE_PATH}"
    image = docker("build", "--quiet", "--force-rm", "--network=host", file, *stage, desk.root)
    Desk(folder, before)
    shutil.rmtree(folder / ".git")
    subprocess.run(["chmod", "-R", "a+rwX", folder], check=True)
    closed = ["--read-only", "--user=1000:1000", "--tmpfs=/tmp:exec", "--env=HOME=/tmp/home"]
    places = ["--network=host", f"--volume={folder}:/repo", "--workdir=/repo"]
    docker("run", "--rm", *closed, *places, image, "sh", "-c", f"mkdir ~ && {policy.lock}")
    after = {os.path.relpath(p, folder): p.read_text() for p in folder.rglob("*") if p.is_file()}
    return {name: text for name, text in after.items() if before.get(name) != text}


@pytest.mark.parametrize("small", PROJECTS.values(), ids=PROJECTS)
def test_the_tests_pass_judge_the_trees_code_and_can_be_locked_anew(
    tmp_path, monkeypatch, base, small
):
    monkeypatch.setitem(desks.ENV, "FOUREYES_REGISTRY_NETWORK", "host")
    desk, image = Desk(tmp_path / "project", small.files), base(small.toolchain)
    if small.lock_file:
        # Lock files hold addresses, so none is kept here: the first is made by `lock` as well.
        desk.commit({small.lock_file: small.empty})
        policy = write_files(desk, image)
        desk.commit(run_lock(desk, policy, tmp_path / "first", ["--target=tools"]))
    policy = write_files(desk, image)

    done = desk.foureyes("init")
    assert "The tests pass in the sandbox, and fail with the canary." in done.stdout, done.stdout
    assert done.returncode == 0

    desk.commit(
        {n: text.replace("= 42", "= 41") for n, text in small.files.items() if "test" not in n}
    )
    done = desk.foureyes("init")
    assert (done.returncode, f"$ {policy.tests.unit[0].command}" in done.stdout) == (1, True)

    if small.edit:
        path, old, new = small.edit
        changed = run_lock(
            desk, policy, tmp_path / "again", [], {path: small.files[path].replace(old, new)}
        )
        assert list(changed) == [small.lock_file]
        assert small.new in changed[small.lock_file]
