"""Other people's text, made safe for a terminal."""

# Letters and marks that take up no ink, though Unicode counts them as printable.
_BLANK = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def inert(text: str) -> str:
    """Spell out escapes, line breaks, direction controls and whatever else is invisible."""
    if text.isprintable() and _BLANK.isdisjoint(text):
        return text
    return "".join(
        char if char.isprintable() and char not in _BLANK else ascii(char)[1:-1] for char in text
    )
