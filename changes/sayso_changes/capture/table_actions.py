"""Running the create, update and delete actions of an exposed table."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

from sayso_changes.capture.entries import RowName, TrackedRow
from sayso_changes.capture.limits import too_many
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.reading import Reader, Seen, Where, lacks
from sayso_changes.capture.recorder import Recorder
from sayso_changes.capture.row_writer import RowWriter
from sayso_changes.capture.scopes import out_of_scope
from sayso_changes.drivers.capture import CaptureDriver, Write
from sayso_changes.drivers.cells import same
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.adjustments import adjusted
from sayso_changes.tables.arguments import NEW
from sayso_changes.tables.coercion import parameter
from sayso_changes.tables.conditions import columns_in, parts_of
from sayso_changes.tables.filters import matching, selected
from sayso_changes.tables.plain_filters import EVERY_ROW, plain_filter
from sayso_changes.tables.stored import Image, Key, parse, unpack
from sayso_changes.tables.which_row import which_row
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.tables import MAX_ROWS
from sayso_core.errors import Ask, Code, SaysoError, Stale
from sayso_core.values import JsonObject

# For these kinds, equal values in Python are equal in the database, and unequal ones unequal.
_PLAIN_KINDS = ("integer", "decimal", "text", "boolean", "enum", "date", "uuid")


class Choices(Protocol):
    """What a rehearsal chose, which its commit must choose again."""

    targets: Mapping[str, Sequence[RowName]]
    references: Mapping[str, Mapping[str, RowName]]
    locked: dict[tuple[str, Key], Seen]  # Each is true until it is written, or the pass is dirty.


def writes_elsewhere(schema: Schema, driver: CaptureDriver, call: BoundCall) -> bool:
    """Return whether the database may write more than the action's statement does."""
    assert call.action.table
    operation = call.action.operation
    assigned = assigned_by(call) if operation == "update" else None if operation == "delete" else ()
    return reaches_further(schema, driver, schema.named[call.action.table.name], assigned)


def reaches_further(
    schema: Schema, driver: CaptureDriver, shape: Shape, assigned: Collection[str] | None
) -> bool:
    """The same for a statement that assigns these columns or, given None, deletes."""
    if shape.id in schema.triggered or shape.id in driver.writing_code:
        return True
    links = [link for table in schema.lineage(shape.id) for link in schema.incoming.get(table, ())]
    if assigned is None:
        return any(link.on_delete != "refuse" for link in links)
    return any(link.on_update != "refuse" and {*assigned} & {*link.referred} for link in links)


def assigned_by(call: BoundCall) -> set[str]:
    arguments = call.arguments.values
    return {*arguments["set"], *(each["column"] for each in arguments.get("adjust", ()))}


