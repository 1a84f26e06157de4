"""Reading PostgreSQL's catalog, in a number of statements that does not grow with the schema."""

import re
from collections import defaultdict
from collections.abc import Sequence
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
       c.relhassubclass AND c.relkind = 'r' AS inherited,
       -- Row security can hide rows that a cascade reaches, so those writes are counted too.
       c.relhasrules OR c.relrowsecurity
           OR c.oid IN (SELECT tgrelid FROM pg_trigger WHERE NOT tgisinternal) AS fires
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
        WHERE conrelid = attrelid AND contype = 'p') AS place
FROM unwrapped JOIN pg_attribute USING (attrelid, attnum) JOIN pg_type t ON t.oid = type
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE typtype <> 'd' AND typcategory <> 'A' ORDER BY attrelid, attnum
"""
# A new foreign key makes triggers too, and a new object has the highest oid.
_STAMP = """
SELECT (SELECT max(oid) FROM pg_trigger), (SELECT max(oid) FROM pg_rewrite),
       (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
        ORDER BY oid DESC LIMIT 1),
       (SELECT sum(xmin::text::bigint) FROM pg_attribute
        WHERE attrelid = ANY('{{{}}}'::oid[]) AND attnum > 0)
"""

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


def stamp(connection: Connection, relations: Sequence[Relation]) -> Any:
    """A value that changes with a new table, trigger, rule or foreign key, or these tables."""
    oids = ",".join(str(relation.oid) for relation in relations)
    return tuple(connection.exec_driver_sql(_STAMP.format(oids)).one())


def outline(connection: Connection) -> Outline:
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
            own=row.schema == "sayso",
        )
        for row in rows
    }
    links = [
        Link(ids[child], tuple(own), ids[parent], tuple(theirs), _REACTIONS[gone], _REACTIONS[new])
        for child, own, parent, theirs, gone, new in connection.exec_driver_sql(_LINKS)
        if child in ids and parent in ids
    ]
    defers, counts_writes = connection.exec_driver_sql(_SETTINGS).one()
    return Outline(relations, links, defers, counts_writes)


def columns(connection: Connection, relations: Sequence[Relation]) -> dict[str, Columns]:
    rows = defaultdict(list)
    for row in connection.exec_driver_sql(_COLUMNS, {"oids": [each.oid for each in relations]}):
        rows[row.attrelid].append(row)
    return {
        relation.id: Columns(
            [_field(row) for row in rows[relation.oid]],
            [
                name
                for _, name in sorted((r.place, r.attname) for r in rows[relation.oid] if r.place)
            ],
        )
        for relation in relations
    }


def _field(row: Any) -> Field:
    kind = "enum" if row.choices else _KINDS.get(row.typname)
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
        zoned=row.typname.endswith("tz"),
    )
    if row.listed:
        field = Field(row.attname, "array" if kind else None, row.declared, item=field)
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
