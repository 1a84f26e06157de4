"""A search's terms as SQL: a tsvector with a GIN index in PostgreSQL, and FTS5 in SQLite."""

from datetime import datetime
from typing import Any

from sayso_core.search.matches import AllOf, Match, Term, Without
from sayso_storage.database import Database


class SearchSql:
    """Builds parts of one statement, and collects their parameters."""

    def __init__(self, database: Database) -> None:
        self._on_postgres = database.is_postgres
        self.parameters: dict[str, Any] = {}

    def bound(self, value: Any) -> str:
        name = f"value_{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"

    def between(self, column: str, since: datetime | None, until: datetime | None) -> str:
        # Times are shown rounded to the microsecond, and a bound that was copied must still hold.
        bounds = [
            f"{column} {sign} {self.bound(at.timestamp() - 1e-6)}"
            for sign, at in ((">=", since), ("<", until))
            if at
        ]
        return " AND ".join(bounds) or "true"

    def matches_pattern(self, column: str, pattern: str) -> str:
        """SQLAlchemy gives each SQLite connection Python's regular expressions."""
        return f"{column} {'~' if self._on_postgres else 'REGEXP'} {self.bound(pattern)}"

    def rows(self, match: Match) -> str:
        """Return the FROM and WHERE clauses that find rows of the search table by its index."""
        if self._on_postgres:
            return f"sayso.search WHERE (history || standing) @@ {self._tsquery(match)}"
        return f"sayso.search WHERE id IN (SELECT rowid FROM {self.index_entries(match)})"

    def index_entries(self, match: Match) -> str:
        """Return clauses like those of `rows`, which are quicker if the rows are only counted."""
        if self._on_postgres:
            return self.rows(match)
        return f"sayso.search_terms WHERE sayso.search_terms MATCH {self.bound(_fts5(match))}"

    def holds(self, match: Match, run_id: str) -> str:
        """Return a condition on one run, which reads its terms and does not use the index."""
        return f"(SELECT {self.test(match)} FROM sayso.search WHERE sayso.search.run_id = {run_id})"

    def test(self, match: Match) -> str:
        """Return a condition on a row of the search table, which the index cannot serve."""
        if self._on_postgres:
            return f"(standing || history) @@ {self._tsquery(match)}"
        return self._in_text(match)

    def _tsquery(self, match: Match) -> str:
        return f"CAST({self.bound(_tsquery(match))} AS tsquery)"

    def _in_text(self, match: Match) -> str:
        if isinstance(match, Term):
            spaced = f" {match.text}" if match.is_prefix else f" {match.text} "
            return f"instr(history || standing, {self.bound(spaced)}) > 0"
        if isinstance(match, Without):
            return f"({self._in_text(match.wanted)} AND NOT {self._in_text(match.unwanted)})"
        joint = " AND " if isinstance(match, AllOf) else " OR "
        return f"({joint.join(map(self._in_text, match.parts))})"


def _tsquery(match: Match) -> str:
    return _written(match, prefix=":*", both=" & ", either=" | ", but_not=" & !")


def _fts5(match: Match) -> str:
    return _written(match, prefix="*", both=" AND ", either=" OR ", but_not=" NOT ")


def _written(match: Match, **signs: str) -> str:
    if isinstance(match, Term):
        return match.text + (signs["prefix"] if match.is_prefix else "")
    if isinstance(match, Without):
        joint, parts = signs["but_not"], [match.wanted, match.unwanted]
    else:
        joint, parts = signs["both" if isinstance(match, AllOf) else "either"], list(match.parts)
    return f"({joint.join(_written(part, **signs) for part in parts)})"
