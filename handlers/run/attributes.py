"""A Builder's files as `git add` would store them. No program of the repository's is run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from forge.git_process import decode, encode
from forge.objects import Objects
from handlers.run.scratch_repository import objects_of, rule_files, scratch_repository
from policies.paths.attributes import (
    CONVERSIONS,
    ENCODING,
    FILTER,
    Attributes,
    cannot_store,
    conversions,
    named,
)
from policies.paths.diffs import EXECUTABLE, FILE, Entry


class CannotStore(Exception):
    """The message names the path, and says what to do."""


def as_added(
    git: Objects, base: Mapping[str, Entry], put: Sequence[Entry], read: Callable[[str], bytes]
) -> list[Entry]:
    """By the base's attributes, or a Builder could choose them. Writes all the blobs."""
    blobs = {entry.blob for entry in put}
    twins = [entry for entry in base.values() if entry.blob in blobs]
    unchanged = {(entry.path, entry.blob) for entry in twins}  # but for their modes
    new = [e for e in put if e.mode in (FILE, EXECUTABLE) and (e.path, e.blob) not in unchanged]
    found = attributes_of(git, base.values(), {entry.path for entry in (*new, *twins)})
    # A file that is moved or copied, such as a pointer, has been through its filter already.
    filtered = {(entry.blob, named(found[entry.path], FILTER)) for entry in twins}
    for entry in new:
        attributes = found[entry.path]
        driver = named(attributes, FILTER)
        if driver and (entry.blob, driver) in filtered:
            continue
        if attributes and (why := cannot_store(entry.path, attributes, read(entry.path))):
            raise CannotStore(why)
    rules = {entry.path: rule for entry in new if (rule := conversions(found[entry.path]))}
    git.write_blobs(read(entry.path) for entry in put if entry.path not in rules)
    converted = _converted(git, base, rules, read) if rules else {}
    return [replace(entry, blob=converted.get(entry.path, entry.blob)) for entry in put]


def attributes_of(git: Objects, base: Iterable[Entry], paths: set[str]) -> dict[str, Attributes]:
    found: dict[str, dict[str, str]] = defaultdict(dict)
    if rules := rule_files(base, ".gitattributes"):
        with scratch_repository(git, rules) as scratch:
            answer = scratch.run(
                *("check-attr", "--cached", "--stdin", "-z", *CONVERSIONS, FILTER, ENCODING),
                stdin=encode("".join(f"{path}\0" for path in paths)),
            )
        fields = decode(answer.stdout).split("\0")[:-1]
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if value != "unspecified":
                found[path][name] = value
    return {path: found[path] for path in paths}


def _converted(
    git: Objects, base: Mapping[str, Entry], rules: Mapping[str, str], read: Callable[[str], bytes]
) -> dict[str, str]:
    """Each path's blob. The files go by numbers, so that no Builder names a path on the host."""
    paths = {str(number): path for number, path in enumerate(rules)}
    # `text=auto` leaves a file alone if the index has it with CRLF.
    before = [
        Entry(name, FILE, base[path].blob)
        for name, path in paths.items()
        if path in base and base[path].mode in (FILE, EXECUTABLE)
    ]
    with scratch_repository(git, before) as scratch:
        (tree := scratch.git_dir / "tree").mkdir()
        lines = "".join(f"{name} {rules[path]}\n" for name, path in paths.items())
        (tree / ".gitattributes").write_bytes(encode(lines))
        for name, path in paths.items():
            (tree / name).write_bytes(read(path))
        scratch.run(
            *("-C", str(tree), "update-index", "--add", "--stdin"),
            stdin="\n".join(paths).encode(),
            env={"GIT_WORK_TREE": str(tree), "GIT_OBJECT_DIRECTORY": str(objects_of(git))},
        )
        listed = decode(scratch.run("ls-files", "--stage").stdout).splitlines()
    return {paths[name]: blob for _, blob, _, name in map(str.split, listed)}
