"""What a change's own tests do without the rest of it. It informs, and blocks nothing."""

import re
from collections.abc import Iterable
from typing import Literal

from policies.paths.diffs import SUBMODULE, Entry, FileChange
from policies.runs.requests import RunResult
from policies.runs.verdicts import is_a_test

RedGreen = Literal["none", "red", "green", "unloaded", "base", "unknown"]

# How test runners and compilers say that no test ran.
_UNLOADED = re.compile(
    r"ERROR collecting|errors? during collection|ImportError while|Failed to import test module"
    r"|Cannot find (?:module|package)|does not provide an export named|Test suite failed to run"
    r"|Failed Suites|Failed to (?:resolve import|load url)|error TS\d+|\[(?:build|setup) failed\]"
    r"|could not compile|COMPILATION ERROR|Compilation failed|LoadError|error CS\d+"
)
_COULD_NOT_START = (126, 127)


def changed_tests(changes: Iterable[FileChange]) -> list[Entry]:
    """Those that were added or edited."""
    return [
        Entry(change.path, change.new_mode, change.new_blob)
        for change in changes
        if is_a_test(change.path) and not change.deleted and change.new_mode != SUBMODULE
    ]


def red_green(with_tests: RunResult, base_alone: RunResult | None) -> RedGreen:
    """`base_alone` ran the commands that failed, on the base as it is."""
    if with_tests.outcome == "passed":
        return "green"
    if base_alone is None or base_alone.outcome not in ("passed", "failed"):
        return "unknown"
    failing_anyway = {ran.command for ran in base_alone.commands if ran.exit_code}
    own = [r for r in with_tests.commands if r.exit_code and r.command not in failing_anyway]
    if not own:
        return "base"
    unloaded = any(r.exit_code in _COULD_NOT_START or _UNLOADED.search(r.output) for r in own)
    return "unloaded" if unloaded else "red"
