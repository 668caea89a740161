"""What git says of a tree and of the difference between two."""

from dataclasses import dataclass

ABSENT = "000000"
FILE = "100644"
EXECUTABLE = "100755"
LINK = "120000"
SUBMODULE = "160000"


@dataclass(frozen=True, slots=True)
class Entry:
    """One path of a tree. Bytes that are not UTF-8 are kept in `path` as surrogate escapes."""

    path: str
    mode: str
    blob: str


@dataclass(frozen=True)
class FileChange:
    """One changed path. Rename detection is off, so a move is a deletion and an addition."""

    path: str
    old_mode: str = FILE
    new_mode: str = FILE
    old_blob: str = ""
    new_blob: str = ""

    @property
    def added(self) -> bool:
        return self.old_mode == ABSENT

    @property
    def deleted(self) -> bool:
        return self.new_mode == ABSENT
