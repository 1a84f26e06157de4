"""The exposed tables as they are now. A migration changes their actions without a restart."""

import threading
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection

from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.actions import TableOffer, actions_for, offer_for
from sayso_changes.tables.arguments import validate
from sayso_changes.tables.concealer import Concealer
from sayso_changes.transactions import Transactions
from sayso_core.actions.catalog import Action, Arguments, BoundCall
from sayso_core.actions.tables import Exposure, Operation
from sayso_core.errors import Misconfigured, Outdated, Stale
from sayso_core.values import JsonObject


class ExposedTables:
    def __init__(self, transactions: Transactions, exposures: Sequence[Exposure]) -> None:
        self._transactions, self._exposures = transactions, exposures
        self._reloading = threading.Lock()
        self._offered: dict[str, tuple[TableOffer, list[Action]]] = {}
        with transactions.inspecting() as connection:
            schema = Schema(connection, exposures)
            schema.mark_divided(transactions.divided(connection))
        self.concealer = Concealer(schema)
        self._adopt(schema)

    def refresh(self) -> bool:
        """Look for a migration, and say whether there has been one."""
        if not self._exposures:
            return False
        earlier = self.schema
        with self._transactions.inspecting() as connection:
            return self.current(connection) is not earlier

    def current(self, connection: Connection) -> Schema:
        """Return the schema as this connection sees it."""
        if (seen := self.schema).outdated(connection):
            with self._reloading:
                if self.schema is seen or self.schema.outdated(connection):
                    # A table that no longer fits its options must not take the others down.
                    schema = Schema(connection, self._exposures, lenient=True, earlier=self.schema)
                    schema.mark_divided(self._transactions.divided(connection))
                    self.concealer.follow(schema)
                    self._adopt(schema)
        return self.schema

    def schema_for(
        self, connection: Connection, batch: Sequence[BoundCall], *, committing: bool = False
    ) -> Schema:
        """Return the current schema, provided that the calls were validated for the same columns.

        If not, a commit goes back for a new review, and any other stage is tried again.
        """
        schema = self.current(connection)
        for call in (each for given in batch for each in (given, *given.reads)):
            if table := call.action.table:
                self._check_usable(schema, table.name)
                if all(a.version != call.action.version for a in self._offered[table.name][1]):
                    changed = f"The columns of {table.name} have changed."
                    raise Stale(changed) if committing else Outdated(changed)
        return schema

    def _adopt(self, schema: Schema) -> None:
        """Unchanged tables keep their actions, and so keep what providers have made of them."""
        offered = dict(self._offered)
        for name, shape in schema.named.items():
            offer = offer_for(schema, shape)
            if name not in offered or offered[name][0] != offer:
                offered[name] = offer, actions_for(offer, partial(self._validate, name))
        self.schema, self._offered = schema, offered
        self.actions = [action for _, actions in offered.values() for action in actions]

    def _validate(self, name: str, operation: Operation, given: JsonObject) -> Arguments:
        schema = self.schema
        self._check_usable(schema, name)
        return validate(schema, schema.named[name], self._offered[name][0].info, operation, given)

    def _check_usable(self, schema: Schema, name: str) -> None:
        if error := schema.broken.get(name):
            raise Misconfigured(error.message)
