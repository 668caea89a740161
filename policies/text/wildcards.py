"""Names in which `*` stands for any text."""


def fits(pattern: str, text: str) -> bool:
    """Each piece is taken at its first place, so nothing backtracks."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    at = len(first)
    for piece in middle:
        if (found := text.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return text.startswith(first) and text[at:].endswith(last)
