"""Asking SQLite about a statement. Its authorizer hears of each column as the SQL is compiled."""

import re
import sqlite3
from collections.abc import Mapping
from typing import Any

from sayso_changes.declared.statements import Statement, Token
from sayso_changes.drivers.analyzer import Analysis, Analyzer, Rejected, cast
from sayso_changes.schema.structure import Field

# A decimal is sent as text, which would be greater than any sum that it is compared with.
_CASTS: dict[str | None, str] = {"decimal": "REAL"}
_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
# SQLite itself uses its catalog when it first meets a function such as json_each.
_HARMLESS = ("sqlite_master", "json_each", "json_tree", "jsonb_each", "jsonb_tree")
_NEAR = re.compile(r'near "(.*)": |(?:: |named )(?:\S+\.)?(\S+)$')


class SqliteAnalyzer(Analyzer):
    quoting = r"""
        (?P<space>\s+ | --[^\n]* | /\*.*?\*/) | (?P<quoted>"(?:[^"]|"")*" | `[^`]*` | \[[^]]*\])
      | (?P<text>'[^']*')
    """
    has_time_zones = False

    def analyze(self, statement: Statement, parameters: Mapping[str, Field]) -> Analysis:
        analysis = Analysis({name: _CASTS.get(field.kind) for name, field in parameters.items()})
        events, program = self._compile(statement.render(lambda _: "(:sayso)", _strictly_quoted))
        reads = []
        for action, table, column, _, view in events:
            if action in _WRITES and table not in _HARMLESS:
                analysis.writes = True
            elif action == sqlite3.SQLITE_READ and column:
                reads.append((table, {column}))
                if view in self.schema.relations:
                    reads.append((view, set()))
        # The authorizer hears of neither a table that is only counted, nor a join by USING.
        tables = dict(self._driver.execute("SELECT rootpage, tbl_name FROM sqlite_master"))
        opened = (page for _, op, _, page, file, *_ in program if op == "OpenRead" and file == 0)
        reads += [(tables.get(page, "sqlite_master"), set()) for page in opened]
        for table, columns in reads:
            if table in self.schema.relations:
                analysis.reads[table] |= columns
            elif table not in _HARMLESS:
                analysis.opaque.append(table)
        names, joined_by = statement.names, statement.joined_by
        for id, relation in self.schema.relations.items():
            if id in analysis.reads or (relation.view and id.casefold() in names):
                fields = self.schema.shape(self.connection, id).fields
                joined = {n for n in fields if "natural" in names or n.casefold() in joined_by}
                analysis.reads[id] |= joined
        return analysis

    def outputs(self, query: Statement, casts: Mapping[str, str | None]) -> list[Field]:
        empty = query.within("SELECT * FROM (", ") LIMIT 0")
        sql = empty.render(lambda name: cast(f":{name}", casts[name]))
        described = self._driver.execute(sql, dict.fromkeys(casts)).description
        # SQLite numbers a repeated name, as in id:1.
        return [Field(re.sub(r":\d+$", "", name), "text") for name, *_ in described]

    def null(self, column: Field) -> str:
        return "NULL"

    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection

    def _compile(self, sql: str) -> tuple[list[Any], list[Any]]:
        """Return what the authorizer was told, and the program that SQLite would run."""
        events: list[Any] = []

        def note(*event: Any) -> int:
            events.append(event)
            return sqlite3.SQLITE_OK

        self._driver.set_authorizer(note)
        try:
            return events, self._driver.execute(f"EXPLAIN {sql}", {"sayso": None}).fetchall()
        except sqlite3.ProgrammingError:
            raise Rejected("write each parameter as :name") from None
        except sqlite3.OperationalError as error:
            near = _NEAR.search(str(error))
            raise Rejected(str(error), near[1] or near[2] if near else "") from None
        finally:
            self._driver.set_authorizer(None)


def _strictly_quoted(token: Token) -> str:
    """SQLite takes a misspelt "column" for text, but never a misspelt `column`."""
    if token.kind != "quoted" or token.text[0] != '"':
        return token.text
    return "`" + token.text[1:-1].replace('""', '"').replace("`", "``") + "`"
