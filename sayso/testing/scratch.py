"""A sandbox's database, and the tables that the app needs in it."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any, get_args, get_type_hints

from sqlalchemy import URL, Engine, MetaData, create_engine

from sayso.app import App
from sayso_storage.drivers.sqlite import sqlite_engine


def open_engine(url: URL, app: App) -> Engine:
    if url.get_backend_name() != "sqlite":
        return create_engine(url)
    # Deferred, so that the app's own sessions can read while a batch holds the write lock.
    return sqlite_engine(url, app.limits).execution_options(begin="BEGIN")


def create_tables(engine: Engine, app: App, schema: Any, rows: Iterable[object]) -> None:
    """`schema` comes first. Then each table is added that the app or the rows mention."""
    if isinstance(schema, str):
        with closing(engine.raw_connection()) as connection:
            driver: Any = connection.driver_connection
            (driver.executescript if engine.name == "sqlite" else driver.execute)(schema)
            connection.commit()
    elif schema is not None and not _metadata_in(schema):
        raise TypeError(f"schema is SQL text, a MetaData or a declarative base, not {schema!r}.")
    mentioned = [schema, *rows, *(exposure.target for exposure in app.contributions.exposures)]
    for action in app.contributions.actions:
        if action.has_refs:
            mentioned += get_type_hints(action.function).values()
    for metadata in {found for thing in mentioned for found in _metadata_in(thing)}:
        metadata.create_all(engine)


def _metadata_in(thing: Any) -> list[MetaData]:
    own = getattr(thing, "metadata", thing)
    if isinstance(own, MetaData):
        return [own]
    return [found for part in get_args(thing) for found in _metadata_in(part)]
