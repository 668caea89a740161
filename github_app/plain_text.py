"""What the App wrote for GitHub, as text for a terminal."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from policies.messages.markdown import JOINER

_PARSER = MarkdownIt("commonmark").enable("table")


def plain_text(markdown: str) -> str:
    """Control characters are left for whoever prints it to spell out."""
    root = SyntaxTreeNode(_PARSER.parse(markdown))
    return "\n\n".join(filter(None, map(_text, root.children))).replace(JOINER, "")


def _text(node: SyntaxTreeNode) -> str:
    parts = [_text(child) for child in node.children]
    match node.type:
        case "softbreak" | "hardbreak":
            return "\n"
        case "html_block" | "html_inline":
            return html.unescape(re.sub(r"<[^<>]*>", "", node.content)).strip()
        case "fence" | "code_block":
            return "\n".join(f"    {line}" for line in node.content.rstrip("\n").split("\n"))
        case "link" if "".join(parts) != node.attrs["href"]:
            return f"{''.join(parts)} ({node.attrs['href']})"
        case "bullet_list" | "ordered_list":
            return "\n".join(_items(node, parts))
        case "list_item" | "blockquote" | "table" | "thead" | "tbody":
            return "\n".join(parts)
        case "tr":
            return "; ".join(filter(None, parts))
    return "".join(parts) if parts else node.content


def _items(node: SyntaxTreeNode, texts: list[str]) -> Iterator[str]:
    for item, text in zip(node.children, texts, strict=True):
        mark = f"{item.info}. " if item.info else "- "
        yield mark + text.replace("\n", "\n" + " " * len(mark))
