"""Reading what an agent reported. Whatever cannot be read is never a pass."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from policies.paths.diffs import FileChange
from policies.runs.requests import RunResult
from policies.text.excerpts import start_of

# Past this a model cannot hold the whole diff, so its approval would be of a part.
MAX_DIFF_BYTES = 400_000
MAX_REASON_BYTES = 4_000
MAX_CONTEXT_BYTES = 4_000
MAX_SUMMARY_BYTES = 2_000
MAX_ADVICE_BYTES = 12_000
MAX_LINE_COMMENTS = 25
RESULT_FILE = "/out/result.json"

_TEST_FILE = re.compile(
    r"""
    (?i:(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)/)
    | (?:^|/)(?:
        (?i:tests?(?:[_.-][^/]*)?)
        | [^/]*[_.-](?i:tests?|spec)\.[^/]+
        | [^/]*[a-z0-9](?:Tests?|Spec|IT)\.(?:java|kt|scala|groovy|cs|swift|php)
        | [^/]*\.(?:feature|bats|snap)
    )$
    """,
    re.VERBOSE,
)
_TEST_CONFIGURATION = re.compile(
    r"""
    conftest\.py | \.?pytest\.(?:ini|toml) | tox\.(?:ini|toml) | noxfile\.py | \.coveragerc
    | pyproject\.toml | setup\.cfg | package\.json | \.rspec | phpunit\.xml.* | \.mocharc.*
    | (?:jest|vitest|playwright|cypress|karma|ava)\.(?:conf|config|setup)\..*
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Finding:
    """On one acceptance criterion, counted from 1."""

    number: int
    met: bool
    evidence: str


@dataclass(frozen=True)
class LineComment:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Verdict:
    """With the outcome `none`, the reason says why there is no verdict."""

    outcome: Literal["approve", "reject", "blocked", "none"]
    reason: str
    context: str = ""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Stop:
    outcome: Literal["blocked", "escalate"]
    reason: str


@dataclass(frozen=True)
class Ask:
    """A Builder's, for the dependencies that it has written into these manifests."""

    reason: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Trace:
    reason: str = ""
    paths: tuple[str, ...] = ()
    breaks_contract: bool = False


def why_no_report(result: RunResult, agent: str) -> str | None:
    """Why this run's report cannot be taken as the agent's answer, if it cannot."""
    if result.outcome == "limit":
        return f"The {agent} was stopped at its limit of {result.limit}. {result.reason}".strip()
    if result.outcome != "finished":
        return f"The {agent} did not finish. {result.reason}".strip()
    if result.exit_code != 0:
        return f"The {agent} exited with code {result.exit_code}."
    if result.report is None:
        return f"The {agent} left no JSON object in {RESULT_FILE}."
    return None


def read_verdict(result: RunResult, criteria: int = 0, agent: str = "Verifier") -> Verdict:
    """An approval holds only with a finding that each of so many `criteria` is met."""
    if cause := why_no_report(result, agent):
        return Verdict("none", start_of(cause, MAX_REASON_BYTES))
    outcome, findings = _outcome(result), _findings(result)
    unmet = [
        f"Criterion {one.number} is not met: {one.evidence}" for one in findings if not one.met
    ]
    if outcome == "blocked":
        return Verdict("blocked", _reason(result))
    if outcome == "reject" or (outcome == "approve" and unmet):
        reason = start_of("\n".join([_reason(result), *unmet]), MAX_REASON_BYTES)
        return Verdict("reject", reason, findings=findings)
    if outcome != "approve":
        return Verdict("none", f"The {agent}'s outcome is none of approve, reject and blocked.")
    if missing := set(range(1, criteria + 1)) - {one.number for one in findings}:
        return Verdict("none", f"The {agent} gave no finding on criterion {min(missing)}.")
    return Verdict(
        "approve", _reason(result), _text(result, "context", MAX_CONTEXT_BYTES), findings
    )


def read_summary(result: RunResult) -> str:
    """A Builder's own account. It is no evidence."""
    return _text(result, "summary", MAX_SUMMARY_BYTES)


def read_replies(result: RunResult) -> dict[int, str]:
    """A Builder's, by the number of the thread."""
    given = ((_number(one.get("thread")), one.get("text")) for one in _objects(result, "replies"))
    return {
        thread: start_of(text.strip(), MAX_SUMMARY_BYTES)
        for thread, text in given
        if thread and isinstance(text, str) and text.strip()
    }


