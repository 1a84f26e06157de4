"""Holding an execution to its review."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sayso_changes.capture.generated import STAMP
from sayso_changes.capture.outcome import PINS_VERSION, UNSEEN, Fingerprints, Outcome
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.rows import Rows, Seen
from sayso_changes.tables.stored import Key, unpack
from sayso_core.actions.catalog import BoundCall
from sayso_core.errors import Stale
from sayso_core.review.changes import Preview, Tally
from sayso_core.values import JsonObject

_MOST_DIFFERENCES = 25


class Difference(NamedTuple):
    action: str
    what: str  # follows the action's name in a sentence


def stale(sentences: Sequence[str]) -> Stale:
    more = len(sentences) - _MOST_DIFFERENCES
    return Stale(*sentences[:_MOST_DIFFERENCES], *([f"And {more} more."] if more > 0 else []))


class Reviewed:
    """The part of a preview that was approved."""

    def __init__(
        self, preview: Preview, batch: Sequence[BoundCall], only: Collection[str] | None
    ) -> None:
        pins = preview.pins or {"version": PINS_VERSION, "rows": [], "targets": {}, "effects": {}}
        if pins.get("version") != PINS_VERSION:
            raise Stale("The review was made by a release of Sayso that this one cannot follow.")
        actions = {call.id for call in batch}
        chosen = actions if only is None else set(only)
        self.ids = {slot: effect["id"] for slot, effect in pins["effects"].items()}
        self.effects = {
            slot: effect
            for slot, effect in pins["effects"].items()
            if effect["action"] in actions and {effect["action"], effect["id"]} & chosen
        }
        kept = Counter(effect["action"] for effect in self.effects.values())
        shown = Counter(effect["action"] for effect in pins["effects"].values())
        self._partial = {action for action in actions if kept[action] < shown[action]}
        whole = actions - self._partial
        users = whole | {effect["id"] for effect in self.effects.values()}
        self._pins = [pin for pin in pins["rows"] if users.intersection(pin["users"])]
        self.targets = {
            action: [t["key"] for t in targets if action in whole or t["slot"] in self.effects]
            for action, targets in pins["targets"].items()
        }
        self.tallies = [
            tally
            for tally in preview.tallies
            if tally.action in whole or (tally.action in actions and tally.source == UNSEEN)
        ] + [
            Tally(action=effect["action"], table=table, op=op, count=1, source="cascade")
            for effect in self.effects.values()
            if effect["action"] in self._partial
            for table, op in effect["counted"]
        ]

    def references(self, action: str) -> dict[str, str]:
        """The columns that a table action was shown to fill with a generated key."""
        return {
            name: new
            for effect in self.effects.values()
            if effect["action"] == action
            for name, (_, new) in effect["columns"].items()
            if new and "/" in new
        }

    def lock(self, rows: Rows, fingerprints: Fingerprints) -> dict[tuple[str, Key], Seen]:
        """Lock the reviewed rows, by table and then by key, and check that they are fresh."""
        by_table: dict[str, dict[Key, JsonObject]] = defaultdict(dict)
        for pin in self._pins:
            by_table[pin["table"]][tuple(map(unpack, pin["key"]))] = pin
        locked, differences = {}, []
        for table, pins in sorted(by_table.items()):
            if table not in rows.schema.relations:
                raise Stale(f"The table {table} no longer exists.")
            shape = rows.shape(table)
            if any(len(key) != len(shape.key) for key in pins):
                raise Stale(f"The key of {shape.name} has changed.")
            ordered = sorted(pins, key=lambda k: shape.order(dict(zip(shape.key, k, strict=True))))
            found = rows.by_key(shape, ordered)
            for key, pin in pins.items():
                if row := found.get(key):
                    locked[table, key] = row
                if pin["late"]:
                    continue
                if row is None or not row.in_scope:
                    differences.append(f"{_mention(shape, key)} is no longer there.")
                elif names := _differing(pin["columns"], fingerprints.row(shape, row.image)):
                    differences.append(_changed(shape, key, names))
        if differences:
            raise stale(differences)
        return locked

    def check_late(self, rows: Rows, outcome: Outcome) -> None:
        """Check the rows that the batch's own triggers write to before it gets to them."""
        met = {(pin["table"], repr(pin["key"])): pin for pin in outcome.pins}
        for pin in self._pins:
            if pin["late"] and (now := met.get((pin["table"], repr(pin["key"])))):
                shape = rows.shape(pin["table"])
                names = _differing(pin["columns"], now["columns"])
                if names := [name for name in names if shape.fields[name].kind != "datetime"]:
                    raise Stale(_changed(shape, tuple(map(unpack, pin["key"])), names))

    def differences(self, rows: Rows, outcome: Outcome) -> list[Difference]:
        return compare(rows, self.effects, self.tallies, outcome, self._partial)


def compare(
    rows: Rows,
    effects: dict[str, JsonObject],
    tallies: Iterable[Tally],
    outcome: Outcome,
    partial: Collection[str] = (),
) -> list[Difference]:
    found = []
    for slot in {**effects, **outcome.effects}:
        old, new = effects.get(slot), outcome.effects.get(slot)
        if old and new and old["op"] == new["op"]:
            if names := _differing_effects(old["columns"], new["columns"], new["op"]):
                columns = _columns(rows.shape(new["table"]), names)
                found.append(
                    Difference(new["action"], f"changes {columns} of {old['row']} differently")
                )
            continue
        for effect, word in ((old, "no longer"), (new, "now also")):
            if effect and not (effect is old and _only_stamps(effect)):
                found.append(
                    Difference(effect["action"], f"{word} {effect['op']}s {effect['row']}")
                )
    expected, actual = _totals(tallies), _totals(outcome.tallies)
    for each in {**expected, **actual}:
        action, table, op, source = each
        # What triggers write is known only for a whole action, so a part may stay below it.
        share = source == UNSEEN and action in partial and actual[each] < expected[each]
        if actual[each] != expected[each] and not share:
            how = f" through a {source}" if source in (UNSEEN, "cascade") else ""
            what = (
                f"{op}s {actual[each]} rows of {table}{how}, where the review had {expected[each]}"
            )
            found.append(Difference(action, what))
    return found


def _totals(tallies: Iterable[Tally]) -> Counter[tuple[str, str, str, str]]:
    totals: Counter[tuple[str, str, str, str]] = Counter()
    for tally in tallies:
        totals[tally.action, tally.table, tally.op, tally.source] += tally.count
    return totals


def _only_stamps(effect: JsonObject) -> bool:
    return effect["op"] == "update" and all(new == STAMP for _, new in effect["columns"].values())


def _differing_effects(old: JsonObject, new: JsonObject, op: str) -> list[str]:
    def same(name: str) -> bool:
        if name in old and name in new:
            return bool(old[name] == new[name])
        # A stamp can equal the value that it replaces, and a column can be added to the table.
        return op != "update" or (old.get(name) or new[name])[1] == STAMP

    return [name for name in {**old, **new} if not same(name)]


def _differing(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [name for name in new if old.get(name, new[name]) != new[name]]


def _columns(shape: Shape, names: Sequence[str]) -> str:
    shown = [name for name in names if name in shape.visible]
    return ", ".join(shown + ["a column that is not shown"] * (len(shown) < len(names)))


def _mention(shape: Shape, key: Key) -> str:
    return shape.mention(shape.shown(dict(zip(shape.key, key, strict=True)), shape.key))


def _changed(shape: Shape, key: Key, names: Sequence[str]) -> str:
    return f"{_mention(shape, key)} has changed: {_columns(shape, names)}."
