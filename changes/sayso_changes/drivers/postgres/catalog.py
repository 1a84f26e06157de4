"""Reading PostgreSQL's catalog, in a number of statements that does not grow with the schema."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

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
SELECT attrelid, attname, typname, modifier, required, listed, attidentity, attgenerated,
       format_type(atttypid, atttypmod) AS declared,
       coalesce(pg_get_expr(adbin, adrelid), fallback) AS fallback,
       ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder)
           AS choices,
       (SELECT array_position(conkey, attnum) FROM pg_constraint
        WHERE conrelid = attrelid AND contype = 'p') AS place,
       typtype IN ('e', 'r', 'm') OR typname IN ('varchar', 'cidr') OR type IN (
           SELECT opcintype FROM pg_opclass JOIN pg_am ON pg_am.oid = opcmethod
           WHERE opcdefault AND amname = 'btree') AS ordered,
       pg_attribute.xmin::text::bigint AS written
FROM unwrapped JOIN pg_attribute USING (attrelid, attnum) JOIN pg_type t ON t.oid = type
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE typtype <> 'd' AND typcategory <> 'A' ORDER BY attrelid, attnum
"""
# A foreign key is made of triggers, and a new object has the highest oid.
_OUTLINE_STAMP = """concat_ws(' ',
    (SELECT max(oid) || ' ' || count(*) FROM pg_trigger), (SELECT max(oid) FROM pg_rewrite),
    (SELECT sum(xmin::text::bigint) FROM pg_enum),
    (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
     ORDER BY oid DESC LIMIT 1))"""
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


def change_check(outline: Outline, columns: Mapping[str, Columns]) -> str:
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


def columns(connection: Connection, relations: Sequence[Relation]) -> dict[str, Columns]:
    rows = defaultdict(list)
    for row in connection.exec_driver_sql(_COLUMNS, {"oids": [each.oid for each in relations]}):
        rows[row.attrelid].append(row)
    return {relation.id: _columns(rows[relation.oid]) for relation in relations}


def _columns(rows: list[Any]) -> Columns:
    return Columns(
        fields=[_field(row) for row in rows],
        key=[name for _, name in sorted((row.place, row.attname) for row in rows if row.place)],
        problem="" if rows else "it has no columns",
        stamp=sum(row.written for row in rows),
    )


def _field(row: Any) -> Field:
    kind = "enum" if row.choices else _KINDS.get(row.typname, "other")
    size = scale = None
    if kind == "integer":
        size = int(row.typname[-1]) * 8
    elif kind == "text" and row.modifier > 0:
        size = row.modifier - 4
    elif kind == "decimal" and row.modifier > 0:
        # The scale is eleven bits with a sign.
        size, scale = (row.modifier - 4) >> 16, (((row.modifier - 4) & 0x7FF) ^ 1024) - 1024
    field = Field(
        row.attname,
        kind,
        row.declared,
        choices=tuple(row.choices),
        size=size,
        scale=scale,
        zoned=row.typname in ("timestamptz", "timetz"),
        base=row.typname,
        ordered=row.ordered,
        unbounded=kind in ("number", "decimal", "date", "datetime", "time", "interval"),
    )
    if row.listed and kind == "other":
        field = Field(row.attname, "other", row.declared, ordered=row.ordered)
    elif row.listed:
        field = Field(row.attname, "array", row.declared, ordered=row.ordered, item=field)
    if row.attidentity or row.fallback:
        constant = _CONSTANT.fullmatch(row.fallback or "")
        field = replace(field, default="generated")
        if constant:
            field = replace(field, default="constant", constant=constant[1])
    return replace(
        field,
        nullable=not row.required,
        formula=row.fallback.lower() if row.attgenerated else "",
        identity=row.attidentity == "a",
    )
