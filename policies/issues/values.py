"""Reads the short sections of an issue. Each reader also returns the lines that it left."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from policies.config.budget import Budget
from policies.issues.sections import TextLine
from policies.text.spelling import nearest

_REPO = r"[\w.-]{1,100}/[\w.-]{1,100}"
_REFERENCE = re.compile(
    rf"https?://[^/\s]+/(?P<linked>{_REPO})/(?:issues|pull)/(?P<in_url>[0-9]+)\S*"
    rf"|(?<![\w/.-])(?:(?P<named>{_REPO})?#\s?|gh-)(?P<number>[0-9]+)\b"
    r"|^`?(?P<bare>[0-9]+)`?$",
    re.I,
)
_SETTING = re.compile(r"([a-z_ -]{1,30}?)\s?[:=\s]\s?([^a-z:= ].*)|([a-z_ -]{1,30}):\s?(.*)", re.I)
_AMOUNT_FIRST = re.compile(r"([0-9].*?) ([a-z]+)", re.I)
_BRANCHES = re.compile(
    r"(?:the\s+)?(?:branch:?\s+)?([^\s,]+?(?:(?:,\s*|\s+and\s+)[^\s,]+?)*)(?:\s+branch)?\.?", re.I
)
_MAX_NUMBER = 2**31 - 1
_MAX_SETTINGS_LINE = 300


def read_parent(
    lines: Sequence[TextLine], repo: str
) -> tuple[int | None, list[TextLine], list[str]]:
    first = next(at for at, line in enumerate(lines) if line.item)
    end = first + 1
    while end < len(lines) and (lines[end].code is not None or _starts_with_reference(lines[end])):
        end += 1
    references = [m for line in lines[first:end] for m in _REFERENCE.finditer(line.item)]
    digits = {m["in_url"] or m["number"] or m["bare"] for m in references}
    numbers = {int(number[:12]) for number in digits}
    repos = {(m["linked"] or m["named"] or repo).lower() for m in references}
    if repos - {repo.lower()}:
        fault = "is in another repository; a stack stays within one"
    elif len(numbers) > 1 or (numbers and re.search(r"[0-9], ?[0-9]", lines[first].item)):
        fault = "names more than one parent; name only the nearest"
    elif not numbers or not 0 < min(numbers) <= _MAX_NUMBER:
        fault = "is not an issue; write its number, as in #12, or its address"
    else:
        return numbers.pop(), list(lines[end:]), []
    typed = " ".join(line.item for line in lines[first:end] if line.item)
    return None, [], [f"`{typed[:120]}` {fault}."]


def _starts_with_reference(line: TextLine) -> bool:
    return not line.item or bool(_REFERENCE.match(line.item))


def read_target(lines: Sequence[TextLine]) -> tuple[list[str], list[TextLine]]:
    """The branches that it begins with, and the rest. "Target" often heads a sentence instead."""
    found: list[str] = []
    for at, line in enumerate(lines):
        named = _BRANCHES.fullmatch(line.item[:_MAX_SETTINGS_LINE].replace("`", ""))
        if named:
            found += (word.strip("*\"'") for word in re.split(r",\s*|\s+and\s+", named[1]))
        elif line.item:
            return [name.removeprefix("refs/heads/") for name in found], list(lines[at:])
    return [name.removeprefix("refs/heads/") for name in found], []


def read_budget(lines: Sequence[TextLine]) -> tuple[Budget, list[TextLine], list[str]]:
    said: dict[str, str] = {}
    mistakes: list[str] = []
    rest: list[TextLine] = []
    for at, line in enumerate(lines):
        item = " ".join(re.sub(r"[`*{}\"]", "", line.item[:_MAX_SETTINGS_LINE]).split())
        if said and not lines[at - 1].source.strip() and _is_prose(line, item):
            rest += lines[at:]
            break
        for part in filter(None, re.split(r"[,;] ?(?=[A-Za-z]|$)|(?<=[a-z])[,;] ?", item)):
            typed, value = _setting(part)
            name = nearest(typed, Budget.model_fields)
            if name is None or typed.removesuffix("s") != name.removesuffix("s"):
                hint = f"Did you mean `{name}`?" if name else "Write lines such as `minutes: 10`."
                mistakes.append(f"`{part[:120]}` is not a limit. {hint}")
            elif name in said:
                mistakes.append(f"`{name}` is given twice; keep one.")
            else:
                said[name] = value
    try:
        return Budget.model_validate(said), rest, mistakes
    except ValidationError as error:
        faults = [f"`{e['loc'][0]}: {e['input']}` {e['ctx']['error']}." for e in error.errors()]
        return Budget(), rest, mistakes + faults


def _is_prose(line: TextLine, item: str) -> bool:
    name = nearest(_setting(item)[0], Budget.model_fields, cutoff=0.75)
    return bool(item) and line.code is None and not line.listed and name is None


def _setting(text: str) -> tuple[str, str]:
    if amount := _AMOUNT_FIRST.fullmatch(text):
        return amount[2].lower(), amount[1]
    if setting := _SETTING.fullmatch(text):
        name, value = (setting[1], setting[2]) if setting[1] else (setting[3], setting[4])
        return name.strip().lower(), value.partition(" #")[0].strip()
    return "", ""
