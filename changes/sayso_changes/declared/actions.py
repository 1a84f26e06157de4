"""Declared SQL as the catalog lists it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from sayso_changes.declared.checks import Checker
from sayso_changes.declared.lookups import read_page
from sayso_changes.declared.parameters import Parameters
from sayso_changes.declared.shadows import SafeQuery, safe_query
from sayso_changes.drivers.analyzer import Analyzer
from sayso_changes.drivers.postgres.analyzer import PostgresAnalyzer
from sayso_changes.drivers.sqlite.analyzer import SqliteAnalyzer
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.refs import load_ref, replace_refs
from sayso_changes.tables.rows import Rows
from sayso_core.actions.catalog import Action
from sayso_core.actions.context import Context
from sayso_core.actions.declarations import Declaration, LookupOptions
from sayso_core.actions.found import Found
from sayso_core.actions.signatures import summarizer
from sayso_core.errors import Code, SaysoError

_ANALYZERS: dict[str, type[Analyzer]] = {"postgresql": PostgresAnalyzer, "sqlite": SqliteAnalyzer}


class DeclaredSql:
    """Making one checks every declaration, and raises Misconfigured at the first mistake."""

    def __init__(
        self, connection: Connection, schema: Schema, declarations: Sequence[Declaration]
    ) -> None:
        self.actions: list[Action] = []
        self.lookups: dict[Action, Lookup] = {}
        analyzer = _analyzer(connection, schema)
        for declaration in declarations:
            parameters = Parameters(declaration, analyzer)
            checker = Checker(declaration, parameters, analyzer)
            if declaration.kind == "read":
                self.actions.append(action := _listing(declaration, parameters))
                self.lookups[action] = Lookup(checker)
            else:
                self.actions.append(_writing(checker))


class Lookup:
    def __init__(self, checker: Checker) -> None:
        self._declaration, self._parameters = checker.declaration, checker.parameters
        analyzer = checker.analyzer
        self._checked = analyzer.schema, analyzer.views_version(), safe_query(checker)

    def read(self, rows: Rows, values: Mapping[str, Any], seconds: float) -> Found:
        options = self._declaration.options
        assert isinstance(options, LookupOptions)
        query = self._query(rows)
        load = partial(load_ref, rows, action=self._declaration.name)
        values = replace_refs(values, load)
        try:
            return read_page(rows, query, self._parameters, values, options.page_size, seconds)
        except TimeoutError:
            raise SaysoError(
                Code.DEADLINE,
                f"{self._declaration.name} was stopped after {seconds:g} seconds. Give its query "
                "an index, or raise `read_deadline` under [limits].",
            ) from None

    def _query(self, rows: Rows) -> SafeQuery:
        """After a migration the query is checked again: `*` or a view may now reach more."""
        schema, views, query = self._checked
        analyzer = _analyzer(rows.connection, rows.schema)
        views_now = analyzer.views_version()
        if schema is not rows.schema or views != views_now:
            query = safe_query(Checker(self._declaration, self._parameters, analyzer))
            self._checked = rows.schema, views_now, query
        return query


def _analyzer(connection: Connection, schema: Schema) -> Analyzer:
    return _ANALYZERS[connection.dialect.name](connection, schema)


def _writing(checker: Checker) -> Action:
    parameters = checker.parameters
    steps = list(zip(checker.statements, checker.check(), strict=True))

    def run(ctx: Context, /, **values: Any) -> None:
        connection = ctx.db.connection()
        for statement, analysis in steps:
            result = connection.execute(parameters.bound(statement, analysis.casts, values))
            result.close()

    return replace(_listing(checker.declaration, parameters), function=run, preview=True)


def _listing(declaration: Declaration, parameters: Parameters) -> Action:
    options, json_schema = declaration.options, parameters.json_schema()
    try:
        summarize = summarizer(declaration.name, options.summary, parameters.fields)
    except (KeyError, IndexError, ValueError, AttributeError, TypeError):
        what = "its `summary` may hold only its parameters' names, in braces."
        raise declaration.mistake(what, "summary") from None
    # Git may give one worker's copy of a file other line ends than another's.
    statements = [sql.splitlines() for sql in options.sql]
    meaning = json.dumps([statements, json_schema], sort_keys=True)
    return Action(
        name=declaration.name,
        description=options.description,
        kind=declaration.kind,
        parameters=json_schema,
        validate=parameters.validate,
        summarize=summarize,
        version=hashlib.sha256(meaning.encode()).hexdigest(),
        has_refs=parameters.has_refs,
        aliases=options.aliases,
    )
