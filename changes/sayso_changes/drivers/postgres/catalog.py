"""Reading PostgreSQL's catalog, in a number of statements that does not grow with the schema."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import psycopg
from sqlalchemy import Connection

from sayso_changes.schema.structure import Columns, Field, Link, Outline, Reaction, Relation
from sayso_core.actions.tables import ColumnType

_RELATIONS = """
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relkind AS kind,
       pg_table_is_visible(c.oid) AS visible,
       has_any_column_privilege(c.oid, 'UPDATE') AS lockable,
       (SELECT min(inhparent) FROM pg_inherits WHERE inhrelid = c.oid) AS parent,
       -- The three lowest bits of tgtype mean FOR EACH ROW, BEFORE and INSERT.
       c.oid IN (SELECT tgrelid FROM pg_trigger WHERE tgtype & 7 = 7) AS before_insert,
       c.relhassubclass AND c.relkind = 'r' AS inherited,
       -- Row security can hide rows that a cascade reaches, so those writes are counted too.
       c.relhasrules OR c.relrowsecurity
           OR c.oid IN (SELECT tgrelid FROM pg_trigger
                        WHERE NOT tgisinternal AND tgname !~ '^0_sayso_') AS fires
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
ORDER BY n.nspname, c.relname
"""
_NAMES = """ARRAY(SELECT attname::text FROM unnest({0}) WITH ORDINALITY k(number, place)
    JOIN pg_attribute ON attrelid = {1} AND attnum = number ORDER BY place)"""
_LINKS = f"""
SELECT conrelid, {_NAMES.format("conkey", "conrelid")},
       confrelid, {_NAMES.format("confkey", "confrelid")}, confdeltype, confupdtype
FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 ORDER BY conname, conrelid
"""
_SETTINGS = """
SELECT EXISTS (SELECT FROM pg_trigger WHERE tgdeferrable), current_setting('track_counts')::bool
"""
# Domains and arrays are unwrapped until a plain type is left.
_COLUMNS = """
WITH RECURSIVE unwrapped AS (
    SELECT attrelid, attnum, atttypid AS type, atttypmod AS modifier, attnotnull AS required,
           NULL::text COLLATE "C" AS fallback, false AS listed
    FROM pg_attribute WHERE attrelid = ANY(%(oids)s::oid[]) AND attnum > 0 AND NOT attisdropped
  UNION ALL
    SELECT attrelid, attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
           CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END,
           required OR typnotnull AND NOT listed,
           coalesce(fallback, CASE WHEN NOT listed THEN typdefault END), listed OR typtype <> 'd'
    FROM unwrapped JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A'
)
SELECT attrelid, pg_attribute.xmin::text::bigint AS written,
       (SELECT array_position(conkey, attnum) FROM pg_constraint
        WHERE conrelid = attrelid AND contype = 'p') AS place,
       attname, typname, modifier, required, listed, attidentity, attgenerated,
       format_type(atttypid, atttypmod) AS declared,
       coalesce(pg_get_expr(adbin, adrelid), fallback) AS fallback,
       CASE typtype WHEN 'e' THEN ARRAY(
           SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder)
       END AS choices,
       typtype IN ('e', 'r', 'm') OR typname IN ('varchar', 'cidr') OR type IN (
           SELECT opcintype FROM pg_opclass JOIN pg_am ON pg_am.oid = opcmethod
           WHERE opcdefault AND amname = 'btree') AS ordered
FROM unwrapped JOIN pg_attribute USING (attrelid, attnum) JOIN pg_type t ON t.oid = type
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE typtype <> 'd' AND typcategory <> 'A' ORDER BY attrelid, attnum
"""
# A new object has the highest oid.
NEW_OBJECTS_STAMP = """concat_ws(' ',
    (SELECT max(oid) FROM pg_rewrite), (SELECT sum(xmin::text::bigint) FROM pg_enum),
    (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
     ORDER BY oid DESC LIMIT 1))"""
# A foreign key is made of triggers.
_OUTLINE_STAMP = f"""concat_ws(' ',
    (SELECT max(oid) || ' ' || count(*) FROM pg_trigger), {NEW_OBJECTS_STAMP})"""
# Any change to a column rewrites its row in the catalog, and xmin says which transaction did.
_COLUMNS_STAMP = """(
    SELECT coalesce(sum(xmin::text::bigint), 0) FROM pg_attribute
    WHERE attrelid = ANY('{{{}}}'::oid[]) AND attnum > 0 AND NOT attisdropped)"""

_KINDS: dict[str, ColumnType] = {
    "int2": "integer", "int4": "integer", "int8": "integer", "float4": "number",
    "float8": "number", "numeric": "decimal", "bool": "boolean", "date": "date",
    "timestamp": "datetime", "timestamptz": "datetime", "time": "time", "timetz": "time",
    "interval": "interval", "uuid": "uuid", "json": "json", "jsonb": "json", "bytea": "bytes",
    "text": "text", "varchar": "text", "bpchar": "text", "citext": "text", "name": "text",
    "inet": "text", "cidr": "text", "macaddr": "text",
}  # fmt: skip
_REACTIONS: dict[str, Reaction] = {
    "c": "cascade", "n": "set", "d": "set", "a": "refuse", "r": "refuse",
}  # fmt: skip
_CONSTANT = re.compile(r"""('([^']|'')*'|-?[\d.]+|true|false|NULL)(::[\w ."\[\]]+(\([\d,]+\))?)*""")


