import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from handlers.run.context import Lost
from handlers.run.image import image_identity
from policies.config.operator import Grant
from sandbox.images import Images
from tests.support.containers import IMAGE, docker

POLICY = {"image": None, "dockerfile": "ci/Dockerfile", "hidden": "deps/hidden"}
FILES = {
    "ci/Dockerfile": f"FROM {IMAGE}\nCOPY deps/ /deps/\n",
    ".dockerignore": "# Not these\n**/*.md\n",
    "deps/list": "one\n",
    "deps/notes.md": "x",
    "deps/hidden": "x",
    "src/a": "x",
}


def identity(scratch, trunk):
    return image_identity(SimpleNamespace(git=scratch.git), trunk, scratch.context(POLICY).policy)


def test_an_image_is_built_from_the_trunk_and_again_only_when_its_inputs_change(scratch):
    first = scratch.commit(FILES)
    unrelated = scratch.commit({"src/a": "y", "deps/notes.md": "y", "deps/hidden": "y"}, first)
    second = scratch.commit({"deps/list": "two\n"}, unrelated)

    def seen(trunk):
        asked = {"trunk": trunk, "commands": ["cat /deps/*"]}
        result = scratch.run("runner", second, POLICY, **asked)
        return result.commands[0].hidden_output, result.image

    (old, old_id), (new, new_id) = seen(first), seen(second)
    docker("rmi", identity(scratch, first), identity(scratch, second))

    assert (old, new) == ("one\n", "two\n")
    assert old_id != new_id
    assert identity(scratch, first) == identity(scratch, unrelated) != identity(scratch, second)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a": "x"}, "is not a file on the trunk"),
        ({"ci/Dockerfile": f"FROM {IMAGE}\nRUN echo no $((6 * 7)); false"}, "no 42"),
        ({"ci/Dockerfile": "FORM x"}, "does not build"),
    ],
)
def test_a_dockerfile_that_does_not_build_says_why(scratch, files, reason):
    result = scratch.run("runner", scratch.commit(files), POLICY, commands=["true"])

    assert result.outcome == "unfit"
    assert reason in result.reason


def test_a_registry_that_refuses_needs_a_person_and_one_that_is_down_does_not(scratch):
    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        do_HEAD = do_GET

    start = scratch.commit({"a": "x"})
    with ThreadingHTTPServer(("127.0.0.1", 0), Empty) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        scratch.image = f"127.0.0.1:{registry.server_port}/acme/dev:1"
        result = scratch.run("runner", start, {}, commands=["true"])
        registry.shutdown()

    assert result.outcome == "unfit"
    assert "could not be pulled" in result.reason
    with pytest.raises(Lost, match="does not answer"):
        scratch.run("runner", start, {}, commands=["true"])


SECRET = f"""FROM {IMAGE}
COPY list /
RUN --mount=type=secret,id=TOKEN --mount=source=more,target=/more \\
    cat /run/secrets/TOKEN /more | wc -c >/size
RUN --mount=type=secret,id=TOKEN ! grep -x fail /list || {{ cat /run/secrets/*; false; }}
"""


@pytest.fixture
def buildkit(monkeypatch):
    """Debian's `docker` has BuildKit within, and later ones need a plugin."""
    if subprocess.run(["docker", "buildx", "version"], capture_output=True).returncode:
        monkeypatch.setenv("PATH", f"/usr/bin:{os.environ['PATH']}")


def test_a_build_secret_reaches_only_the_trunks_build_and_no_log(scratch, buildkit):
    scratch.sandbox.images = Images(scratch.sandbox.engine, "none")
    scratch.grant = Grant(secrets={"TOKEN": "sesame", "OTHER": "x"}, build_secrets=("TOKEN",))
    trunk = scratch.commit(
        {"ci/Dockerfile": SECRET, "list": scratch.git.path.parent.name, "more": "12"}
    )
    allowed, failing = (scratch.commit({"list": text}, trunk) for text in ("new", "fail"))

    def size(commit, **asked):
        asked |= {"commands": ["cat /size; ls /run/secrets 2>&-; true"]}
        result = scratch.run("runner", commit, POLICY | {"hidden": []}, **asked)
        return result.reason or result.commands[0].output

    assert (size(trunk), size(trunk, dependencies=allowed)) == ("8\n", "2\n")
    assert "***" in (reason := size(failing)) and "sesame" not in reason


def test_a_recorded_image_is_found_under_another_id(scratch):
    result = scratch.run("runner", scratch.commit({"a": "x"}), {}, commands=["true"])
    images, other_id = scratch.sandbox.images, f"sha256:{'0' * 64}"

    assert images.recorded(other_id, result.image_content).content == images.find(IMAGE).content
    assert images.recorded(other_id, "0" * 64) is None


def test_no_build_finds_what_another_left_in_a_cache_mount(scratch, buildkit):
    scratch.sandbox.images = Images(scratch.sandbox.engine, "none")
    name = scratch.git.path.parent.name
    dockerfile = (
        f"FROM {IMAGE}\nCOPY list /list\n"
        f"RUN --mount=type=cache,id={name},target=/c cat /list >>/c/all; cp /c/all /found\n"
    )
    trunk = scratch.commit({"ci/Dockerfile": dockerfile, "list": f"{name} private"})
    allowed = scratch.commit({"list": f"{name} new"}, trunk)

    found = [
        scratch.run("runner", trunk, POLICY | {"hidden": []}, commands=["cat /found"], **asked)
        for asked in ({}, {"dependencies": allowed})
    ]

    assert [one.commands[0].output for one in found] == [f"{name} private", f"{name} new"]
