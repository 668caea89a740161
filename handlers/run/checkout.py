"""A tree as files for a container: what it takes from one that the engine has, and what is sent."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

from forge.git import Git
from handlers.run import messages
from handlers.run.filled import Filled
from handlers.run.outside import Outside
from handlers.run.own_repository import blob_pack, own_repository
from policies.config import Policy
from policies.paths.diffs import Entry
from policies.paths.sets import PathSet
from policies.runs.requests import RunRequest
from policies.runs.role_trees import role_tree
from policies.runs.tree_changes import (
    SHARED_FROM_BYTES,
    SHARED_FROM_FILES,
    TreeChanges,
    is_near,
    tree_changes,
)
from sandbox.archives import FOLDER, File, FileListing, in_git
from sandbox.containers import Sandbox
from sandbox.errors import Unfit
from sandbox.images import Image
from sandbox.shared_trees import OBJECTS, SHARED, SharedTree
from sandbox.volumes import Start

FILES_BETWEEN_POLLS = 1000


class Checkout:
    """One tree of a run. `resent` are paths whose reading the volume is to note."""

    def __init__(
        self,
        git: Git,
        policy: Policy,
        request: RunRequest,
        outside: Outside,
        entries: Sequence[Entry],
        resent: Collection[str] = (),
    ) -> None:
        self._git, self._policy, self._request, self._outside = git, policy, request, outside
        self._tracked, self._resent = entries, frozenset(resent)
        self.filled = self._fill(entries)
        self._shared: SharedTree | None = None
        self._changes = TreeChanges((), self.filled.entries, (), ())

    @contextmanager
    def started(
        self, sandbox: Sandbox, image: Image, poll: Callable[[], None]
    ) -> Iterator[tuple[Start, Iterator[File]]]:
        entries, size = self.filled.entries, self.filled.size
        is_large = len(entries) >= SHARED_FROM_FILES or size(entries) >= SHARED_FROM_BYTES
        with ExitStack() as cleanup:
            start = Start()
            if is_large and self._base and sandbox.engine.has_overlays:
                make = partial(self._share, sandbox, image, poll)
                shared = cleanup.enter_context(
                    sandbox.trees.held(self._family, self._fits, make, poll)
                )
                changes = self._changes
                kept_size = shared.size - size(changes.dropped)
                start = Start(shared, changes.kept, changes.removed, kept_size)
            self._check_size(start.size + size(self._changes.put))
            # The repository is made while the container starts.
            scratch = cleanup.enter_context(ExitStack())
            maker = cleanup.enter_context(ThreadPoolExecutor(1, "checkout"))
            self._own_files = maker.submit(self._repository, scratch).result
            yield start, self._files()

    def undoing(self, found: FileListing) -> Iterator[File]:
        """What makes the tree as it was at the start, but for files that were added."""
        entries = self.filled.entries
        yield from self.filled.files([e for e in entries if found.entries.get(e.path) != e])
        yield from self._own_files()

    def _files(self) -> Iterator[File]:
        put = self._changes.put
        yield from self.filled.files(put)
        folders = self._resent.difference(entry.path for entry in put)
        yield from (File(path, mode=FOLDER) for path in folders if not in_git(path))
        yield from self._own_files()

    @cached_property
    def _base(self) -> str | None:
        """The newest commit of the run's history that has landed."""
        target = self._request.target or self._request.trunk
        if self._request.commit == target:
            return target
        return next(iter(self._git.merge_bases(self._request.commit, target)), None)

    @cached_property
    def _family(self) -> str:
        """An earlier tree may hold in the open what has since been moved among the hidden files."""
        said = [str(self._git.path), *self._policy.hidden]
        if self._policy.hidden:
            entries = self._git.entries(self._request.target or self._request.trunk)
            inside = PathSet(self._policy.hidden).inside(entry.path for entry in entries)
            said += (f"{entry.blob} {entry.path}" for entry in entries if entry.path in inside)
        return hashlib.sha256(ascii(said).encode()).hexdigest()

    def _fits(self, shared: SharedTree) -> bool:
        """Only the run's own past, since its repository can read all of a shared tree's blobs."""
        assert self._base
        is_base = shared.commit == self._base
        if not is_base and not (
            self._git.has(shared.commit) and self._git.is_ancestor(shared.commit, self._base)
        ):
            return False
        changes = tree_changes(shared.entries(), self.filled.entries, self._resent)
        put, files = changes.put, len(self.filled.entries)
        self._shared, self._changes = shared, changes
        return is_base or is_near(shared.size, files, self.filled.size(put), len(put))

    def _share(self, sandbox: Sandbox, image: Image, poll: Callable[[], None]) -> SharedTree:
        git, base = self._git, self._base
        assert base
        tracked = role_tree("builder", git.entries(base), [], self._policy.hidden)
        filled = self._fill(tracked)
        self._check_size(size := filled.size(filled.entries))

        def files() -> Iterator[File]:
            for number, file in enumerate(filled.files(filled.entries)):
                if number % FILES_BETWEEN_POLLS == 0:
                    poll()
                yield file

        self._changes = tree_changes(filled.entries, self.filled.entries, self._resent)
        with blob_pack(git, tracked) as objects:
            self._shared = sandbox.trees.make(
                image, self._family, base, filled.entries, size, files(), objects
            )
        return self._shared

    def _fill(self, tracked: Sequence[Entry]) -> Filled:
        """Half of the budget is left for what the run writes."""
        trunk, room = self._request.trunk, self._request.limits.disk // 2
        return Filled(self._git, self._outside, tracked, trunk, self._policy.hidden, room)

    def _check_size(self, size: int) -> None:
        if size > self._request.limits.disk:
            raise Unfit(messages.tree_too_large(size, self._request.limits))

    def _repository(self, cleanup: ExitStack) -> list[File]:
        lent = {entry.blob for entry in self._changes.kept} - self.filled.lent_by_others
        lender = f"{SHARED}/{OBJECTS}" if self._shared else None
        tag = self._outside.tag(self._base) if self._tracked and self._base else None
        return cleanup.enter_context(
            own_repository(self._git, self._tracked, self.filled.large_paths, tag, lender, lent)
        )
