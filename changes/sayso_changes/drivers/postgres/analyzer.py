"""Asking PostgreSQL about a statement, which it parses and neither plans nor runs.

`debug_print_parse` has the server send its parse tree, with the columns that it would check
grants for. EXPLAIN would not do, since a plan often lists every column of a table that it scans.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import combinations, islice
from typing import Any

import psycopg
from psycopg.pq import DiagnosticField

from sayso_changes.declared.statements import Statement
from sayso_changes.drivers.analyzer import Analysis, Analyzer, Rejected, cast
from sayso_changes.drivers.postgres.catalog import field_of_type
from sayso_changes.schema.structure import Field
from sayso_core.errors import Unavailable

# These are tried in turn. With no cast, a text can be compared with an enum or a UUID.
_CASTS: dict[str | None, tuple[str | None, ...]] = {
    "integer": ("bigint", "integer"),
    "decimal": ("numeric",),
    "boolean": ("boolean",),
    "date": ("date",),
    "datetime": (None, "timestamptz"),
    "json": ("jsonb", "json"),
}
_MOMENTS = {psycopg.postgres.types[name].oid for name in ("timestamp", "timestamptz")}
_MAX_ATTEMPTS = 256
_WRONG_TYPE = ("42883", "42804", "42725", "42846", "42P08", "42P18")
_ABOUT_THE_SQL = ("42", "22", "0A", "3F", "54")
_WHOLE_ROW = 7  # The tree adds this to each column's number, and a whole row is column 0.
_READS = re.compile(r":relid ([1-9]\d*)|:selectedCols \(b([\d ]*)\)")
_FUNCTIONS = re.compile(r":(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)")
_COLUMNS = """
SELECT attrelid, attnum, attname FROM pg_attribute
WHERE attrelid = ANY(%(oids)s::oid[]) AND attnum > 0 AND NOT attisdropped
"""
# A view's query is a rule, and those of the app's own views have oids from 16384 on.
_VIEWS_VERSION = """
SELECT md5(string_agg(oid || ' ' || xmin::text, ',' ORDER BY oid)) FROM pg_rewrite
WHERE oid >= 16384
"""
# A function that is IMMUTABLE has promised to read no table.
_OPAQUE = """
SELECT 'the function ' || proname FROM pg_proc p JOIN pg_language l ON l.oid = prolang
WHERE p.oid = ANY(%(functions)s::oid[]) AND provolatile <> 'i' AND (
    lanname NOT IN ('c', 'internal') AND pronamespace <> 'pg_catalog'::regnamespace
    OR proname ~ '_to_xml|^(ts_stat|ts_rewrite|dblink|crosstab|connectby)')
