"""Other people's text, made harmless for a spreadsheet or a chat message."""

import json
import unicodedata


def visible(text: str) -> str:
    """Control and formatting characters become their JSON escapes, so JSON stays JSON."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def as_cell(text: str) -> str:
    """A spreadsheet reads a cell that starts with an apostrophe as text."""
    text = visible(text)
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if first.startswith(("=", "+", "-", "@")) else text
