"""Writing a statement whose conditions depend on what is searched for."""

from datetime import datetime
from typing import Any

from sayso_core.search.matches import Match
from sayso_storage.database import Database


class SearchSql:
    """It writes the parts of one statement, and collects their parameters."""

    def __init__(self, database: Database) -> None:
        self._database, self._search = database, database.driver.text_search
        self.parameters: dict[str, Any] = {}

    def bound(self, value: Any) -> str:
        name = f"value_{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"

    def count(self, source: str, most: int | None) -> int:
        """Count the rows of these FROM and WHERE clauses, and stop at `most`."""
        if most:
            source = f"(SELECT 1 FROM {source} LIMIT {self.bound(most)}) AS counted"
        return int(self._database.read(f"SELECT count(*) FROM {source}", **self.parameters)[0][0])

    def between(self, column: str, since: datetime | None, until: datetime | None) -> str:
        # Times are shown rounded to the microsecond, and a bound that was copied must still hold.
        bounds = [
            f"{column} {sign} {self.bound(at.timestamp() - 1e-6)}"
            for sign, at in ((">=", since), ("<", until))
            if at
        ]
        return " AND ".join(bounds) or "true"

    def matches_pattern(self, column: str, pattern: str) -> str:
        return f"{column} {self._search.matches_pattern} {self.bound(pattern)}"

    def rows(self, match: Match) -> str:
        """Return the FROM and WHERE clauses that find rows of the search table by its index."""
        return f"sayso.search WHERE {self._search.finds(match, self.bound)}"

    def index_entries(self, match: Match) -> str:
        """Return clauses like those of `rows`, which are quicker if the rows are only counted."""
        return self._search.counts(match, self.bound)

    def test(self, match: Match) -> str:
        """Return a condition on a row of the search table, which does not use the index."""
        return self._search.tests(match, self.bound)

    def holds(self, match: Match, run_id: str) -> str:
        """Return that same condition for the run whose id is in the column `run_id`."""
        return f"(SELECT {self.test(match)} FROM sayso.search WHERE sayso.search.run_id = {run_id})"