UNION ALL SELECT relname::text FROM pg_class WHERE oid = ANY(%(relations)s::oid[])
"""


class _WrongType(Rejected):
    """Other casts of the parameters may do."""


class PostgresAnalyzer(Analyzer):
    quoting = r"""
        (?P<space>\s+ | --[^\n]* | /\*(?:/\*.*?\*/|.)*?\*/) | (?P<quoted>"(?:[^"]|"")*")
      | (?P<text>[eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag))
    """
    has_time_zones = True

    def analyze(self, statement: Statement, parameters: Mapping[str, Field]) -> Analysis:
        if numbered := [t.text for t in statement.tokens if re.fullmatch(r"\$\d+", t.text)]:
            raise Rejected("write each parameter as :name", numbered[0])
        casts = self._choose_casts(statement, parameters)
        tree = self._tree(_numbered(statement, casts))
        analysis = Analysis(
            casts,
            writes=bool(re.search(r":resultRelation [1-9]|:hasForUpdate true", tree)),
            defines=statement.verb != "CALL" and bool(re.search(r":utilityStmt [^<]", tree)),
        )
        self._note_reads(tree, analysis)
        return analysis

    def outputs(self, query: Statement, casts: Mapping[str, str | None]) -> list[Field]:
        with self._savepoint():
            described = self._describe(_numbered(query, casts))
        return [
            field_of_type(described.fname(n).decode(self._driver.info.encoding), described.ftype(n))
            for n in range(described.nfields)
        ]

    def views_version(self) -> object:
        if not any(relation.view for relation in self.schema.relations.values()):
            return None
        return self.connection.exec_driver_sql(_VIEWS_VERSION).scalar()

    def null(self, column: Field) -> str:
        return f"CAST(NULL AS {column.declared})"

    def _choose_casts(
        self, statement: Statement, parameters: Mapping[str, Field]
    ) -> dict[str, str | None]:
        names = statement.parameters
        choices = [_CASTS.get(parameters[n].kind, (None, parameters[n].declared)) for n in names]
        failures = []
        for casts in islice(_attempts(dict(zip(names, choices, strict=True))), _MAX_ATTEMPTS):
            try:
                with self._savepoint():
                    described = self._describe(_numbered(statement, casts))
            except _WrongType as failure:
                failures.append(failure)
                continue
            # A moment takes its column's type, since a cast would bring in the server's time zone.
            moments = (n for n, name in enumerate(names) if parameters[name].kind == "datetime")
            if all(described.param_type(n) in _MOMENTS for n in moments):
                return casts
        raise failures[-1] if failures else Rejected("cast its timestamps to timestamptz")

    def _note_reads(self, tree: str, analysis: Analysis) -> None:
        numbers: dict[int, set[int]] = {}
        current: set[int] = set()
        for oid, listed in _READS.findall(tree):
            current = numbers.setdefault(int(oid), set()) if oid else current
            current.update(int(each) - _WHOLE_ROW for each in listed.split())
        ids, run = self.schema.ids, self.connection.exec_driver_sql
        unseen = {
            "functions": [int(each) for each in _FUNCTIONS.findall(tree)],
            "relations": [oid for oid in numbers if oid not in ids],
        }
        analysis.opaque += run(_OPAQUE, unseen).scalars()
        known = [oid for oid in numbers if oid in ids]
        views = [o for o in known if self.schema.relations[ids[o]].view]
        views = [oid for oid in views if ids[oid] not in analysis.reads]
        for oid, number, name in run(_COLUMNS, {"oids": known}):
            analysis.reads[ids[oid]] |= {name} if numbers[oid] & {0, number} else set()
        for oid in views:
            if definition := run(f"SELECT pg_get_viewdef({oid})").scalar():
                self._note_reads(self._tree(definition), analysis)

    def _tree(self, sql: str) -> str:
        trees: list[str] = []

        def note(notice: Any) -> None:
            trees.append(notice.message_detail or "")

        with self._savepoint():
            self.connection.exec_driver_sql(
                "SET LOCAL client_min_messages = log; SET LOCAL debug_pretty_print = off; "
                "SET LOCAL debug_print_parse = on"
            )
            self._driver.add_notice_handler(note)
            try:
                self._prepare(sql)
            finally:
                self._driver.remove_notice_handler(note)
        tree = " ".join(" ".join(trees).split())
        if "{QUERY" not in tree:
            raise Rejected("the server did not say what the statement reads")
        return tree

    def _describe(self, sql: str) -> Any:
        self._prepare(sql)
        return self._driver.pgconn.describe_prepared(b"")

    def _prepare(self, sql: str) -> None:
        """An unnamed statement leaves nothing behind, so this works through PgBouncer."""
        encoding = self._driver.info.encoding
        try:
            result = self._driver.pgconn.prepare(b"", sql.encode(encoding))
        except UnicodeEncodeError:
            raise Rejected(f"it holds a character that {encoding} lacks") from None
        if result.status == psycopg.pq.ExecStatus.COMMAND_OK:
            return

        def part(field: DiagnosticField) -> str:
            return str((result.error_field(field) or b"").decode(encoding, "replace"))

        state, reason = part(DiagnosticField.SQLSTATE), part(DiagnosticField.MESSAGE_PRIMARY)
        if not state.startswith(_ABOUT_THE_SQL):
            raise Unavailable(f"The database could not check a declared statement: {reason}.")
        position = int(part(DiagnosticField.STATEMENT_POSITION) or 0)
        near = re.match(r'[\w."]*', sql[position - 1 :] if position else "")
        hint = part(DiagnosticField.MESSAGE_HINT).removesuffix(".")
        raise (_WrongType if state in _WRONG_TYPE else Rejected)(
            f"{reason}. {hint}" if hint else reason,
            near[0].rpartition(".")[2].strip('"') if near else "",
        )

    def _savepoint(self) -> AbstractContextManager[None]:
        """Neither an error nor a setting outlives the block."""
        return self.schema.driver.read_only(self.connection)

    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection


def _numbered(statement: Statement, casts: Mapping[str, str | None]) -> str:
    numbers = {name: place for place, name in enumerate(statement.parameters, 1)}
    return statement.render(lambda name: cast(f"${numbers[name]}", casts[name]))


def _attempts(choices: Mapping[str, tuple[str | None, ...]]) -> Iterator[dict[str, str | None]]:
    """Yield every parameter's first choice, then one parameter's second, then two, and so on."""
    flexible = [name for name, each in choices.items() if len(each) > 1]
    for count in range(len(flexible) + 1):
        for changed in combinations(flexible, count):
            yield {name: each[name in changed] for name, each in choices.items()}
