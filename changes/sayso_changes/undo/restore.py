"""Undoing a run: revert its own writes, let triggers fire, and mend what still differs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy.exc import DBAPIError

from sayso_changes.capture.entries import Entry, net
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.reading import Reader, lacks
from sayso_changes.capture.recorder import Recorder
from sayso_changes.capture.row_writer import RowWriter
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import STORED, Image, Key
from sayso_changes.undo.goals import Goal, Goals, cannot, mention, unlike
from sayso_changes.undo.order import without_cycles
from sayso_changes.undo.steps import Step
from sayso_changes.undo.together import Together
from sayso_core.errors import Code
from sayso_storage.drivers import translate

_MAX_LOSSES = 10


class Undo:
    def __init__(self, reader: Reader, outcome: Outcome) -> None:
        self._reader, self._outcome, self._schema = reader, outcome, reader.schema
        self._goals = Goals(reader)
        self._lowered: list[str] = []  # Sayso itself took these doubtful totals back.
        steps = self._goals.steps
        self.size, self.tables = len(steps), {step.shape.id for step in steps}
        self._triggered = any(
            not self._schema.triggered.isdisjoint(self._schema.reach(id)) for id in self.tables
        )

    def run(self, recorder: Recorder) -> None:
        self._recorder, self._writer = recorder, RowWriter(self._reader, recorder)
        own = [step for step in self._goals.steps if not (step.by_trigger or step.follows)]
        together = Together(self._reader, recorder, triggered=self._triggered)
        for step in together.revert(without_cycles(self._schema, own)):
            self._revert(step)
        if self._triggered:
            self._goals.allow_for_triggers(net(recorder.writes))
        # Mending a row can move a total again, so the rows that triggers reached come last.
        for by_trigger in (False, True) if self._triggered or self._goals.has_side_effects else ():
            goals = [goal for goal in self._goals if goal.by_trigger == by_trigger]
            for goal, _ in list(self._missed(goals)):
                self._mend(goal)
        self._report()

    def _revert(self, step: Step) -> None:
        shape, now, then = step.shape, step.now, step.then
        if then and not shape.key:
            self._writer.restore(shape, then)
            return
        if not (now or self._triggered):
            self._writer.restore(shape, then or {})
        elif present := self._read(shape, shape.key_of(now or then or {}), whole=then is None):
            if then is None:
                self._writer.delete(shape, [present])
            else:  # If the row was deleted, a trigger has already made one in its place.
                names = [name for name in step.changed if name not in step.totals]
                self._set(shape, present, then, names if now else unlike(shape, present, then))
        elif then and not now:
            self._writer.restore(shape, then)

    def _read(self, shape: Shape, key: Key, *, whole: bool) -> Image | None:
        found = self._reader.by_key(shape, [key], whole=frozenset(shape.fields if whole else ()))
        return found[key].image if key in found else None

    def _set(self, shape: Shape, present: Image, wanted: Image, names: Iterable[str]) -> None:
        sent = {
            name: (wanted[name], STORED)
            for name in names
            if not (shape.fields[name].computed or shape.fields[name].identity)
            if type(wanted[name]) is not Digest
        }
        if sent and lacks(present, sent):
            present = self._read(shape, shape.key_of(present), whole=True) or present
        if sent:
            self._writer.update(shape, [present], sent, as_stored=True)

    def _missed(self, goals: Iterable[Goal]) -> Iterator[tuple[Goal, Image | None]]:
        """Yield the goals that the rows do not meet, each with its row."""
        by_shape: dict[Shape, list[Goal]] = defaultdict(list)
        for goal in goals:
            by_shape[goal.shape].append(goal)
        for shape, own in by_shape.items():
            found = self._reader.by_key(shape, [goal.key for goal in own], lock=False)
            for goal in own:
                row = found[goal.key].image if goal.key in found else None
                differs = (
                    unlike(shape, row, goal.image) if row and goal.image else row or goal.image
                )
                if differs:
                    yield goal, row

    def _mend(self, goal: Goal) -> None:
        shape, wanted = goal.shape, goal.image
        if wanted is None:
            return
        present = self._read(shape, goal.key, whole=False)
        names = unlike(shape, present, wanted) if present else list(wanted)
        # A trigger that stamped the row on its update would only stamp it again.
        if present and not goal.reinserted and all(self._is_stamp(present, n) for n in names):
            return
        try:
            with self._reader.connection.begin_nested():
                if present:
                    self._set(shape, present, wanted, names)
                else:
                    self._writer.restore(shape, wanted)
            self._lowered += [
                _number(shape, goal.key, name)
                for name in names
                if (shape, goal.key, name) in self._goals.doubtful
            ]
        except DBAPIError as error:
            # If the database refuses, the difference stays and is reported.
            if translate(error).code not in (Code.CONSTRAINT_VIOLATED, Code.DATABASE_ERROR):
                raise

    def _is_stamp(self, image: Image, name: str) -> bool:
        return self._outcome.is_stamp(image[name])

    def _report(self) -> None:
        losses = list(self._goals.losses)
        for goal, row in self._missed(self._goals):
            shape, wanted = goal.shape, goal.image
            where = mention(shape, goal.key, goal.counted)
            if not (row and wanted):
                raise cannot(f"a trigger or rule keeps {where} from being as it was")
            names = unlike(shape, row, wanted)
            hidden = [n for n in names if n not in shape.visible and not self._is_stamp(row, n)]
            if set(hidden) - shape.ignored:
                raise cannot(f"a trigger would leave a hidden column of {where} different")
            shown = [] if goal.counted else [name for name in names if name in shape.visible]
            losses.append(f"{', '.join(shown) or 'A value'} of {where} will not come back")
        losses = list(dict.fromkeys(losses))
        if losses:
            more = f", nor will {len(losses) - _MAX_LOSSES} more" * (len(losses) > _MAX_LOSSES)
            listed = "; ".join(losses[:_MAX_LOSSES])
            self._outcome.losses.append(f"Because of triggers, {listed}{more}.")
        self._report_counters()
        virtual = {id for id, table in self._schema.relations.items() if table.virtual}
        logs = [id for id in self._goals.staying if id not in virtual]
        if staying := ", ".join(map(self._schema.name_of, logs)):
            self._outcome.losses.append(f"The rows that triggers added to {staying} stay.")
        if kept := ", ".join(id for id in self._goals.staying if id in virtual):
            self._outcome.losses.append(f"Only triggers can set back what changed in {kept}.")

    def _report_counters(self) -> None:
        """Whichever way Sayso settles a number that may be a counter, the approver is told."""
        kept = [
            _number(shape, key, name)
            for (shape, key, name), value in self._goals.counters.items()
            # A trigger may have counted the undo too, and then nothing is left to say.
            if (row := self._read(shape, key, whole=False))
            and not unlike(shape, row, {name: value})
        ]
        if kept:
            self._outcome.losses.append(
                f"So that no number is issued twice, this is not set back: {_listed(kept)}."
            )
        if self._lowered:
            self._outcome.losses.append(
                f"This has moved on, and is lowered by what the run added: {_listed(self._lowered)}"
                ". If it gives rows their numbers, a number will be issued twice."
            )

    def check(self, entries: list[Entry]) -> None:
        """A cascade must not reach a row that the run had nothing to do with."""
        for entry in entries:
            shape, before = entry.shape, entry.before
            goal = self._goals.get(shape, entry.first) if shape.key else None
            if goal:
                entry.counted = goal.counted
            elif not (shape.key or before):
                entry.counted = not shape.exposure
            if entry.source == "cascade" and before and not entry.by_trigger:
                rekeyed = entry.cause is not None and entry.cause.after is not None
                known = goal and not goal.bystander
                if not (known or self._goals.stays(entry) or (rekeyed and not shape.key)):
                    raise cannot(f"newer rows of {shape.name} depend on what it did")


def _number(shape: Shape, key: Key, name: str) -> str:
    shown = shape.exposure is not None and name in shape.visible
    return f"{name if shown else 'a number'} of {mention(shape, key, not shown)}"


def _listed(items: list[str]) -> str:
    items = list(dict.fromkeys(items))
    more = f" and {len(items) - _MAX_LOSSES} more" * (len(items) > _MAX_LOSSES)
    return ", ".join(items[:_MAX_LOSSES]) + more