def read_advice(result: RunResult, agent: str) -> tuple[str | None, str, list[LineComment]]:
    """Why there is none, if so; its text; and its comments on lines."""
    text = _text(result, "reason", MAX_ADVICE_BYTES)
    cause = why_no_report(result, agent) or (None if text else f"The {agent}'s answer is empty.")
    comments = [
        LineComment(
            _in_repository(path), _number(one.get("line")), start_of(said, MAX_SUMMARY_BYTES)
        )
        for one in _objects(result, "comments")[:MAX_LINE_COMMENTS]
        if isinstance(path := one.get("path"), str) and isinstance(said := one.get("text"), str)
        if said.strip()
    ]
    return cause, text, comments


def read_stop(result: RunResult) -> Stop | None:
    """A Builder is believed when it gives up, however it exits: that lets nothing through."""
    match _outcome(result):
        case "blocked":
            return Stop("blocked", _reason(result))
        case "escalate":
            return Stop("escalate", _reason(result))
    return None


def read_ask(result: RunResult) -> Ask | None:
    is_one = result.outcome == "finished" and _outcome(result) == "dependency"
    return Ask(_reason(result), tuple(_paths(result))) if is_one else None


def read_trace(result: RunResult | None, changed_paths: Iterable[str]) -> Trace:
    """Tolerant, because a trace only chooses who gets a failure. It cannot make one pass."""
    if result is None or result.report is None:
        return Trace()
    reason = _text(result, "reason", MAX_REASON_BYTES)
    paths = _paths(result)
    if not paths and _outcome(result) != "blocked":
        paths = [path for path in changed_paths if _names(reason, path)]
    breaks_contract = str(result.report.get("breaks_contract")).lower() == "true"
    return Trace(reason, tuple(dict.fromkeys(paths)), breaks_contract)


def edited_tests(changes: Iterable[FileChange]) -> tuple[str, ...]:
    """Tests, and files that configure them, that existed and were changed or deleted."""
    return tuple(
        sorted(
            change.path
            for change in changes
            if not change.added
            and (
                _TEST_FILE.search(change.path)
                or _TEST_CONFIGURATION.fullmatch(change.path.rpartition("/")[2])
            )
        )
    )


def is_a_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path)) or path.rpartition("/")[2] == "conftest.py"


def _findings(result: RunResult) -> tuple[Finding, ...]:
    """That one is met counts only with its evidence."""
    found = (
        Finding(_number(one.get("number")), met, start_of(str(said or ""), MAX_SUMMARY_BYTES))
        for one in _objects(result, "criteria")
        if isinstance(met := one.get("met"), bool) and ((said := one.get("evidence")) or not met)
    )
    return tuple(one for one in found if one.number)


def _objects(result: RunResult, key: str) -> list[dict[str, Any]]:
    listed = (result.report or {}).get(key)
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _number(value: object) -> int:
    return int(str(value)) if re.fullmatch(r"[0-9]{1,18}", str(value)) else 0


def _paths(result: RunResult) -> list[str]:
    listed = (result.report or {}).get("paths")
    items = listed if isinstance(listed, list) else [listed]
    return [_in_repository(item) for item in items if isinstance(item, str) and item.strip()]


def _outcome(result: RunResult) -> str:
    return _text(result, "outcome", MAX_REASON_BYTES).lower()


def _reason(result: RunResult) -> str:
    return _text(result, "reason", MAX_REASON_BYTES) or "No reason was given."


def _text(result: RunResult, key: str, limit: int) -> str:
    value = (result.report or {}).get(key) or ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return start_of(text.strip(), limit)


def _in_repository(path: str) -> str:
    """Agents copy paths from tracebacks, as in /repo/src/a.py:12."""
    plain = start_of(path.strip(), MAX_REASON_BYTES)
    return re.sub(r"^(?:/repo/|\./|/)|(?::\d+){1,2}$", "", plain)


def _names(text: str, path: str) -> bool:
    whole = rf"(?<![\w./-])(?:/repo/|\./)?{re.escape(path)}(?![\w/-]|\.\w)"
    return path in text and re.search(whole, text) is not None
