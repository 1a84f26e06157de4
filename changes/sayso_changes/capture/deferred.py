"""Firing deferred constraints, which would otherwise wait for a commit that a rehearsal lacks."""

from collections.abc import Iterable

import sqlalchemy as sa

from sayso_changes.capture.entries import Entry
from sayso_changes.schema.structure import Link
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.stored import Image, Key
from sayso_core.errors import Code, SaysoError


def check_deferred(rows: Rows, entries: Iterable[Entry]) -> None:
    if rows.schema.postgres:
        rows.connection.exec_driver_sql("SET CONSTRAINTS ALL IMMEDIATE")
        return
    # SQLite can only check whole tables, so the values that the batch touched are looked up.
    suspects: set[tuple[Link, Key]] = set()
    for entry in entries:
        for link in rows.schema.outgoing.get(entry.shape.id, ()):
            suspects |= _changed(link, link.columns, entry.after, entry.before)
        for link in rows.schema.incoming.get(entry.shape.id, ()):
            suspects |= _changed(link, link.referred, entry.before, entry.after)
    for link, values in suspects:
        if not _exists(rows, link.parent, link.referred, values) and _exists(
            rows, link.child, link.columns, values
        ):
            raise SaysoError(
                Code.CONSTRAINT_VIOLATED,
                f"The change violates the foreign key from {link.child} "
                f"({', '.join(link.columns)}) to {link.parent}.",
            )


def _changed(
    link: Link, names: tuple[str, ...], image: Image | None, other: Image | None
) -> set[tuple[Link, Key]]:
    if not (link.deferred and image) or (other and all(other[n] == image[n] for n in names)):
        return set()
    values = tuple(image[name] for name in names)
    return set() if None in values else {(link, values)}


def _exists(rows: Rows, table: str, names: tuple[str, ...], values: Key) -> bool:
    shape = rows.shape(table)
    query = sa.select(1).select_from(shape.table).where(shape.among(names, [values])).limit(1)
    return rows.connection.execute(query).first() is not None