def change_query(outline: Outline, columns: Mapping[str, Columns]) -> str:
    """Return a query whose one value is true once any of this is outdated."""
    oids = ",".join(str(outline.relations[id].oid) for id in columns)
    written = sum(each.stamp for each in columns.values())
    return (
        f"SELECT {_OUTLINE_STAMP} <> '{outline.stamp}' "
        f"OR {_COLUMNS_STAMP.format(oids)} <> {written}"
    )


def outline(connection: Connection) -> Outline:
    # The stamp is read first, so that a migration that runs meanwhile is noticed next time.
    stamp = connection.exec_driver_sql(f"SELECT {_OUTLINE_STAMP}").scalar_one()
    rows = connection.exec_driver_sql(_RELATIONS).all()
    ids = {row.oid: row.name if row.visible else f"{row.schema}.{row.name}" for row in rows}
    relations = {
        ids[row.oid]: Relation(
            ids[row.oid],
            row.schema,
            row.name,
            row.oid,
            view=row.kind in "vm",
            lockable=row.lockable and row.kind in "rp",
            parent=ids.get(row.parent),
            inherited=row.inherited,
            triggered=row.fires,
            fills_columns=row.before_insert,
            own=row.schema in ("sayso", "sayso_capture"),
        )
        for row in rows
    }
    links = [
        Link(ids[child], tuple(own), ids[parent], tuple(theirs), _REACTIONS[gone], _REACTIONS[new])
        for child, own, parent, theirs, gone, new in connection.exec_driver_sql(_LINKS)
        if child in ids and parent in ids
    ]
    defers, counts_writes = connection.exec_driver_sql(_SETTINGS).one()
    return Outline(relations, links, defers, counts_writes, stamp)


class _Column(NamedTuple):
    """What the catalog says of a column, apart from the table that it is in."""

    name: str
    base: str
    modifier: int
    required: bool
    listed: bool
    identity: str
    generated: str
    declared: str
    default: str | None
    choices: tuple[str, ...]
    ordered: bool


def columns(connection: Connection, relations: Sequence[Relation]) -> dict[str, Columns]:
    fields: dict[int, list[Field]] = defaultdict(list)
    keys: dict[int, dict[int, str]] = defaultdict(dict)
    stamps: Counter[int] = Counter()
    rows = connection.exec_driver_sql(_COLUMNS, {"oids": [each.oid for each in relations]})
    for oid, written, place, *facts, choices, ordered in rows.all():
        fields[oid].append(field := _field(_Column._make([*facts, tuple(choices or ()), ordered])))
        stamps[oid] += written
        if place:
            keys[oid][place] = field.name
    return {
        each.id: Columns(
            fields=fields[each.oid],
            key=[name for _, name in sorted(keys[each.oid].items())],
            problem="" if fields[each.oid] else "it has no columns",
            stamp=stamps[each.oid],
        )
        for each in relations
    }


@lru_cache(maxsize=32768)  # Most columns are the same when the catalog is read again.
def _field(column: _Column) -> Field:
    field = _typed(column)
    if column.listed and field.kind == "other":
        field = Field(column.name, "other", column.declared, ordered=column.ordered)
    elif column.listed:
        field = Field(column.name, "array", column.declared, ordered=column.ordered, item=field)
    constant = _CONSTANT.fullmatch(column.default or "")
    has_default = column.identity or column.default
    return replace(
        field,
        nullable=not column.required,
        default="constant" if constant else "generated" if has_default else None,
        constant=constant[1] if constant else "",
        formula=(column.default or "").lower() if column.generated else "",
        identity=column.identity == "a",
    )


def field_of_type(name: str, oid: int) -> Field:
    """Return a column of a query's result. A type that is not built in is shown as its text."""
    known = psycopg.postgres.types.get(oid)
    base, listed = (known.name, known.oid != oid) if known else ("", False)
    return _field(_Column(name, base, -1, False, listed, "", "", base, None, (), True))


def _typed(column: _Column) -> Field:
    """Return the column's type, or that of its items if it is an array."""
    kind = "enum" if column.choices else _KINDS.get(column.base, "other")
    size = scale = None
    if kind == "integer":
        size = int(column.base[-1]) * 8
    elif kind == "text" and column.modifier > 0:
        size = column.modifier - 4
    elif kind == "decimal" and column.modifier > 0:
        # The scale is eleven bits with a sign.
        size, scale = (column.modifier - 4) >> 16, (((column.modifier - 4) & 0x7FF) ^ 1024) - 1024
    return Field(
        column.name,
        kind,
        column.declared,
        choices=column.choices,
        size=size,
        scale=scale,
        zoned=column.base in ("timestamptz", "timetz"),
        base=column.base,
        ordered=column.ordered,
        unbounded=kind in ("number", "decimal", "date", "datetime", "time", "interval"),
    )
