"""The small value types that every other module builds on."""

import re
import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from difflib import get_close_matches
from typing import Annotated, Any, Self

import durationpy
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from sayso_core import exact_json

JsonObject = dict[str, Any]
# The caller's JSON may hold Decimals.
GivenJson = Annotated[JsonObject, AfterValidator(exact_json.with_numbers)]
# Values of these types hold no text, so redaction can skip them.
PLAIN = frozenset({int, float, bool, type(None)})


class Value(BaseModel):
    """Immutable data that Sayso wrote. Unknown fields pass, so older readers keep working."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def model_dump_json(self, **options: Any) -> str:
        return exact_json.written(super().model_dump_json, **options)

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        value = super().model_validate_json(json_data, **options)
        text = json_data if isinstance(json_data, str) else json_data.decode()
        if exact_json.needs_care(text):
            # If this fails, pydantic has accepted a repeated key or NaN.
            with suppress(ValueError):
                return cls.model_validate(exact_json.loads(text), **options)
        return value


class Input(Value):
    """Immutable data that a user wrote. An unknown field is a mistake worth naming."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _check_name(name: str) -> str:
    if not 0 < len(name) <= 200 or not name.isprintable() or name != name.strip():
        raise ValueError("must be 1 to 200 printable characters with no space at either end")
    return name


Name = Annotated[str, AfterValidator(_check_name)]

_LONGEST = 1e11  # Many more seconds than this would overflow a date.
_DURATION = re.compile(r"(\d+(\.\d+)?(ms|s|m|h|d|w))+")


def seconds(duration: str | float | timedelta) -> float:
    """Read "90s", "4h", "1h 30m", a timedelta or a number of seconds."""
    if isinstance(duration, str) and _DURATION.fullmatch(text := duration.replace(" ", "").lower()):
        duration = durationpy.from_str(text)
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    if duration is True or not isinstance(duration, int | float) or not 0 < duration < _LONGEST:
        raise ValueError(f'{duration!r} is not a duration; write one like "90s", "10m" or "4h"')
    return float(duration)


Seconds = Annotated[float, BeforeValidator(seconds)]


def new_id() -> str:
    """Make an id that sorts by time, so that inserts stay at one end of an index."""
    return f"{time.time_ns() // 1_000_000:011x}{secrets.token_hex(7)}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append to an error, or nothing if no spelling is close."""
    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(word[:100].casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


_BLANK = (r"String should match pattern '\S'", "String should have at least 1 character")


def problems(error: ValidationError) -> str:
    """Name each wrong field without repeating its value, which may be a secret."""
    found = error.errors(include_url=False, include_input=False, include_context=False)
    return wrong_fields([(problem["loc"], problem["msg"]) for problem in found])


def wrong_fields(found: Sequence[tuple[Sequence[int | str], str]]) -> str:
    """Join the first few of pydantic's messages, each after the path of its field."""
    lines = [
        f"{'.'.join(str(part)[:80] for part in path)}: ".removeprefix(": ")
        + ("must not be blank" if message in _BLANK else message.removeprefix("Value error, "))
        for path, message in found[:5]
    ]
    return "; ".join(lines) + (f"; and {len(found) - 5} more" if len(found) > 5 else "")
