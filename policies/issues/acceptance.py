"""An issue's Acceptance: commands, which are run, and criteria in words, which are judged."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from policies.issues.sections import TextLine

MAX_CRITERIA = 30

_SENTENCE = re.compile(r"[A-Z][a-z']*[,:]?\s+\S|[A-Z][a-z]+[.!:]$")
_SIMPLE_COMMAND = re.compile(r"(?!(?:if|for|while|until|case|set)\b)(?:[^;|&#\\<(){}]|&&)+(?<!&)")
_RUN_THIS = re.compile(
    r"(?:(?:please )?(?:run|execute|check with|verify with):? )?`+[^`]+`+"
    r"(?:,? (?:and (?:it|they) )?(?:must |should |still )*"
    r"(?:pass(?:es)?|succeeds?|exits? (?:with )?0|(?:is|be) green))?[.;]?",
    re.I,
)
_PLAIN_WORD = re.compile(r"[\w'\u2019]+(?:-\w+)*[,.:!]?")
_PROGRAMS = re.compile(
    r"make|just|task|tox|nox|py(?:test|thon[\d.]*)|uvx?|poetry|hatch|pdm|ruff|mypy|np[mx]|pnpm"
    r"|yarn|node|bun|deno|go|cargo|mvn|gradle|bazel|dotnet|bundle|rake|rspec|mix|composer|swift"
    r"|c(?:make|test|at|mp|d)|(?:ba)?sh|test|true|false|grep|diff|git|echo|exit|set|ls"
)
# No command has one of these as a bare word, and few sentences lack them all.
_OF_SENTENCES = re.compile(
    r"the|an|is|are|be|was|has|have|its?|not?|should|must|can(?:not)?|when|with(?:out)?|than|sure"
    r"|works?|passes|exists?|shows|returns|still|stays?|remains?|above|below|accepts|supports"
    r"|prints|raises|fails|rejects|handles"
)
# A call, an abbreviation, or an exit code that is spoken of.
_STARTS_WORDS = re.compile(r"[\w.]+\(.*\) \S*[\w=<>]|[A-Z]{2,}s? [a-z]|exit (?:code|status)\b")
_BOUND = re.compile(r"[\w -]+ [<>]=? ?\d")
_COURTESY = re.compile(r"thanks\b|thank you|/?cc:? @", re.I)


@dataclass(frozen=True)
class Acceptance:
    command: str | None
    criteria: tuple[str, ...]
    rest: Sequence[TextLine]


def read_acceptance(lines: Sequence[TextLine]) -> Acceptance:
    """Where a line could be either, it is a criterion: words that are run cost an attempt."""
    if any(line.code for line in lines):
        script = "\n".join(line.code for line in lines if line.code is not None)
        commands = textwrap.dedent(script).strip().split("\n")
        words = [line for line in lines if line.code is None]
        return Acceptance(_all_of(commands), read_criteria(words, only_listed=True), words)
    commands, words = [], []
    for at, line in enumerate(lines):
        item = line.item.replace("\xa0", " ")
        if commands and not line.listed and _SENTENCE.match(item):
            # A remark on the commands.
            criteria = read_criteria(words) + read_criteria(lines[at:], only_listed=True)
            return Acceptance(_all_of(commands), criteria, [*words, *lines[at:]])
        is_an_order = item.count("`") < 100 and _RUN_THIS.fullmatch(item[:5000])
        if is_an_order:
            # Its backticks need not match.
            commands.append(item[item.index("`") : item.rindex("`")].strip("` "))
        elif _continues(line, words) or not item or _is_words(item, listed=line.listed):
            words.append(line)
        else:
            commands.append(item)
    return Acceptance(_all_of(commands) if commands else None, read_criteria(words), words)


def read_criteria(lines: Sequence[TextLine], *, only_listed: bool = False) -> tuple[str, ...]:
    found: list[str] = []
    for at, line in enumerate(lines):
        is_courtesy = not line.listed and _COURTESY.match(line.item)
        if line.code is not None or not line.item or is_courtesy:
            continue
        if found and _continues(line, lines[:at]):
            found[-1] += f" {line.item}"
        # What ends in a colon only leads to the list.
        elif line.listed or not (only_listed or line.item.rstrip("*_").endswith(":")):
            found.append(line.item)
    return tuple(dict.fromkeys(found))


def _continues(line: TextLine, before: Sequence[TextLine]) -> bool:
    """Whether it is the rest of a sentence that was wrapped."""
    return bool(before and before[-1].item) and not line.listed and line.source[:1].isspace()


def _is_words(item: str, *, listed: bool) -> bool:
    # What a command quotes may be in any language.
    words = re.sub(r"(?<!\w)(?:'[^']*'|\"[^\"]*\")", "''", item).split()
    if _SENTENCE.match(item) or item.startswith("`") or not words[0].isascii():
        return True
    if _STARTS_WORDS.match(item[:500]) or _COURTESY.match(item):
        return True
    if not _PLAIN_WORD.fullmatch(words[0]):
        return item.startswith(("*", "_"))
    has_options = any(word.startswith(("-", "|", "&", "<", ">", "$")) for word in words)
    reads_as_words = any(map(_OF_SENTENCES.fullmatch, words))
    if not has_options and ("`" in item or reads_as_words):
        return True
    if _PROGRAMS.fullmatch(words[0]):
        return False
    if has_options:
        return bool(reads_as_words or _BOUND.match(item[:500])) and not {"|", "&&"} & set(words)
    is_a_phrase = len(words) > 1 and all(map(_PLAIN_WORD.fullmatch, words))
    return not "".join(words).isascii() or (listed and is_a_phrase)


def _all_of(commands: list[str]) -> str:
    """A shell reports only its last line's result, and here every line must pass."""
    commands = [command.removeprefix("$ ") for command in commands]
    script = "\n".join(commands)
    if "\n" not in script.replace("\\\n", "") or script.startswith("set -e"):
        return script
    if all(_SIMPLE_COMMAND.fullmatch(command) for command in commands if command):
        return " && ".join(command.strip() for command in commands if command.strip())
    return f"set -e\n{script}"