class TableAction:
    def __init__(
        self,
        reader: Reader,
        recorder: Recorder,
        outcome: Outcome,
        call: BoundCall,
        choices: Choices | None,
    ) -> None:
        assert call.action.table
        self._reader, self._rows, self._recorder = reader, reader.rows, recorder
        self._writer = RowWriter(reader, recorder)
        self._outcome, self._call, self._choices = outcome, call, choices
        self._name, self._arguments = call.action.name, call.arguments.values
        self._shape = reader.schema.named[call.action.table.name]
        self._matched = 0  # This many rows met the filter.

    def run(self) -> None:
        shape, operation = self._shape, self._call.action.operation
        check_reach(shape, self._rows.ctx.tenant)
        if operation == "create":
            writes = self._create()
        elif operation == "delete":
            writes = self._writer.delete(shape, self._targets(frozenset(shape.fields)))
        else:
            writes = self._update()
        if self._choices:
            self._forget(self._choices.locked, writes)
        if not (writes or self._recorder.writes or self._choices):
            raise self._dropped()
        # Elsewhere a delete can miss a row only because its own cascade came first.
        may_drop = operation == "update" or shape.id in self._reader.driver.row_security
        if may_drop and 0 < len(writes) < self._matched:
            self._outcome.losses.append(
                f"{self._name} changes only {len(writes)} of the {self._matched} rows that match: "
                f"{self._dropper()} drops the rest."
            )

    def _forget(self, locked: dict[tuple[str, Key], Seen], writes: list[Write]) -> None:
        """Drop the locked rows that a later action must read again."""
        shape = self._shape
        if shape.relation.parent:  # Its rows go by their parent table's name too.
            locked.clear()
        for write in writes:
            if write.old:
                locked.pop((shape.id, shape.key_of(write.old)), None)

    def _create(self) -> list[Write]:
        shape, values = self._shape, self._with_new_keys(self._arguments["values"])
        if shape.tenant and shape.tenant not in values:
            if (tenant := self._rows.tenant_value(shape)) is None:
                message = f"{self._name}: this tenant cannot own rows of {shape.name}."
                raise SaysoError(Code.DENIED, message)
            values[shape.tenant] = tenant
        return self._writer.insert(shape, self._sent(values))

    def _update(self) -> list[Write]:
        shape, values = self._shape, self._with_new_keys(self._arguments["set"])
        assigned, adjust = frozenset(assigned_by(self._call)), self._arguments.get("adjust", [])
        olds, sent = self._targets(assigned), self._sent(values)
        writes = self._writer.update(shape, olds, sent, adjusted(shape, adjust, olds))
        pairs = [(write.old or {}, write.new or {}) for write in writes]
        if pairs and all(same(old[name], new[name]) for old, new in pairs for name in assigned):
            if not all(self._holds(old, values) for old, _ in pairs):
                raise self._dropped()
            if len(writes) == len(olds):
                self._outcome.already_so.add(self._call.id)
        return writes

    def _holds(self, image: Image, values: JsonObject) -> bool:
        """Return False if a value is surely another, so that only a trigger can have kept it."""
        fields = self._shape.fields
        return self._shape.id not in self._reader.schema.triggered or all(
            parse(fields[name], image[name]) == value
            for name, value in values.items()
            if fields[name].kind in _PLAIN_KINDS and not fields[name].app_type
        )

    def _dropped(self) -> SaysoError:
        message = f"{self._name} would change nothing: {self._dropper()} drops the write."
        return SaysoError(Code.REFUSED, message)

    def _dropper(self) -> str:
        secured = self._shape.id in self._reader.driver.row_security
        cause = "row security or a trigger" if secured else "a trigger or rule"
        return f"{cause} on {self._shape.name}"

    def _sent(self, values: JsonObject) -> dict[str, tuple[Any, Any]]:
        shape = self._shape
        # This comes before the write, since a unique violation would tell another tenant's keys.
        if shape.tenant in values and values[shape.tenant] != self._rows.tenant_value(shape):
            raise out_of_scope(self._name, "put", shape)
        return {name: parameter(shape.fields[name], value) for name, value in values.items()}

    def _targets(self, whole: frozenset[str]) -> list[Image]:
        """Lock the rows that an update or delete is about."""
        shape, outcome = self._shape, self._outcome
        images = self._reviewed(whole) if self._choices else self._search(whole)
        outcome.targets[self._call.id] = outcome.hold(self._call.id, shape, images)
        outcome.filtered[shape.id].update(columns_in(self._arguments["where"]))
        return images

    def assignments(self) -> dict[str, tuple[Any, Any]]:
        return self._sent(self._with_new_keys(self._arguments["set"]))

    def conditions(self) -> list[Any]:
        """Return what a row must meet to be updated or deleted, its scope included."""
        shape, given = self._shape, self._arguments["where"]
        where = matching(self._rows, shape, given)
        if not where:
            if (picked := selected(shape, self._rows.ctx.selection)) is None:
                raise SaysoError(
                    Code.INVALID_ARGUMENTS,
                    f"{self._name}: where: give a key or a filter, or select rows of {shape.name}.",
                )
            where = [picked]
        return where + self._rows.scope(shape)

    def conditions_on_relations(self) -> list[Any]:
        """Fingerprints vouch for a filter on the row's own columns, and not for its relations."""
        given = self._arguments["where"]
        return matching(self._rows, self._shape, given) if _reaches_out(given) else []

    def keys(self, where: Where) -> list[Key]:
        shape, reader = self._shape, self._reader
        keys = reader.keys(shape, where, shape.options.max_rows + 1)
        if len(keys) > MAX_ROWS:  # Counting the rest could take long.
            raise too_many(self._name, shape, f"more than {MAX_ROWS} rows")
        if len(keys) > shape.options.max_rows:
            raise self._too_many(reader.count(shape, where))
        if len(keys) + len(self._outcome.rows) > 2 * MAX_ROWS:
            message = f"One batch can change {2 * MAX_ROWS} rows at most. Split the request."
            raise SaysoError(Code.TOO_MANY_ROWS, message)
        return keys

    def _search(self, whole: frozenset[str]) -> list[Image]:
        shape, reader, given = self._shape, self._reader, self._arguments["where"]
        where = plain_filter(self._rows, shape, given) or self.conditions()
        secured = shape.id in reader.driver.row_security
        if _names_one_row(shape, given) and not secured:
            found = reader.matching(shape, where, whole, True)
        else:
            keys = self.keys(where)
            if shape.relation.inherited:
                reader.by_key(shape, keys, lock=False)  # This refuses a key that two rows share.
            found = reader.by_key(shape, keys, whole=whole, where=where)
            if keys and secured and not found:  # A policy lets it read the rows and not lock them.
                raise self._dropped()
            self._matched = len(keys if secured else found)
        images = [row.image for row in found.values()]
        if not images:
            raise SaysoError(Code.ROW_NOT_FOUND, f"{self._name}: no row of {shape.name} matches.")
        if self._call.call.singular and len(images) > 1:
            raise which_row(shape, self._call.id, images)
        return images

    def _too_many(self, count: int) -> Exception:
        if self._call.call.singular:
            return Ask(f"{count} rows of {self._shape.name} match. Which one do you mean?")
        return too_many(self._name, self._shape, f"{count} rows")

    def _reviewed(self, whole: frozenset[str]) -> list[Image]:
        shape, choices = self._shape, self._choices
        assert choices
        if self._call.id not in choices.targets:
            raise Stale(f"{self._name} was not part of the review.")
        keys = [key for name in choices.targets[self._call.id] if (key := self._key_of(name))]
        where = self.conditions_on_relations()
        known = [choices.locked.get((shape.id, key)) for key in keys]
        outdated = self._outcome.dirty or (self._outcome.steps and self._depends_on_other_tables())
        if not (where or outdated) and all(r and not lacks(r.image, whole) for r in known):
            return [row.image for row in known if row]
        found = self._reader.by_key(shape, keys, whole=whole, where=where or EVERY_ROW)
        return [row.image for row in found.values() if row.in_scope]

    def _depends_on_other_tables(self) -> bool:
        """Writes elsewhere can move a row out of a scope or policy, or reach a partition."""
        shape = self._shape
        secured = shape.id in self._reader.driver.row_security
        return bool(secured or shape.relation.parent or (shape.exposure and shape.exposure.rows))

    def _key_of(self, name: RowName) -> Key | None:
        row = self._outcome.named(self._shape, name)
        if row is None:
            return None if isinstance(name, str) else tuple(map(unpack, name))
        return (row.latest and self._shape.key_of(row.latest)) or None

    def _with_new_keys(self, given: JsonObject) -> JsonObject:
        """Point foreign keys at the rows that this pass has created, not at the rehearsal's."""
        shape, values, id = self._shape, dict(given), self._call.id
        for link in self._reader.schema.outgoing.get(shape.id, ()):
            for name, referred in zip(link.columns, link.referred, strict=True):
                if name in given and (row := self._new_parent(link, name, referred, given[name])):
                    assert row.latest
                    values[name] = parse(shape.fields[name], row.latest[referred])
                    self._outcome.references[id][name] = row.name
        return values

    def _new_parent(self, link: Link, name: str, referred: str, value: Any) -> TrackedRow | None:
        created = self._outcome.created
        rows = [r for r in reversed(created.values()) if r.shape.id == link.parent and r.latest]
        if value == NEW and not rows:
            raise SaysoError(
                Code.INVALID_ARGUMENTS,
                f"{self._name}: {name}: {NEW} needs an earlier action of the batch "
                f"to create a row of {self._reader.schema.name_of(link.parent)}.",
            )
        if value == NEW:
            return rows[0]
        if self._choices:
            chosen = self._choices.references.get(self._call.id, {}).get(name)
            return next((row for row in rows if row.name == chosen), None)
        field = self._shape.fields[name]
        return next((r for r in rows if parse(field, (r.latest or {})[referred]) == value), None)


def _names_one_row(shape: Shape, where: list[JsonObject]) -> bool:
    equal = {c.get("column") for c in where if c.get("op") == "eq" and len(c) == 3}
    plain = all(shape.fields[name].kind in _PLAIN_KINDS for name in shape.key)
    return plain and not shape.relation.inherited and {*shape.key} - {shape.tenant} <= equal


def _reaches_out(where: list[JsonObject]) -> bool:
    return any("via" in each or _reaches_out(parts_of(each)) for each in where)
