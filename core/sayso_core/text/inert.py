"""Other people's text, made harmless for a terminal, a spreadsheet or a chat message."""

import json
import unicodedata

# These characters count as printable, yet cannot be seen.
_BLANK = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def visible(text: str) -> str:
    """Control and formatting characters become their JSON escapes, so JSON stays JSON."""
    if text.isprintable() and _BLANK.isdisjoint(text):
        return text
    return "".join(
        char if char.isprintable() and char not in _BLANK else json.dumps(char)[1:-1]
        for char in text
    )


def as_cell(text: str) -> str:
    """A spreadsheet reads a cell that starts with an apostrophe as text."""
    text = visible(text)
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if first.startswith(("=", "+", "-", "@")) else text
