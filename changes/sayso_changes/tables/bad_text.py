"""SQLite stores text that is not UTF-8, as older imports left it, and its driver then fails."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from sayso_changes.schema.shapes import Shape
from sayso_core.actions.catalog import BoundCall


@contextmanager
def reading_bad_text(connection: Connection, batch: Sequence[BoundCall]) -> Iterator[None]:
    """Read each bad byte as U+FFFD. Not for the app's own code, which might write that back."""
    if connection.dialect.name != "sqlite" or any(call.action.function for call in batch):
        yield
        return
    with lenient_text(connection.connection.driver_connection):
        yield


@contextmanager
def lenient_text(driver: Any) -> Iterator[None]:
    earlier = driver.text_factory
    driver.text_factory = lambda stored: stored.decode(errors="replace")
    try:
        yield
    finally:
        driver.text_factory = earlier


def inexact(shape: Shape, values: Iterable[Any]) -> bool:
    """Whether any of these may differ from what is stored."""
    return not shape.postgres and any(isinstance(v, str) and "\ufffd" in v for v in values)
