"""What a path's git attributes mean for a file that a Builder wrote there.

Builders get files as git stores them, in UTF-8 whatever the encoding. Only Git LFS's are filled.
"""

from collections.abc import Mapping

# Git itself applies these, and to a file that is already as it stores it they do nothing.
CONVERSIONS = ("text", "eol", "crlf", "ident")
FILTER = "filter"
ENCODING = "working-tree-encoding"

# By name: "set", "unset" or a value. Those that are not specified are absent.
Attributes = Mapping[str, str]


def named(attributes: Attributes, name: str) -> str | None:
    value = attributes.get(name)
    return None if value in ("set", "unset", "") else value


def conversions(attributes: Attributes) -> str:
    """As a line of .gitattributes spells them."""
    return " ".join(
        {"set": name, "unset": f"-{name}"}.get(value, f"{name}={value}")
        for name, value in attributes.items()
        if name in CONVERSIONS
    )


def cannot_store(path: str, attributes: Attributes, content: bytes) -> str | None:
    """Why this new content cannot be committed there, if so."""
    if driver := named(attributes, FILTER):
        what = "Git LFS" if driver == "lfs" else f"the filter {driver}"
        return (
            f"{path} cannot be committed: .gitattributes sends it through {what}, which Foureyes"
            " does not run. Do without that file, or escalate so that a person adds it."
        )
    if (encoding := named(attributes, ENCODING)) and not _is_utf8_text(content):
        return (
            f"{path} cannot be committed: it is not UTF-8 text. Write it in UTF-8, as git stores"
            f" it; .gitattributes has git turn it into {encoding} when it is checked out."
        )
    return None


def _is_utf8_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="ignore").encode() == content
