"""Bare copies of GitHub's repositories. They are caches: deleting one loses nothing."""

import base64
import fcntl
import re
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from forge.cache import SizedCache
from forge.git import Git
from forge.git_process import GitError, GitOutput, GitProcess, decode, encode
from forge.objects import MissingObject, checked

TRANSFER_TIMEOUT_SECONDS = 1800
LISTING_TIMEOUT_SECONDS = 60
STALL_SECONDS = 60
KEPT_MONTHS = 3
SECONDS_PER_DAY = 86_400
RECHECK_SECONDS = 300
LARGE_FILE_DAYS = 30
SEARCHED_COMMITS = 20_000

HEADS = "refs/heads/"
LARGE_FILES = "lfs"
_TAGS = "refs/tags/"
_KEPT = "refs/kept/"
_FSCK = ("fsck", "--no-dangling", "--no-progress")
_MALFORMED = re.compile(r"notice: |(?:error|warning) in (?:commit|tree|tag|blob) \w+: \w+: ")
_TRANSPORT = {
    "http.followRedirects": "false",  # Git would send the token on to the new address.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": str(STALL_SECONDS),
    "fetch.unpackLimit": "1",  # A pack arrives whole or not at all, unlike loose objects.
    "maintenance.auto": "false",
    "gc.auto": "0",
}
_kept: SizedCache[bool] = SizedCache(2 * 1024 * 1024)
_tags: SizedCache[str] = SizedCache(256 * 1024)


class RemoteError(GitError):
    """The remote could not be reached or failed. A push may have arrived all the same."""


class StaleTip(GitError):
    """The branch is not where the push expected it. Nothing was changed."""


class PushRefused(GitError):
    """Nothing was changed. It is `transient` if no rule is named, as during an incident."""

    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.transient = transient


