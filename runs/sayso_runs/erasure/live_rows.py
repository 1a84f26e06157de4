"""Asking the app's tables which of a row's values are its alone."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import product
from uuid import uuid4

from sayso_core.access.identity import Acting
from sayso_core.actions.calls import Call
from sayso_core.actions.context import Context
from sayso_core.actions.found import Found
from sayso_core.erasure.eraser import may_be_unique, may_tell_its_row
from sayso_core.erasure.subject import LABEL, Cell, Subject, find_action
from sayso_core.errors import SaysoError, Unavailable
from sayso_core.values import JsonObject
from sayso_runs.reading.row_names import exposed_tables
from sayso_runs.runtime import Runtime

_VALUES_AT_ONCE = 25


class LiveRows:
    """It reads through each table's find action, so it keeps to the caller's tenant and scope."""

    def __init__(self, runtime: Runtime, acting: Acting, subject: Subject) -> None:
        self._runtime, self._acting, self._subject = runtime, acting, subject
        self._tables = exposed_tables(runtime)

    def learn_present_values(self) -> None:
        """The row may still exist, with values that a look-up returned and no change holds."""
        subject = self._subject
        for record in self._find(subject.table, _equal_to(subject.key)):
            parts = (record.get(name) for name in self._tables[subject.table].label)
            subject.add_values(subject.table, {**record, LABEL: _label(parts)})

    def shared_cells(self) -> set[Cell]:
        """Return the cells whose value some other row of their table holds too."""
        texts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for cell in sorted(self._subject.cells):
            is_own = cell.table == self._subject.table
            if may_tell_its_row(cell) if is_own else may_be_unique(cell):
                texts[cell.table, cell.column].append(cell.text)
        shared: set[Cell] = set()
        for (table, column), values in texts.items():
            if column == LABEL:
                found = self._shared_labels(table, values, texts)
            else:
                found = self._shared_values(table, column, values)
            shared.update(Cell(table, column, text) for text in found)
        return shared

    def _shared_values(self, table: str, column: str, values: list[str]) -> set[str]:
        shared: set[str] = set()
        for start in range(0, len(values), _VALUES_AT_ONCE):
            left = set(values[start : start + _VALUES_AT_ONCE])
            # One common value can fill a page, so ask again without those that were found.
            while left:
                others = self._others(
                    table, [{"column": column, "op": "in", "value": sorted(left)}]
                )
                if not (found := left & {str(record.get(column)).strip() for record in others}):
                    break
                shared |= found
                left -= found
        return shared

    def _shared_labels(
        self, table: str, labels: list[str], texts: dict[tuple[str, str], list[str]]
    ) -> set[str]:
        columns = self._tables[table].label if table in self._tables else ()
        if len(columns) == 1:
            return self._shared_values(table, columns[0], labels)
        shared = set()
        for label in labels:
            parts = ([text for text in texts.get((table, c), ()) if text in label] for c in columns)
            for values in product(*parts):
                where = _equal_to(dict(zip(columns, values, strict=True)))
                if _label(values) == label and self._others(table, where):
                    shared.add(label)
        return shared

    def _others(self, table: str, where: list[JsonObject]) -> list[JsonObject]:
        return [row for row in self._find(table, where) if not self._subject.has_key(table, row)]

    def _find(self, table: str, where: list[JsonObject]) -> list[JsonObject]:
        runtime, acting = self._runtime, self._acting
        ctx = Context(
            run_id="",
            requester=acting.name,
            tenant=acting.principal.tenant,
            roles=acting.principal.roles,
            now=datetime.now(UTC),
            seed=uuid4(),
        )
        try:
            call = Call(name=find_action(table), arguments={"where": where})
            (bound,) = runtime.catalog.bind([call], runtime.limits)
            with runtime.tables.transactions.reading(ctx) as connection:
                found: Found = runtime.tables.read(connection, ctx, bound)
            return found.records
        except Unavailable:
            raise
        except SaysoError:
            # The table or column cannot be searched. Its values then count as the row's alone.
            return []


def _equal_to(values: JsonObject) -> list[JsonObject]:
    return [{"column": name, "op": "eq", "value": value} for name, value in values.items()]


def _label(parts: Iterable[object]) -> str:
    return " ".join(str(part) for part in parts if part)
