"""Working out how each row must be once a run is undone, and whether it still can be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.reading import Reader
from sayso_changes.capture.tokens import in_utc
from sayso_changes.comparison.marks import difference
from sayso_changes.drivers.capture import Writer
from sayso_changes.drivers.cells import same
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import EXACT, Image, Key, parse, unpack
from sayso_changes.undo.counters import counter_step
from sayso_changes.undo.steps import INVERSE_VERSION, Step
from sayso_core.errors import Code, SaysoError


@dataclass(slots=True)
class Goal:
    shape: Shape
    key: Key
    image: Image | None  # This is None if the row must not exist.
    counted: bool
    by_trigger: bool = True  # Only triggers changed it.
    reinserted: bool = False
    bystander: bool = False  # The run left it alone, and the undo's triggers did not.


def cannot(why: str) -> SaysoError:
    return SaysoError(Code.CANNOT_UNDO, f"The run cannot be undone: {why}.")


def mention(shape: Shape, key: Key, counted: bool) -> str:
    shown = {} if counted else shape.shown(dict(zip(shape.key, key, strict=True)), shape.key)
    return shape.mention(shown)


def unlike(shape: Shape, row: Image, other: Image) -> list[str]:
    """Return the columns of `other` in which a row differs from it."""
    return [
        name
        for name, value in other.items()
        if not (same(row[name], value) or shape.fields[name].computed)
        and not _spelled_differently(shape, name, row[name], value)
    ]


def _spelled_differently(shape: Shape, name: str, one: object, other: object) -> bool:
    field = shape.fields[name]
    if field.kind == "decimal" and not isinstance(one, str):
        return difference(field, one, other) == 0
    if field.kind in ("text", "json") or not (isinstance(one, str) and isinstance(other, str)):
        return False
    return in_utc(one) == in_utc(other)  # The run's worker may have been in another time zone.


class Goals:
    """It locks the run's rows, and plays the steps through on them."""

    def __init__(self, reader: Reader) -> None:
        inverse = reader.ctx.inverse
        if not inverse or inverse.get("version") not in range(1, INVERSE_VERSION + 1):
            raise cannot("it has no inverse that this release can apply")
        self._reader = reader
        self.staying: dict[str, set[Key]] = {
            table: {tuple(map(unpack, key)) for key in keys}
            for table, keys in inverse.get("staying", {}).items()
        }
        self.steps = [self._read(stored) for stored in inverse["steps"]]
        self.has_side_effects = any(step.by_trigger or step.totals for step in self.steps)
        self.losses: list[str] = []
        self._goals: dict[tuple[str, Key], Goal] = {}
        self._lock()
        self._free: dict[tuple[str, Key], set[str]] = defaultdict(set)
        # Each counter that must not go back is listed with its present value.
        self.counters: dict[tuple[Shape, Key, str], object] = {}
        # These totals have moved on, and may be counters whose copies were not recognised.
        self.doubtful: set[tuple[Shape, Key, str]] = set()
        for step in self.steps:
            if step.shape.key:
                (self._play_side_effect if step.by_trigger else self._play)(step)
        for shape, key, name in self.counters:
            (self._goals[shape.id, key].image or {}).pop(name, None)

    def __iter__(self) -> Iterator[Goal]:
        return (goal for goal in self._goals.values() if goal.image or not goal.by_trigger)

    def get(self, shape: Shape, image: Image) -> Goal | None:
        return self._goals.get((shape.id, shape.key_of(image)))

    def stays(self, entry: Entry) -> bool:
        """Return whether the run's triggers added this row."""
        keys = self.staying.get(entry.shape.id)
        return keys is not None and (not entry.shape.key or entry.shape.key_of(entry.first) in keys)

    def _read(self, stored: dict[str, object]) -> Step:
        table = str(stored["table"])
        if table not in self._reader.schema.relations:
            raise cannot(f"the table {table} is gone")
        step = Step.read(shape := self._reader.rows.shape(table), stored)
        if not {*shape.key} <= (step.now or step.then or {}).keys() <= shape.fields.keys():
            raise cannot(f"the columns of {shape.name} have changed")
        return step

    def _lock(self) -> None:
        keys: dict[Shape, dict[Key, bool]] = defaultdict(dict)
        for step in self.steps:
            for image in filter(None, (step.now, step.then)) if step.shape.key else ():
                keys[step.shape].setdefault(step.shape.key_of(image), step.counted)
        for shape in sorted(keys, key=lambda shape: shape.id):
            found = self._reader.by_key(shape, list(keys[shape]))
            for key, counted in keys[shape].items():
                if (row := found.get(key)) and not row.in_scope:
                    raise cannot(f"{mention(shape, key, counted)} is no longer there")
                self._goals[shape.id, key] = Goal(shape, key, row and row.image, counted)

    def _play(self, step: Step) -> None:
        """The run's own rows must be as it left them."""
        shape, now, then, row = step.shape, step.now, step.then, None
        if now:
            goal = self._goals[step.key(now)]
            where, row = mention(shape, goal.key, goal.counted), goal.image
            if row is None:
                raise cannot(f"{where} is no longer there")
            if set(unlike(shape, row, now)) - shape.ignored - self._free[step.key(now)]:
                raise cannot(f"{where} has changed since")
            goal.image, goal.by_trigger = None, False
        if then:
            goal = self._goals[step.key(then)]
            if goal.image:
                raise cannot(f"the key of {mention(shape, goal.key, goal.counted)} is in use again")
            goal.image = (row or {}) | {name: then[name] for name in step.changed}
            goal.by_trigger, goal.reinserted = False, goal.reinserted or not now

    def _play_side_effect(self, step: Step) -> None:
        """Other traffic may have moved the rows that triggers reached."""
        shape, now, then = step.shape, step.now, step.then
        assert then
        goal = self._goals[step.key(now or then)]
        where, row = mention(shape, goal.key, goal.counted), goal.image
        if not now:
            goal.image, goal.reinserted = row or then, True
            if row and unlike(shape, row, then) and shape.id not in self.staying:
                self.losses.append(f"{where} will not come back as it was")
            return
        if row is None:
            return
        goal.image = row = dict(row)
        for name in step.changed:
            moved = difference(shape.fields[name], now[name], then[name])
            moved_on = bool(unlike(shape, row, {name: now[name]}))
            if name in step.in_use or (name in step.counters and moved_on):
                self.counters[shape, goal.key, name] = row[name]
                self._free[step.key(now)].add(name)
            elif name in step.totals and moved is not None and row[name] is not None:
                if moved_on and counter_step(shape.fields[name], then[name], now[name]):
                    self.doubtful.add((shape, goal.key, name))
                row[name] = _plus(shape, name, row[name], now[name], then[name], moved)
            elif shape.id in self.staying or name in shape.key:
                # A history closes its last row as it adds the next, which stays.
                self._free[step.key(now)].add(name)
            elif not moved_on:
                row[name] = then[name]
            else:
                self._free[step.key(now)].add(name)
                column = "a value" if goal.counted or name not in shape.visible else name
                self.losses.append(f"{column} of {where} has moved on and will not come back")

    def allow_for_triggers(self, entries: list[Entry]) -> None:
        """A row that only the undo's triggers have updated must end as it was, too."""
        added = {e.shape.id for e in entries if e.writer != Writer.STATEMENT and not e.before}
        histories = added & self.staying.keys()  # A history goes on, and is not wound back.
        for goal in self._goals.values():
            if goal.by_trigger and goal.shape.id in histories:
                goal.image = None
        for entry in entries:
            shape, before = entry.shape, entry.before
            if not (before and entry.after and shape.key) or entry.concealed:
                continue
            key = shape.key_of(before)
            reached = entry.writer == Writer.CASCADE_OR_TRIGGER and key == shape.key_of(entry.after)
            if reached and not self.get(shape, before) and shape.id not in self.staying:
                goal = Goal(shape, key, before, not shape.exposure, bystander=True)
                self._goals[shape.id, key] = goal


def _plus(
    shape: Shape, name: str, value: object, now: object, then: object, moved: Decimal
) -> object:
    if value == now:
        return then
    total = EXACT.add(Decimal(str(parse(shape.fields[name], value))), moved)
    if isinstance(value, str):
        return f"{total:f}"
    return int(total) if total == int(total) else float(total)
