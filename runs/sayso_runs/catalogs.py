"""The app's own actions together with its tables' actions, which a migration can change."""

from collections.abc import Sequence

from sayso_changes import Tables
from sayso_core.actions.catalog import Action, Catalog


class Catalogs:
    def __init__(self, own: Sequence[Action], tables: Tables) -> None:
        self._own, self._tables = own, tables
        self._latest = self._build()

    def current(self) -> Catalog:
        """Return the catalog as of the last time that the tables looked for a migration."""
        if self._latest[0] is not self._tables.actions:
            self._latest = self._build()
        return self._latest[1]

    def _build(self) -> tuple[list[Action], Catalog]:
        of_tables = self._tables.actions
        return of_tables, Catalog([*self._own, *of_tables])