class Mirror(Git):
    def __init__(self, path: Path, url: str, token: Callable[[], str]) -> None:
        path = path.absolute()
        with _locked(path):
            if not (path / "objects").is_dir():
                shutil.rmtree(path, ignore_errors=True)
                path.mkdir()
                GitProcess(path).run("init", "--quiet", "--bare", "--template=")
        super().__init__(path)
        self.url = url
        self.token = token

    def branches(self) -> dict[str, str]:
        """Each branch's tip, as the remote has it now."""
        return {ref.removeprefix(HEADS): sha for ref, sha in self._refs("--heads").items()}

    def latest_tag(self, commit: str) -> str | None:
        """The newest in this commit's history. A tag that is made later shows within minutes."""
        key = (self._cache_key, commit, time.monotonic() // RECHECK_SECONDS)
        if (known := _tags.get(key)) is None:
            # Annotated ones go last, and win.
            refs = sorted(self._refs("--tags").items(), key=lambda ref: ref[0].endswith("^{}"))
            names = {sha: ref.removeprefix(_TAGS).removesuffix("^{}") for ref, sha in refs}
            walk = ("rev-list", f"--max-count={SEARCHED_COMMITS}", checked(commit), "--")
            history = decode(self._git.run(*walk).stdout).split() if names else []
            _tags.put(key, known := next((names[sha] for sha in history if sha in names), ""))
        return known or None

    def fetch(self, *shas: str) -> None:
        """Makes sure that these commits are here, and stay for some months."""
        refs = {sha: f"{_KEPT}{_month()}/{checked(sha)}" for sha in shas}
        refs = {sha: ref for sha, ref in refs.items() if not _kept.get((self._cache_key, ref))}
        if not refs:
            return
        with _locked(self.path):
            if missing := [sha for sha in refs if not self.has(sha)]:
                flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--stdin")
                fetched = self.remote("fetch", *flags, self.url, stdin="\n".join(missing))
                if "not our ref" in fetched.stderr:
                    raise MissingObject(f"the remote lacks a commit: {fetched.stderr}")
                require_success("fetch", fetched)
            for ref in refs.values():  # Left behind if git was killed; we hold the real lock.
                (self.path / f"{ref}.lock").unlink(missing_ok=True)
            script = "".join(f"update {ref} {sha}\n" for sha, ref in refs.items())
            self._git.run("update-ref", "--stdin", stdin=encode(script))
            for ref in refs.values():
                _kept.put((self._cache_key, ref), True)

    def fetch_pull(self, number: int) -> str:
        """A pull request's head, which for a fork is on none of our branches."""
        ref = f"refs/pull/{number:d}/head"
        sha = self._refs(patterns=[ref]).get(ref)
        if sha is None:
            raise MissingObject(f"the remote has no pull request {number}")
        self.fetch(sha)
        return sha

    def gc(self) -> None:
        """Lets go of commits that nobody has asked for in months, and repacks when it pays."""
        with _locked(self.path):
            refs = decode(self._git.run("for-each-ref", "--format=%(refname)", _KEPT).stdout)
            old = [ref for ref in refs.split() if int(ref.split("/")[2]) < _month() - KEPT_MONTHS]
            if old:
                (self.path / "packed-refs.lock").unlink(missing_ok=True)
                script = "".join(f"delete {ref}\n" for ref in old)
                self._git.run("update-ref", "--stdin", stdin=encode(script))
            settings = {"gc.autoDetach": "false", "maintenance.autoDetach": "false"}
            self._git.run("gc", "--auto", settings=settings, timeout=TRANSFER_TIMEOUT_SECONDS)
            self._cache_key = object()
            for file in self.path.glob(f"{LARGE_FILES}/*-*"):
                if time.time() - file.stat().st_mtime > LARGE_FILE_DAYS * SECONDS_PER_DAY:
                    file.unlink()

    def _refs(self, *flags: str, patterns: Collection[str] = ()) -> dict[str, str]:
        listed = self.remote(
            "ls-remote", *flags, self.url, *patterns, timeout=LISTING_TIMEOUT_SECONDS
        )
        require_success("ls-remote", listed)
        lines = (line.split("\t") for line in decode(listed.stdout).split("\n")[:-1])
        return {ref: sha for sha, ref in lines}

    def remote(
        self, *args: str, stdin: str = "", timeout: float = TRANSFER_TIMEOUT_SECONDS
    ) -> GitOutput:
        token = self.token()
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        settings = {**_TRANSPORT, "http.extraHeader": f"Authorization: Basic {basic}"}
        done = self._git.run(
            *args, stdin=encode(stdin), settings=settings, ok=None, timeout=timeout
        )
        stdout, stderr = decode(done.stdout), done.stderr
        if done.code:  # A proxy's error page may repeat the request.
            for secret in filter(None, (basic, token)):
                stdout, stderr = stdout.replace(secret, "***"), stderr.replace(secret, "***")
        return GitOutput(done.code, encode(stdout), stderr)


class Mirrors:
    """One mirror for each repository, by its id, which outlives a rename."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._root.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._open: dict[int, Mirror] = {}
        self._sound_until: dict[int, float] = {}
        self._lock = threading.Lock()

    def open(self, repo_id: int, url: str, token: Callable[[], str]) -> Mirror:
        path = self._root / f"{repo_id:d}.git"
        with self._lock:
            mirror = self._open.get(repo_id)
            if mirror is None or not path.is_dir():
                mirror = self._open[repo_id] = Mirror(path, url, token)
            mirror.url, mirror.token = url, token
            path.touch()
            return mirror

    def drop_if_damaged(self, repo_id: int) -> bool:
        """Has git check a mirror after a failure. The next use of a dropped one fetches it anew."""
        path = self._root / f"{repo_id:d}.git"
        with self._lock:
            # The check reads every object, and an outage of GitHub's fails many jobs.
            if time.monotonic() < self._sound_until.get(repo_id, 0) or not path.is_dir():
                return False
            self._sound_until[repo_id] = time.monotonic() + RECHECK_SECONDS
        report = GitProcess(path).run(*_FSCK, ok=None, timeout=TRANSFER_TIMEOUT_SECONDS)
        # Old histories hold malformed commits and trees, which git reports but can read.
        faults = [line for line in report.stderr.splitlines() if not _MALFORMED.match(line)]
        if report.code == 0 or not (faults or report.stdout):
            return False
        with self._lock:
            self._drop(repo_id, path)
            del self._sound_until[repo_id]
        self._empty_bin()
        return True

    def _drop(self, repo_id: int, path: Path) -> None:
        with _locked(path):  # Renamed first, so that no half of a mirror is opened.
            path.rename(self._root / f"{repo_id}-{time.time_ns()}.pruned")
        self._open.pop(repo_id, None)

    def _empty_bin(self) -> None:
        for path in self._root.glob("*.pruned"):
            shutil.rmtree(path, ignore_errors=True)

    def prune(
        self, keep: Collection[int] | None = None, unused_days: float | None = None
    ) -> list[int]:
        """Deletes mirrors that are not in `keep` or were not opened lately, and returns their ids.

        The others that are in use are compacted.
        """
        pruned = []
        for path in sorted(self._root.glob("*.git")):
            repo_id = int(path.stem)
            with self._lock:
                idle_days = (time.time() - path.stat().st_mtime) / SECONDS_PER_DAY
                unwanted = keep is not None and repo_id not in keep
                if unwanted or (unused_days is not None and idle_days > unused_days):
                    self._drop(repo_id, path)
                    pruned.append(repo_id)
        self._empty_bin()
        for mirror in self._open.copy().values():
            if mirror.path.is_dir():
                mirror.gc()
        return pruned


@contextmanager
def _locked(mirror: Path) -> Iterator[None]:
    """Excludes other threads and processes, and ends with the process that holds it."""
    with mirror.with_suffix(".lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _month() -> int:
    now = datetime.now(UTC)
    return now.year * 12 + now.month


def require_success(command: str, output: GitOutput) -> None:
    if output.code:
        raise RemoteError(f"git {command} failed: {output.stderr}")
