"""Statements that are compiled once, since SQLAlchemy would triple the cost of a small one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from sayso_changes.tables.stored import STORED
from sayso_storage.database import fetch


def mark(place: int, type: Any = STORED) -> sa.BindParameter[Any]:
    """Return the placeholder for one of the values that `numbered` is given."""
    return sa.bindparam(f"sayso_{place}", type_=type)


def numbered(values: Iterable[Any]) -> dict[str, Any]:
    return {f"sayso_{place}": value for place, value in enumerate(values)}


class Statement:
    """It returns stored values, and uses the plain cursor if SQLAlchemy has nothing to add."""

    def __init__(self, source: Any, dialect: sa.Dialect) -> None:
        self._source = source
        compiled = source.compile(dialect=dialect, column_keys=[])
        self._sql, self._order = compiled.string, compiled.positiontup
        self._send = STORED.bind_processor(dialect)
        # Only SQLAlchemy can apply the types and defaults of the app's models.
        filled = (*compiled.prefetch, *compiled.postfetch) if source.is_dml else ()
        self._plain = not any(column.default or column.onupdate for column in filled) and all(
            each.type is STORED and each.required for each in compiled.bind_names
        )

    def run(self, connection: sa.Connection, parameters: Mapping[str, Any]) -> Sequence[Any]:
        if not self._plain or _is_customized(connection.engine):
            return connection.execute(self._source, parameters).all()
        sent: Any
        if self._order is None:
            sent = {name: self._send(value) for name, value in parameters.items()}
        else:
            sent = [self._send(parameters[name]) for name in self._order]
        return fetch(connection, self._sql, sent)


def _is_customized(engine: sa.Engine) -> bool:
    """The app may trace or rewrite what its own engine sends."""
    events = engine.dispatch
    return bool(
        events.before_execute
        or events.before_cursor_execute
        or events.after_cursor_execute
        or "schema_translate_map" in engine.get_execution_options()
    )
