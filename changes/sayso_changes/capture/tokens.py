"""Finding the parts of a value that could have been picked anew: times, UUIDs and numbers."""

import re
from datetime import UTC, datetime
from typing import Any

_ZONE = r"(?:Z|[+-]\d\d(?::?\d\d)?(?![\d-]))"
_TIME_OF_DAY = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_HEX = "[0-9a-fA-F]"
TOKEN = re.compile(
    rf"(?P<uuid>(?<!{_HEX}){_HEX}{{8}}(?:-?{_HEX}{{4}}){{4}}{_HEX}{{8}}(?!{_HEX}))"
    rf"|(?P<time>\d{{4}}-\d\d-\d\d(?:[ T]{_TIME_OF_DAY}{_ZONE}?)?"
    rf"|\d\d:\d\d:\d\d(?:\.\d+)?{_ZONE}?)"
    r"|(?P<number>\d+(?:\.\d+)?)",
    re.ASCII,
)
_ZONED = re.compile(rf"\d{{4}}-\d\d-\d\d[ T]{_TIME_OF_DAY}{_ZONE}", re.ASCII)


def text_of(value: Any) -> str | None:
    """Return None for a value that holds no tokens, such as null or bytes."""
    return value if type(value) is str else str(value) if type(value) in (int, float) else None


def in_utc(text: str) -> str:
    """Workers can be in different time zones, and must still agree on a text."""
    return _ZONED.sub(lambda match: _in_utc(match[0]), text) if ":" in text else text


def _in_utc(token: str) -> str:
    try:
        moment = datetime.fromisoformat(token)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()
    except (ValueError, OverflowError):
        return token


def normal(token: re.Match[str]) -> str:
    """Return a token's one spelling, since a copy in JSON or a label may spell it otherwise."""
    text = token[0]
    if token.lastgroup == "uuid":
        return text.replace("-", "").lower()
    if token.lastgroup == "time":
        return _in_utc(text)
    return (text.rstrip("0").rstrip(".") if "." in text else text).lstrip("0") or "0"


def is_random_uuid(token: re.Match[str]) -> bool:
    """These versions come from chance or the clock. `ctx.uuid()` makes version 5."""
    digits = normal(token)
    return token.lastgroup == "uuid" and digits[12] in "1467" and digits[16] in "89ab"


def whole_token(text: str) -> re.Match[str] | None:
    """Return the token that is all of this text, but for a minus sign."""
    return TOKEN.fullmatch(text, 1 if text.startswith("-") else 0)
