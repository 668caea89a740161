"""YAML as plain data with line numbers, within limits.

Scalars stay text, so `1.10` keeps its zero and the command `true` is not a Boolean.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

Location = tuple[str | int, ...]

_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = "put quotes around a value that starts with *, @, ! or `"


class YamlError(ValueError):
    def __init__(self, line: int, message: str, found: str | None = None) -> None:
        super().__init__(message)
        self.line, self.message, self.found = line, message, found


@dataclass
class Document:
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    repeats: list[tuple[Location, int]] = field(default_factory=list)  # keys given again


def read_yaml(
    text: str,
    *,
    max_values: int,
    max_depth: int,
    any_tag: bool = False,
    unquoted: Callable[[str], str] = str,
) -> Document:
    """Raises YamlError. An alias counts for all that it stands for.

    Each value that has no quotes goes through `unquoted`.
    """
    try:
        return _Reader(text, max_values, max_depth, any_tag, unquoted).read()
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(line, "holds a control character; remove it") from None
    except MarkedYAMLError as error:
        raise _explain(error, text) from None
    except YamlError:
        raise
    except (AssertionError, OverflowError, ValueError) as error:
        # The parser raises these for an unknown %YAML version and for impossible escapes.
        raise YamlError(1, "is not valid YAML", str(error)) from None


def _explain(error: MarkedYAMLError, text: str) -> YamlError:
    problem = str(error.problem)
    unclosed = "flow" in str(error.context) or "quoted" in str(error.context)
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    at = text[error.problem_mark.index :][:1]
    if at == "\t":
        mark, advice = error.problem_mark, "indent with spaces, not tabs"
    elif at == "`" and "```" in text:
        mark, advice = error.problem_mark, "remove the ``` lines around it"
    elif (space := text.find("\xa0", 0, error.problem_mark.index)) >= 0:
        line = text.count("\n", 0, space) + 1
        return YamlError(line, "is not valid YAML; replace the no-break space with a plain one")
    elif "cannot start any token" in problem or "alias" in str(error.context):
        mark, advice = error.problem_mark, _QUOTE_IT
    elif unclosed:
        advice = "close each bracket and quote, and put quotes around text that holds one"
    else:
        advice = "check the indentation, and put quotes around text that holds a colon"
    found = "".join(text.split("\n")[mark.line : mark.line + 1]).strip()
    return YamlError(mark.line + 1, f"is not valid YAML; {advice}", found or None)


class _Reader:
    def __init__(
        self,
        text: str,
        max_values: int,
        max_depth: int,
        any_tag: bool,
        unquoted: Callable[[str], str],
    ) -> None:
        self.unquoted = unquoted
        self.events = YAML(typ="safe", pure=True).parse(text)
        self.max_values, self.max_depth, self.any_tag = max_values, max_depth, any_tag
        self.document = Document()
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def read(self) -> Document:
        for event in self.events:
            if isinstance(event, events.NodeEvent):
                data = self._value(event, ())
                if data is not None and self.document.data is not None:
                    raise YamlError(_line(event), "holds a second YAML document; remove the ---")
                if data is not None:
                    self.document.data = data
        return self.document

    def _value(self, event: Any, at: Location) -> Any:
        if len(at) > self.max_depth:
            raise YamlError(_line(event), f"is nested more than {self.max_depth} deep")
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"uses an alias that is not defined; {_QUOTE_IT}"
                raise YamlError(_line(event), message, f"*{event.anchor}")
            value, size = self.anchors[event.anchor]
            self._count(event, size)
            return value
        if event.tag and not self.any_tag and not str(event.tag).startswith("tag:yaml.org,2002:"):
            raise YamlError(_line(event), f"uses a YAML tag; {_QUOTE_IT}", str(event.tag))
        before = self.values
        self._count(event, 1)
        if isinstance(event, events.MappingStartEvent):
            value = self._mapping(at)
        elif isinstance(event, events.SequenceStartEvent):
            value = self._sequence(at)
        else:
            # Long text weighs more, or aliases could multiply it without limit.
            self._count(event, len(event.value) // 64)
            text = event.value if event.style else self.unquoted(event.value)
            value = None if not event.style and text in _NULLS else text
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - before)
        return value

    def _sequence(self, at: Location) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), events.SequenceEndEvent):
            self.document.lines[*at, len(items)] = _line(event)
            items.append(self._value(event, (*at, len(items))))
        return items

    def _mapping(self, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self.events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                raise YamlError(_line(event), "has a key that is not plain text")
            key = event.value
            if key in own:
                self.document.repeats.append(((*at, key), _line(event)))
            self.document.lines[*at, key] = _line(event)
            value = self._value(next(self.events), (*at, key))
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    merged = source | merged
            else:
                own[key] = value
        return merged | own

    def _count(self, event: Any, values: int) -> None:
        self.values += values
        if self.values > self.max_values:
            message = f"holds more than {self.max_values:,} values, counting what aliases repeat"
            raise YamlError(_line(event), message)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
