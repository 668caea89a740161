"""The App's parts of a pull request's description, among a template's text and people's own.

Each part lies between two comments, the first of which has a digest of it. A part that no longer
fits its digest is a person's, and so is all that lies between parts.
"""

import hashlib
import re
from collections.abc import Mapping

from policies.text.markdown_blocks import blocks

TEMPLATES = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?", re.I)
MAX_TEMPLATE_CHARACTERS = 10_000
_PART = re.compile(r"<!-- foureyes:(\w+) (\w+) -->\n(.*?)\n\n<!-- /foureyes:\1 -->", re.S)
_HEADINGS = {
    "task": re.compile(r"summary|descri|\bwhat\b|overview|purpose|motivation|^changes", re.I),
    "evidence": re.compile(r"\btest|verif|validat|\bqa\b", re.I),
}


def in_template(template: str, parts: Mapping[str, str]) -> str:
    """Each goes at the end of the section that asks for it; else the first above, the rest below.

    No box is ticked: that would be a claim which nobody has checked.
    """
    text = template.replace("\r\n", "\n").strip() if len(template) < MAX_TEMPLATE_CHARACTERS else ""
    lines = text.split("\n")
    starts = [one.start for one in blocks(text) if one.kind == "heading" and not one.quoted]
    ends = dict(zip(starts, [*starts[1:], len(lines)], strict=False))
    if not text:
        return "\n\n".join(_marked(name, body) for name, body in parts.items())
    places: dict[int, list[str]] = {}
    for number, (name, body) in enumerate(parts.items()):
        wanted = _HEADINGS.get(name)
        fitting = (at for at in starts if wanted and wanted.search(lines[at].lstrip("# ")))
        place = next((ends[at] for at in fitting), len(lines) if number else 0)
        places.setdefault(place, []).append(_marked(name, body))
    for place in sorted(places, reverse=True):
        lines.insert(place, "\n" + "\n\n".join(places[place]) + "\n")
    return "\n".join(lines).strip()


def brought_up_to_date(description: str, parts: Mapping[str, str]) -> str:
    def renewed(found: re.Match[str]) -> str:
        name, digest, body = found.groups()
        return _marked(name, parts[name]) if name in parts and digest == _digest(body) else found[0]

    # GitHub's own editor turns every line end into CRLF.
    plain = description.replace("\r\n", "\n")
    return description if (text := _PART.sub(renewed, plain)) == plain else text


def _marked(name: str, body: str) -> str:
    return f"<!-- foureyes:{name} {_digest(body)} -->\n{body}\n\n<!-- /foureyes:{name} -->"


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:12]
