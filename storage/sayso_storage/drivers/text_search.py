"""How each database matches a search's terms against the table `sayso.search`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from sayso_core.search.matches import AllOf, Match, Term, Without

Bind = Callable[[str], str]  # It makes a value a parameter, and returns the parameter's name.


class TextSearch(ABC):
    matches_pattern: ClassVar[str]  # This operator matches a regular expression.
    purge: ClassVar[str | None] = None  # This statement makes the index forget deleted terms.

    @abstractmethod
    def finds(self, match: Match, bind: Bind) -> str:
        """Return a condition that finds rows by the index."""

    @abstractmethod
    def tests(self, match: Match, bind: Bind) -> str:
        """Return a condition that reads each row's own terms, and that no index can serve."""

    def counts(self, match: Match, bind: Bind) -> str:
        """Return the FROM and WHERE clauses that are quickest if matches are only counted."""
        return f"sayso.search WHERE {self.finds(match, bind)}"


class TsVector(TextSearch):
    """PostgreSQL's own full-text search, with a GIN index. It needs no extension."""

    matches_pattern = "~"

    def finds(self, match: Match, bind: Bind) -> str:
        return f"(history || standing) @@ {self._query(match, bind)}"

    def tests(self, match: Match, bind: Bind) -> str:
        return f"(standing || history) @@ {self._query(match, bind)}"

    def _query(self, match: Match, bind: Bind) -> str:
        query = _written(match, prefix=":*", both=" & ", either=" | ", but_not=" & !")
        return f"CAST({bind(query)} AS tsquery)"


class Fts5(TextSearch):
    """SQLite's full-text index, which triggers keep in step with the table."""

    matches_pattern = "REGEXP"  # SQLAlchemy gives each connection Python's regular expressions.
    purge = "INSERT INTO sayso.search_terms (sayso.search_terms) VALUES ('optimize')"

    def finds(self, match: Match, bind: Bind) -> str:
        return f"id IN (SELECT rowid FROM {self.counts(match, bind)})"

    def tests(self, match: Match, bind: Bind) -> str:
        if isinstance(match, Term):
            spaced = f" {match.text}" if match.is_prefix else f" {match.text} "
            return f"instr(history || standing, {bind(spaced)}) > 0"
        if isinstance(match, Without):
            return f"({self.tests(match.wanted, bind)} AND NOT {self.tests(match.unwanted, bind)})"
        joint = " AND " if isinstance(match, AllOf) else " OR "
        return f"({joint.join(self.tests(part, bind) for part in match.parts)})"

    def counts(self, match: Match, bind: Bind) -> str:
        query = _written(match, prefix="*", both=" AND ", either=" OR ", but_not=" NOT ")
        return f"sayso.search_terms WHERE sayso.search_terms MATCH {bind(query)}"


def _written(match: Match, **signs: str) -> str:
    if isinstance(match, Term):
        return match.text + (signs["prefix"] if match.is_prefix else "")
    if isinstance(match, Without):
        joint, parts = signs["but_not"], [match.wanted, match.unwanted]
    else:
        joint, parts = signs["both" if isinstance(match, AllOf) else "either"], list(match.parts)
    return f"({joint.join(_written(part, **signs) for part in parts)})"
