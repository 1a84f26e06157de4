"""Checking a declaration against the database, without running any of it."""

from collections.abc import Sequence

from sayso_changes.declared.parameters import Parameters
from sayso_changes.declared.statements import Statement
from sayso_changes.drivers.analyzer import Analysis, Analyzer, Rejected
from sayso_core.actions.declarations import Declaration
from sayso_core.errors import Misconfigured
from sayso_core.values import did_you_mean

_QUERIES = ("SELECT", "WITH", "VALUES", "TABLE")
_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "CALL")
_TRANSACTION_CONTROL = (
    "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE",
)  # fmt: skip
_ONLY_READS = "a look-up only reads, and this one writes or locks rows. Declare it as an action."


class Checker:
    def __init__(
        self, declaration: Declaration, parameters: Parameters, analyzer: Analyzer
    ) -> None:
        self.declaration, self.parameters, self.analyzer = declaration, parameters, analyzer
        self.statements = [
            statement
            for sql in declaration.options.sql
            for statement in Statement.all_in(sql, analyzer.quoting)
        ]

    def check(self) -> Sequence[Analysis]:
        """Analyse each statement, or raise an error that names the first mistake's line."""
        if not self.statements:
            raise self.declaration.mistake("`sql` holds no statement.", "sql")
        analyses = [self._check_one(place) for place in range(len(self.statements))]
        if self.declaration.kind == "read" and len(self.statements) > 1:
            raise self.mistake("a look-up is one query. Join them with WITH or UNION.", 1)
        used = {name for statement in self.statements for name in statement.parameters}
        for name in self.parameters.fields:
            if name not in used:
                what = f"the parameter {name} is not used. Write :{name} in `sql`, or remove it."
                raise self.declaration.mistake(what, "parameters", name)
        return analyses

    def mistake(self, what: str, place: int = 0, near: str = "") -> Misconfigured:
        openings = (statement.opening for statement in self.statements[: place + 1])
        return self.declaration.mistake(what, "sql", *openings, near)

    def _check_one(self, place: int) -> Analysis:
        statement, known = self.statements[place], self.parameters.fields
        reads_only = self.declaration.kind == "read"
        if (verb := statement.verb) in _TRANSACTION_CONTROL:
            raise self.mistake(f"leave out {verb}. Sayso runs the SQL in one transaction.", place)
        if reads_only and verb in _WRITES:
            raise self.mistake(_ONLY_READS, place)
        if verb not in (*_QUERIES, *_WRITES):
            allowed = _QUERIES[:2] if reads_only else (*_WRITES[:4], *_QUERIES[:2], "CALL")
            raise self.mistake(
                f"{verb or 'this'} cannot be declared. Declared SQL reads or changes rows, never "
                f"the schema or a setting, so it starts with one of {', '.join(allowed)}.",
                place,
            )
        for name in statement.parameters:
            if name not in known:
                what = f":{name} is not among its `parameters`.{did_you_mean(name, known)}"
                raise self.mistake(what, place, f":{name}")
        try:
            analysis = self.analyzer.analyze(statement, known)
        except Rejected as error:
            raise self.mistake(f"{error}.", place, error.near) from None
        if analysis.defines:
            raise self.mistake("SELECT INTO makes a table, which no review can show.", place)
        if reads_only and analysis.writes:
            raise self.mistake(_ONLY_READS, place)
        return analysis
