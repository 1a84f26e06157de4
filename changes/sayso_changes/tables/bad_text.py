"""Working with stored text that is not valid, which SQLite allows."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sqlalchemy import Connection

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_core.actions.catalog import BoundCall


def reading_bad_text(
    schema: Schema, connection: Connection, batch: Sequence[BoundCall]
) -> AbstractContextManager[None]:
    """Read each bad byte as U+FFFD, unless the app's own code runs and might write that back."""
    runs_app_code = any(call.action.function for call in batch)
    return nullcontext() if runs_app_code else schema.driver.lenient_text(connection)


def inexact(shape: Shape, values: Iterable[Any]) -> bool:
    """Return whether any of these may differ from what is stored."""
    if shape.driver.enforces_types:
        return False
    return any(isinstance(value, str) and "\ufffd" in value for value in values)
