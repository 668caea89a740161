"""Splits an issue into its named sections and the rest, however the headings were typed."""

import re
from dataclasses import dataclass, field

from policies.text.markdown_blocks import blocks
from policies.text.spelling import nearest

TASK, RADIUS, STACKED = "Task", "Blast radius", "Stacked on"
ACCEPTANCE, CONTRACT, BUDGET, TARGET = "Acceptance", "Contract", "Budget", "Target"

_NAMES = {
    name.replace(" ", "").lower(): name
    for name in (TASK, RADIUS, STACKED, ACCEPTANCE, CONTRACT, BUDGET, TARGET)
} | {"acceptancecommand": ACCEPTANCE, "targetbranch": TARGET}
# Their value may follow the heading on its line.
_ONE_LINE = (RADIUS, STACKED, BUDGET, ACCEPTANCE, TARGET)
VERBATIM = "markdown"  # a section that is only a block in this language stands for its content
_BOLD_LEVEL = 7
_MAX_HEADING = 2000

_HASHES = re.compile(r" {0,3}(#{1,6})(?!#)(\s*)(.*)")
_BOLD = re.compile(r"\s*(?:\*\*+|__|<(?:b|strong|h[1-6]|summary)>)(.+?)(?:\*\*+|__|</\w+>)(.*)")
_PLAIN = re.compile(r"\s*(blast[ -]radius|stacked on)\s*(?::|$|(?=#\d|https?:))(.*)", re.I)
_MARKER = re.compile(r"^(?:>\s*)*(?:(?:[-*+\u2022]|\d{1,3}[.)])\s+|-$)*(?:\[[ xX]\]\s+)?")
_NOTHING = re.compile(r"[_*]*(?:no response|none|n/a|-+|\u2014)\.?[_*]*", re.I)


@dataclass(frozen=True)
class TextLine:
    source: str
    code: str | None = None  # inside a code block, the line without its indent; "" on a fence

    @property
    def item(self) -> str:
        """The line without its bullet, number or check box."""
        return (_MARKER.sub("", self.source.strip()) if self.code is None else self.code).strip()

    @property
    def listed(self) -> bool:
        return self.code is None and self.item != self.source.strip()


@dataclass
class IssueSection:
    name: str | None  # None for ordinary text, which includes its own heading
    level: int = 0
    lines: list[TextLine] = field(default_factory=list)
    meant: str | None = None  # the section that its heading seems to be a mistyping of

    @property
    def empty(self) -> bool:
        if any(line.source.endswith(f"```{VERBATIM}") for line in self.lines):
            return False
        return all(not line.item or _NOTHING.fullmatch(line.item) for line in self.lines)


@dataclass(frozen=True)
class _Heading:
    title: str
    level: int
    value: str = ""  # what follows on the same line


def split_sections(text: str) -> list[IssueSection]:
    source = text.split("\n")
    lines = [TextLine(line) for line in source]
    underlined: dict[int, int] = {}
    rules = set()
    for block in blocks(text):
        if block.kind in ("fence", "code_block"):
            content = block.token.content.split("\n")
            content = [""] * (block.kind == "fence") + content + [""]
            for at, code in zip(range(block.start, block.end), content, strict=False):
                lines[at] = TextLine(source[at], code)
        elif block.kind == "heading" and block.token.markup in "-=" and not block.quoted:
            underlined[block.end - 2] = int(block.token.tag[1])
            rules.add(block.end - 1)
        elif block.kind == "hr" and source[block.start].strip() != "***":
            rules.add(block.start)

    sections = [IssueSection(None)]
    for at, line in enumerate(lines):
        current = sections[-1]
        heading = None if line.code is not None else _heading(line.source, underlined.get(at))
        name = _name(heading.title) if heading else None
        if heading and name:
            value = [TextLine(heading.value)] if heading.value else []
            sections.append(IssueSection(name, heading.level, value))
        elif heading and (meant := _meant(heading.title)):
            sections.append(IssueSection(None, lines=[line], meant=meant))
        elif heading and (_ends(current, heading) or _bounds_criteria(current, line)):
            sections.append(IssueSection(None, lines=[line]))
        elif at in rules and current.name and not current.lines:
            continue  # the heading's own underline
        elif at in rules and current.name not in (None, TASK, CONTRACT):
            sections.append(IssueSection(None))
        else:
            current.lines.append(line)
    return sections


def lists_criteria(section: IssueSection) -> bool:
    """Under this heading nothing is a command, and the text stays in the task."""
    return bool(section.lines) and _is_criteria(section.lines[0].source)


def _bounds_criteria(section: IssueSection, heading: TextLine) -> bool:
    return section.name is None and (lists_criteria(section) or _is_criteria(heading.source))


def _is_criteria(line: str) -> bool:
    return len(line) < _MAX_HEADING and _letters(line) == "acceptancecriteria"


def _heading(line: str, underlined: int | None) -> _Heading | None:
    line = " ".join(line[:_MAX_HEADING].split()) if len(line) <= _MAX_HEADING else ""
    if hashes := _HASHES.fullmatch(line):
        title, _, value = hashes[3].partition(":")
        if plain := _PLAIN.fullmatch(hashes[3]):
            title, value = plain[1], plain[2]
        elif value.strip("*_# ") and _name(title) not in _ONE_LINE:
            title = hashes[3]
        if _name(title) or (hashes[2] and not title.isdigit()):
            return _Heading(title, len(hashes[1]), _inline_value(title, value))
    if bold := _BOLD.fullmatch(re.sub(r"^(?:<details>|[-*+] )", "", line)):
        title, value = bold[1], re.sub(r"</\w+>|<br>", "", bold[2]).strip()
        labelled = title.rstrip().endswith(":") or value.startswith(":") or not value
        if _name(title) and (labelled or _name(title) == STACKED):
            return _Heading(title, _BOLD_LEVEL, value.removeprefix(":").strip())
        # `**/tests/**` and `__pycache__` are paths.
        if not value.strip(":") and "/" not in title and line.startswith(("**", "<")):
            return _Heading(title, _BOLD_LEVEL)
    if plain := _PLAIN.fullmatch(line):
        return _Heading(plain[1], underlined or _BOLD_LEVEL, plain[2].strip())
    if underlined and (_name(line) or _meant(line)):
        return _Heading(line, underlined)
    if line.endswith(":") and _name(line) and _name(line) != TASK:
        return _Heading(line, _BOLD_LEVEL)
    if underlined and re.fullmatch(r"[A-Z][\w ]*", line) and not re.search("file$|^[A-Z]+$", line):
        return _Heading(line, underlined, value=line)  # but Makefile and LICENSE are paths
    return None


def _inline_value(title: str, value: str) -> str:
    """Stars that close a bold title are no value, but after a plain one they are a pattern."""
    return value.strip() if value.strip("*_#: " if title.startswith(("*", "_")) else "#: ") else ""


def _ends(section: IssueSection, heading: _Heading) -> bool:
    if heading.value and section.empty:
        return False  # a value with a rule under it, not a heading
    if section.name == CONTRACT:
        return heading.level <= section.level
    return section.name is not None


def _letters(title: str) -> str:
    if "/" in re.sub(r"</\w+>", "", title):
        return ""
    return re.sub(r"\(.*\)|</?\w+>|[\W\d_]", "", title[:200].lower())


def _name(title: str) -> str | None:
    return _NAMES.get(_letters(title))


def _meant(title: str) -> str | None:
    close = nearest(_letters(title), ("blastradius", "stackedon", "acceptance"), cutoff=0.85)
    return _NAMES[close] if close else None
