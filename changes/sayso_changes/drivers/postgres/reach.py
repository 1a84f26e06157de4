"""Estimating which tables an app's actions write to, in order to put triggers on only those.

Nothing rests on the estimate being right: a write to a table without a trigger fails its run.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import Connection

from sayso_changes.drivers.installer import Needs
from sayso_changes.schema.snapshot import Schema
from sayso_core.review.changes import Op

_TRIGGERS = """
SELECT tgrelid, tgtype, proname || ' ' || encode(tgargs, 'escape')
FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
WHERE NOT tgisinternal AND NOT starts_with(tgname, '0_sayso_')
UNION ALL
SELECT ev_class, 28, pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_type <> '1'
"""
_FUNCTIONS = """
SELECT lower(proname), CASE WHEN lanname IN ('c', 'internal') THEN ''
                            ELSE coalesce(nullif(prosrc, ''), pg_get_functiondef(p.oid)) END
FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid >= 16384 AND prokind IN ('f', 'p')
"""
# These are the tables that the app is likely to call its own.
_ORDINARY = """
SELECT oid FROM pg_class c
WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
  AND (pg_table_is_visible(oid) OR relowner = CAST(quote_ident(current_user) AS regrole)
       OR relnamespace IN (SELECT relnamespace FROM pg_class WHERE oid = ANY(%(exposed)s::oid[])))
  AND NOT EXISTS (SELECT FROM pg_depend
                  WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
"""
_EVENT_BITS: dict[Op, int] = {"create": 4, "delete": 8, "update": 16}
_NAME = r'(?:"(?:[^"]|"")+"|\w+)'
_WRITE = re.compile(
    rf"\b(?:insert\s+into|merge\s+into|delete\s+from|update)\s+(?:only\s+)?"
    rf"(?=(?:{_NAME}\.)?({_NAME}))"
)
_ARGUMENT = re.compile(r"([^\s.\\]+?)\\000")
_DYNAMIC_SQL = re.compile(r"\bexecute\b")


def tables_to_watch(connection: Connection, schema: Schema, needs: Needs) -> set[str]:
    """Return the tables that cascades, triggers, rules and the app's own code may write to."""
    code = _TriggerCode(connection, schema)
    given: dict[Op, set[str]] = {
        "create": {*needs.inserted},
        "update": {*needs.updated},
        "delete": {*needs.deleted},
    }
    found = set(needs.watched)
    waiting = [(table, op) for op, tables in given.items() for table in tables]
    if needs.anything:
        found |= code.ordinary
        waiting += [(table, op) for table in code.ordinary for op in _EVENT_BITS]
    seen = set(waiting)
    while waiting:
        table, op = waiting.pop()
        fired = [(each, any_op) for each in code.writes(table, op) for any_op in _EVENT_BITS]
        for write in (*_cascades(schema, table, op), *fired):
            found.add(write[0])
            if write not in seen:
                seen.add(write)
                waiting.append(write)
    return found


def _cascades(schema: Schema, table: str, op: Op) -> Iterator[tuple[str, Op]]:
    for link in schema.incoming.get(table, ()) if op != "create" else ():
        reaction = link.on_delete if op == "delete" else link.on_update
        if reaction != "refuse":
            yield link.child, op if reaction == "cascade" else "update"


class _TriggerCode:
    """Reads the names of written tables out of the source of triggers and rules."""

    def __init__(self, connection: Connection, schema: Schema) -> None:
        self._schema, run = schema, connection.exec_driver_sql
        exposed = [shape.relation.oid for shape in schema.exposed.values()]
        oids = run(_ORDINARY, {"exposed": exposed}).scalars()
        self.ordinary = {schema.ids[oid] for oid in oids if oid in schema.ids}
        self._functions: dict[str, str] = defaultdict(str)
        for name, source in run(_FUNCTIONS):
            self._functions[name] += f" {source.lower()}"
        self._triggers: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for oid, events, text in run(_TRIGGERS):
            for table in schema.lineage(schema.ids[oid]) if oid in schema.ids else ():
                self._triggers[table].append((events, text.lower()))
        self._named: dict[str, list[str]] = defaultdict(list)
        for relation in schema.relations.values():
            self._named[relation.name.lower()].append(relation.id)

    def writes(self, table: str, op: Op) -> set[str]:
        texts = [text for events, text in self._triggers[table] if events & _EVENT_BITS[op]]
        called: set[str] = set()
        for text in texts:  # The list grows as functions call others.
            names = (set(re.findall(r"\w+", text)) & self._functions.keys()) - called
            called |= names
            texts += [self._functions[name] for name in names]
        source = " ".join(texts)
        names = {*_WRITE.findall(source), *_ARGUMENT.findall(source)}
        found = {id for name in names for id in self._named.get(name.strip('"'), ())}
        if _DYNAMIC_SQL.search(source) or any(self._schema.relations[id].view for id in found):
            return found | self.ordinary
        return found
