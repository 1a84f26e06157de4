"""Errors in a table action's arguments. They name the place, and never repeat a value."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

from sayso_changes.schema.structure import Field
from sayso_core.errors import Code, SaysoError
from sayso_core.text.redaction import REDACTED, is_secret_key, redact
from sayso_core.values import JsonObject


def wrong(place: str, problem: str) -> SaysoError:
    return SaysoError(Code.INVALID_ARGUMENTS, f"{place[:100]}: {problem}")


class checking:  # It is named as `contextlib.suppress` is.
    """Report the ValueError of a value that does not fit its column."""

    def __init__(self, place: str, subject: str = "") -> None:
        self._place, self._subject = place, subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, ValueError):
            raise wrong(self._place, f"{self._subject} {error}".lstrip()) from None


def object_with(place: str, given: Any, keys: Collection[str]) -> JsonObject:
    """Return an object with only these keys.

    Models often send null or [] for one that they leave out.
    """
    if not isinstance(given, dict) or not given.keys() <= {*keys}:
        raise wrong(place, f"must be an object with some of {', '.join(keys)}")
    return {key: item for key, item in given.items() if key == "value" or item not in (None, [])}


def list_of(place: str, given: Any, most: int) -> list[Any]:
    items = given if isinstance(given, list) else [] if given is None else [given]
    if len(items) > most:
        raise wrong(place, f"takes at most {most} items")
    return items


def refuse_secret(place: str, field: Field) -> None:
    """Redaction knows a secret by its column's name, so it must not go by any other."""
    if field.kind != "boolean" and is_secret_key(field.name):
        raise wrong(place, f"{field.name} is redacted, so it cannot be shown under another name")


def refuse_comparing(place: str, field: Field) -> None:
    """Refuse a column whose name has every value redacted, even one that is a plain number."""
    if field.kind != "boolean" and _is_always_redacted(field.name):
        raise wrong(place, f"{field.name} is redacted, so it cannot be compared or sorted")


@lru_cache(maxsize=4096)
def _is_always_redacted(column: str) -> bool:
    return bool(redact({column: 0})[column] == REDACTED)
