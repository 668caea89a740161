"""Running git so that only its arguments and the repository's objects decide the answer."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

TIMEOUT_SECONDS = 300

_INHERITED = {"PATH", "TMPDIR", "GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"}
_INHERITED |= {"SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}
_ISOLATION = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.devnull,
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
# These outrank a clone's own configuration, which git cannot be told to skip.
_SETTINGS = {
    "advice.graftFileDeprecated": "false",
    "core.attributesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.ignoreCase": "false",
    "core.precomposeUnicode": "false",
    "core.quotePath": "false",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.useReplaceRefs": "false",
    "i18n.commitEncoding": "UTF-8",
}


class GitError(Exception):
    """Git could not answer."""


class GitTimeout(GitError):
    """Git was stopped at its time limit. A push may have arrived all the same."""


@dataclass(frozen=True)
class GitOutput:
    code: int
    stdout: bytes
    stderr: str


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def find_git_dir(path: Path) -> Path:
    """Uses the user's own configuration, which says whose repositories they trust."""
    local = {"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
    found = subprocess.run(
        ["git", "-C", str(path), "rev-parse", "--absolute-git-dir"],
        env={name: value for name, value in os.environ.items() if name not in local},
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    if found.returncode:
        raise GitError(f"{path} is not a usable git repository: {decode(found.stderr).strip()}")
    return Path(os.fsdecode(found.stdout.removesuffix(b"\n")))


class GitProcess:
    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self.index = git_dir / "foureyes-no-index"

    def run(
        self,
        *args: str,
        stdin: bytes | IO[bytes] = b"",
        env: Mapping[str, str] | None = None,
        settings: Mapping[str, str] | None = None,
        ok: Sequence[int] | None = (0,),
        timeout: float = TIMEOUT_SECONDS,
    ) -> GitOutput:
        """Raises unless the exit code is in `ok`; None accepts any."""
        source, data = (subprocess.PIPE, stdin) if isinstance(stdin, bytes) else (stdin, None)
        with self._start(args, source, subprocess.PIPE, env or {}, settings or {}) as process:
            try:
                stdout, stderr = process.communicate(data, timeout)
            except subprocess.TimeoutExpired:
                _stop(process)
                raise GitTimeout(f"git {args[0]} did not finish in {timeout:g} s") from None
        output = GitOutput(process.returncode, stdout, stderr.decode(errors="replace").strip())
        if ok is not None and output.code not in ok:
            raise GitError(f"git {args[0]} failed: {output.stderr}")
        return output

    @contextmanager
    def stream(self, *args: str, stdin: bytes) -> Iterator[IO[bytes]]:
        """Standard output as it comes. It ends early if the time limit passes."""
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            with self._start(args, source, subprocess.DEVNULL, {}, {}) as process:
                assert process.stdout is not None
                deadline = threading.Timer(TIMEOUT_SECONDS, _stop, [process])
                deadline.daemon = True
                deadline.start()
                try:
                    yield process.stdout
                finally:
                    deadline.cancel()

    def _start(
        self,
        args: Sequence[str],
        stdin: int | IO[bytes],
        stderr: int,
        env: Mapping[str, str],
        settings: Mapping[str, str],
    ) -> "subprocess.Popen[bytes]":
        # Settings travel in the environment, since other users can read a command line.
        config = {**_SETTINGS, **settings}
        environment = {k: v for k, v in os.environ.items() if k.upper() in _INHERITED}
        environment |= _ISOLATION
        environment |= {
            "GIT_DIR": str(self.git_dir),
            "GIT_INDEX_FILE": str(self.index),
            "GIT_CONFIG_COUNT": str(len(config)),
            **env,
        }
        for index, (key, value) in enumerate(config.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return subprocess.Popen(
            [b"git", *map(encode, args)],
            cwd=self.git_dir,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Ends the whole group: git's transport helper is a child that holds the pipes."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
