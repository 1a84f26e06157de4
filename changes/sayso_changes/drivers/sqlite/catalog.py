"""Reading SQLite's catalog."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any, Literal

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from sayso_changes.drivers.sqlite import date_forms
from sayso_changes.schema.structure import (
    Columns,
    Field,
    Link,
    Outline,
    Reaction,
    Relation,
)
from sayso_core.actions.tables import ColumnType
from sayso_storage.database import fetch

_OBJECTS = "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name"
_LINKS = """
SELECT m.name, f.id, f."table" AS parent, f."from" AS own, f.on_delete, f.on_update,
       coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1))
FROM sqlite_master m, pragma_foreign_key_list(m.name) f
WHERE m.type = 'table' AND m.sql LIKE '%references%' ORDER BY m.name, f.id, f.seq
"""
_SPELLING = "SELECT name FROM pragma_table_xinfo(?) WHERE name = ? COLLATE NOCASE"
_COLLATION = """
SELECT c.coll FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
WHERE i."unique" AND c.key AND c.name = ? ORDER BY i.origin = 'c'
"""
_COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)'
_KEY_INDEX = "SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'"

_KINDS: dict[str, ColumnType] = {
    r"BOOL|^BIT$": "boolean",
    r"\b(TINY|SMALL|MEDIUM|BIG|U)?(INT(EGER|\d+)?|SERIAL)\b|^(LONG|YEAR)$": "integer",
    r"DATETIME|TIMESTAMP": "datetime",
    r"^DATE$": "date",
    r"^TIME\b": "time",
    r"^JSON": "json",
    r"CHAR|CLOB|TEXT|STRING|UUID|GUID|^ENUM|^ANY$|^$": "text",
    r"BLOB|BINARY|BYTEA": "bytes",
    r"REAL|FLOA|DOUB": "number",
    r"^(NUM|DEC)|MONEY": "decimal",
}
_REACTIONS: dict[str, Reaction] = {"CASCADE": "cascade", "SET NULL": "set", "SET DEFAULT": "set"}
_CONSTANT = re.compile(r"""'([^']|'')*'|"[^"]*"|[-+]?[\d.]+|true|false|null""", re.IGNORECASE)
_DEFERRED = re.compile(r"INITIALLY\s+DEFERRED", re.IGNORECASE)
# The tables in which FTS and R*Tree keep their data.
_INNER = re.compile(
    r"(.+)_(data|idx|content|docsize|config|segments|segdir|stat|node|rowid|parent)"
)
_VIRTUAL = re.compile(r"CREATE\s+VIRTUAL", re.IGNORECASE)


def change_check(outline: Outline, columns: Mapping[str, Columns]) -> Callable[[Connection], bool]:
    query = f"SELECT (SELECT schema_version FROM pragma_schema_version) <> {outline.stamp}"
    if probes := [f"({each.stamp})" for each in columns.values() if each.stamp]:
        query += f" OR 1 IN (VALUES {', '.join(probes)})"
    return partial(_is_outdated, query)


def _is_outdated(query: str, connection: Connection) -> bool:
    try:
        return bool(fetch(connection, query)[0][0])
    except OperationalError as error:
        if "no such " in str(error.orig):  # The query names tables and their columns.
            return True
        raise


def outline(connection: Connection) -> Outline:
    stamp = connection.exec_driver_sql("PRAGMA schema_version").scalar_one()
    objects = connection.exec_driver_sql(_OBJECTS).all()
    triggers = {table.lower() for kind, _, table, _ in objects if kind == "trigger"}
    virtual = {row.name for row in objects if _VIRTUAL.match(row.sql)}
    relations = {
        name: Relation(
            name,
            None,
            name,
            view=kind == "view" or name in virtual,
            virtual=name in virtual,
            lockable=False,  # The whole file is locked already.
            triggered=name.lower() in triggers,
            text=sql,
            own=name.lower().startswith("sayso_"),
        )
        for kind, name, _, sql in objects
        if kind in ("table", "view") and not name.startswith("sqlite_")
        if not ((inner := _INNER.fullmatch(name)) and inner[1] in virtual)
    }
    deferring = {row.name for row in objects if row.type == "table" and _DEFERRED.search(row.sql)}
    spelled = {name.lower(): name for name in relations}
    links = []
    for (child, _), group in groupby(connection.exec_driver_sql(_LINKS).all(), lambda r: r[:2]):
        rows = list(group)
        parent = spelled.get(rows[0].parent.lower())
        # REFERENCES keeps the letter case that it was typed in.
        referred = [connection.exec_driver_sql(_SPELLING, (parent, r[-1])).scalar() for r in rows]
        if parent and all(referred):
            collated = "collate" in (relations[parent].text + relations[child].text).lower()
            collations = tuple(
                connection.exec_driver_sql(_COLLATION, (parent, name)).scalar() or "BINARY"
                for name in (referred if collated else ())
            )
            links.append(
                Link(
                    child,
                    tuple(row.own for row in rows),
                    parent,
                    tuple(map(str, referred)),
                    _REACTIONS.get(rows[0].on_delete, "refuse"),
                    _REACTIONS.get(rows[0].on_update, "refuse"),
                    deferred=child in deferring,
                    collations=collations,
                )
            )
    return Outline(relations, links, defers=bool(deferring), stamp=stamp)


def columns(connection: Connection, relations: Sequence[Relation]) -> dict[str, Columns]:
    declared = {relation: _declared_columns(connection, relation) for relation in relations}
    return date_forms.with_stored_forms(connection, declared)


def _declared_columns(connection: Connection, relation: Relation) -> Columns:
    try:
        rows = connection.exec_driver_sql(_COLUMNS, (relation.name,)).all()
    except OperationalError as error:
        if not relation.view:
            raise
        # The error may be "no such table" or "no such module".
        return Columns(problem=str(error.orig))
    key = [name for _, name in sorted((row.pk, row.name) for row in rows if row.pk)]
    # Only a key that stands for the rowid has no index of its own.
    numbered = not connection.exec_driver_sql(_KEY_INDEX, (relation.name,)).all()
    fields = [_field(row, numbered and row.pk, relation.text) for row in rows if row.hidden != 1]
    return Columns(fields, key)


def _formula(name: str, definition: str) -> str:
    """SQLite keeps only the table's text. If the formula is not found, all of that stands in."""
    nested = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
    pattern = rf"[(,]\s*\W?{re.escape(name.lower())}\W(?:[^,()]|\([^()]*\))*?\bas\s*({nested})"
    match = re.search(pattern, definition.lower())
    return match[1] if match else definition.lower()


@cache
def _read_type(declared: str) -> tuple[ColumnType, list[int]]:
    kinds = (kind for pattern, kind in _KINDS.items() if re.search(pattern, declared))
    return next(kinds, "other"), [int(size) for size in re.findall(r"[(,]\s*(\d+)", declared)]


def _field(row: Any, is_rowid: bool, definition: str) -> Field:
    declared = row.type.upper()
    kind, sizes = _read_type(declared)
    default: Literal["constant", "generated"] | None = None
    if is_rowid or row.dflt_value is not None:
        default = "generated" if is_rowid or not _CONSTANT.fullmatch(row.dflt_value) else "constant"
    return Field(
        row.name,
        kind,
        declared,
        nullable=not (row.notnull or row.pk),
        default=default,
        constant=row.dflt_value if default == "constant" else "",
        formula=_formula(row.name, definition) if row.hidden > 1 else "",
        size=64 if kind == "integer" else next(iter(sizes), None),
        scale=sizes[1] if kind == "decimal" and len(sizes) == 2 else None,
    )
