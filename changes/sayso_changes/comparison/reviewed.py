"""Holding an execution to its review."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sayso_changes.capture.entries import Entry, RowName
from sayso_changes.capture.outcome import BY_COUNT, Outcome
from sayso_changes.capture.reading import Reader, Seen
from sayso_changes.comparison.fingerprints import Fingerprints, bound_columns, differing
from sayso_changes.comparison.matching import Matcher
from sayso_changes.comparison.pins import PINS_VERSION, ChangePin, Pins, RowPins
from sayso_changes.comparison.shown import freedoms
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Key, unpack
from sayso_core.errors import Stale
from sayso_core.review.changes import Preview, Tally
from sayso_core.review.row_keys import row_name

_MAX_DIFFERENCES = 25
_MAX_REORDERED = 300  # Finding new rows that come in another order takes quadratic time.


class Difference(NamedTuple):
    action: str
    what: str  # This follows the action's name in a sentence.


def stale(sentences: Sequence[str]) -> Stale:
    sentences = list(dict.fromkeys(sentences))
    more = len(sentences) - _MAX_DIFFERENCES
    return Stale(*sentences[:_MAX_DIFFERENCES], *([f"And {more} more."] if more > 0 else []))


class Reviewed:
    """The part of a preview that was approved."""

    def __init__(
        self,
        preview: Preview,
        actions: Collection[str],
        only: Collection[str] | None,
        fingerprints: Fingerprints,
    ) -> None:
        pins: Pins = preview.pins or Pins(
            version=PINS_VERSION, rows={}, targets={}, references={}, changes=[]
        )
        if pins.get("version") != PINS_VERSION:
            raise Stale("The review was made by another release of Sayso.")
        self._pins, self._fingerprints = pins, fingerprints
        chosen = set(actions if only is None else only)
        self._changes = [
            change
            for change in pins["changes"]
            if change["action"] in actions
            and not chosen.isdisjoint((change["action"], change["id"], *change.get("causes", ())))
        ]
        approved = {change["id"] for change in self._changes}
        dropped = [change for change in pins["changes"] if change["id"] not in approved]
        self._left_out = {change["id"] for change in dropped}
        self._partial = {change["action"] for change in dropped}
        self._users = approved | (set(actions) - self._partial)
        kept = {_slot(change) for change in self._changes if "causes" not in change}
        rows_kept = {(action, row) for action, _, _, row in kept}
        self.targets: Mapping[str, Sequence[RowName]] = {
            action: [n for n in names if action in self._users or (action, repr(n)) in rows_kept]
            for action, names in pins["targets"].items()
        }
        self.references: Mapping[str, Mapping[str, RowName]] = pins["references"]
        self.locked: dict[tuple[str, Key], Seen] = {}
        self._unwatched = [
            t for t in preview.tallies if t.action in actions and t.source == BY_COUNT
        ]
        self.picked: dict[str, str] = {}
        self._moved: list[str] = []
        self.freedoms = freedoms(preview.changes)

    def lock(self, reader: Reader) -> None:
        """Lock the reviewed rows, by table and then by key, and check that they are fresh."""
        differences: list[str] = []
        for table, pins in sorted(self._pins["rows"].items()):
            wanted = {
                tuple(map(unpack, key)): fingerprint
                for key, fingerprint, users in pins["rows"]
                if not self._users.isdisjoint(users)
            }
            if wanted:
                differences += self._lock_table(reader, table, pins, wanted)
        if differences:
            raise stale(differences).about(self._moved)

    def _lock_table(
        self, reader: Reader, table: str, pins: RowPins, wanted: dict[Key, str]
    ) -> Iterable[str]:
        if table not in reader.schema.relations:
            raise Stale(f"The table {table} no longer exists.")
        shape, names = reader.rows.shape(table), pins["columns"]
        same_key = len(next(iter(wanted))) == len(shape.key)
        if not same_key or {*names} != {*bound_columns(shape, pins["filtered"])}:
            raise Stale(f"The columns of {shape.name} have changed.")
        found = reader.by_key(shape, list(wanted))
        for key, fingerprint in wanted.items():
            if (row := found.get(key)) is None or not row.in_scope:
                yield f"{_mention(shape, key)} is no longer there."
            elif (now := self._fingerprints.row(shape, names, row.image)) != fingerprint:
                self._moved.append(row_name(shape.name, shape.shown(row.image, shape.key)))
                columns = _columns(shape, differing(names, fingerprint, now))
                yield f"{_mention(shape, key)} has changed: {columns}."
            else:
                self.locked[table, key] = row

    def differences(self, reader: Reader, outcome: Outcome) -> list[Difference]:
        """Compare, and give each entry the id that its change has in the review."""
        matcher = Matcher(self._pins, outcome, self._fingerprints, self._left_out)
        groups: dict[Any, deque[Entry]] = defaultdict(deque)
        for entry in outcome.entries:
            name = entry.row.name if entry.row and entry.before else None
            groups[entry.action, entry.shape.id, entry.op, repr(name)].append(entry)
        for change in self._changes:
            if group := groups[_slot(change)]:
                matcher.paired[change["id"]] = group.popleft()
        found = []
        for change, names in self._unmatched(matcher, groups):
            shape, action = reader.rows.shape(change["table"]), change["action"]
            counted = change.get("counted", False)
            row = _row(shape, change["row"], counted)
            if names:
                columns = "" if counted else f"{_columns(shape, names)} of "
                found.append(Difference(action, f"changes {columns}{row} differently"))
            elif not _only_stamps(change):
                found.append(Difference(action, f"no longer {change['op']}s {row}"))
        for entry in (entry for group in groups.values() for entry in group):
            if not all(matcher.may_change_unseen(entry, name) for name in entry.changed):
                row = _row(entry.shape, entry.row.name if entry.row else None, entry.counted)
                found.append(Difference(entry.action, f"now also {entry.op}s {row}"))
        self.picked = matcher.picked
        for entry in outcome.entries:
            entry.id = ""
        for id, entry in matcher.paired.items():
            entry.id = id
        return found + self._count_differences(outcome)

    def _unmatched(
        self, matcher: Matcher, spare: dict[Any, deque[Entry]]
    ) -> list[tuple[ChangePin, list[str]]]:
        """Return each change with the columns that differ, or with none if it did not happen."""
        failed = _failures(matcher, self._changes)
        nameless = [change for change, _ in failed if change["row"] is None]
        if len(nameless) > _MAX_REORDERED:
            return failed
        # Rows without a name were paired by their order, which the database does not promise.
        for change in nameless:
            if entry := matcher.paired.pop(change["id"], None):
                spare[_slot(change)].append(entry)
        for change in [*nameless, *nameless]:  # One may refer to another that is paired later.
            if change["id"] not in matcher.paired:
                _pair_anew(matcher, change, spare[_slot(change)])
        for change in nameless:
            if change["id"] not in matcher.paired and (group := spare[_slot(change)]):
                matcher.paired[change["id"]] = group.popleft()
        return _failures(matcher, [change for change, _ in failed])

    def _count_differences(self, outcome: Outcome) -> list[Difference]:
        expected, actual = _totals(self._unwatched), _totals(outcome.unwatched)
        found = []
        for each in {**expected, **actual}:
            action, table, op = each
            # A count is known only for a whole action, so a part of one may stay below it.
            share = action in self._partial and actual[each] < expected[each]
            if actual[each] != expected[each] and not share:
                what = (
                    f"{op}s {actual[each]} rows of {table}, where the review had {expected[each]}"
                )
                found.append(Difference(action, what))
        return found


def _failures(matcher: Matcher, changes: list[ChangePin]) -> list[tuple[ChangePin, list[str]]]:
    failed: list[tuple[ChangePin, list[str]]] = []
    for change in changes:
        if (entry := matcher.paired.get(change["id"])) is None:
            failed.append((change, []))
        elif names := matcher.differing(change, entry):
            failed.append((change, names))
    return failed


def _pair_anew(matcher: Matcher, change: ChangePin, candidates: deque[Entry]) -> None:
    for entry in candidates:
        matcher.paired[change["id"]] = entry
        if not matcher.differing(change, entry):
            candidates.remove(entry)
            return
        del matcher.paired[change["id"]]


def _slot(change: ChangePin) -> tuple[str, str, str, str]:
    return change["action"], change["table"], change["op"], repr(change["row"])


def _only_stamps(change: ChangePin) -> bool:
    """Such an update changes nothing if the clock still shows what the row holds."""
    news = [new for _, new in change["columns"].values()]
    return change["op"] == "update" and all(
        isinstance(new, list) and new[0] == "pattern" and all(h[1] == "time" for h in new[2])
        for new in news
    )


def _totals(tallies: Iterable[Tally]) -> Counter[tuple[str, str, str]]:
    totals: Counter[tuple[str, str, str]] = Counter()
    for tally in tallies:
        totals[tally.action, tally.table, tally.op] += tally.count
    return totals


def _columns(shape: Shape, names: Sequence[str]) -> str:
    shown = [name for name in names if name in shape.visible]
    return ", ".join(shown + ["a column that is not shown"] * (len(shown) < len(names)))


def _row(shape: Shape, name: RowName | None, counted: bool) -> str:
    if counted or not isinstance(name, list) or len(name) != len(shape.key):
        return shape.mention({})
    return _mention(shape, tuple(map(unpack, name)))


def _mention(shape: Shape, key: Key) -> str:
    return shape.mention(shape.shown(dict(zip(shape.key, key, strict=True)), shape.key))
