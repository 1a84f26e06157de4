"""What callers may search runs, changes and the audit by."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from sayso_core import exact_json
from sayso_core.values import Name, Value


def _time(given: Any) -> datetime | date:
    if isinstance(given, str):
        text = given.strip().upper()
        for form in (date, datetime):
            try:
                return form.fromisoformat(text)
            except ValueError:
                continue
    if not isinstance(given, date):
        raise ValueError("write a time like 2031-04-09 or 2031-04-09T14:30:00Z; in a URL, + is %2B")
    return given


def _start(given: Any) -> datetime:
    at = _time(given)
    at = at if isinstance(at, datetime) else datetime.combine(at, time())
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _end(given: Any) -> datetime:
    """A date with no time includes that whole day."""
    at = _time(given)
    return _start(at if isinstance(at, datetime) or at == date.max else at + timedelta(days=1))


def _key_text(given: Any) -> Any:
    """Python callers may give a key as a number, a UUID, a tuple or a dict."""
    if isinstance(given, dict):
        return exact_json.dumps(given)
    return ",".join(map(str, given)) if isinstance(given, tuple | list) else str(given)


RowKeyText = Annotated[str, BeforeValidator(_key_text), Field(min_length=1, max_length=2000)]


class TimeFilter(Value):
    since: Annotated[datetime, BeforeValidator(_start)] | None = None
    # This time itself is not included.
    until: Annotated[datetime, BeforeValidator(_end)] | None = None


class RowFilter(Value):
    table: Name | None = None
    key: RowKeyText | None = None

    @model_validator(mode="after")
    def _key_has_a_table(self) -> Self:
        if self.key is not None and self.table is None:
            raise ValueError("give the `table` that the `key` belongs to")
        return self
