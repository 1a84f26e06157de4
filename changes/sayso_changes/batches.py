"""Rehearsing a batch, and applying it so that it is held to its review."""

import time
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace

from sqlalchemy import Connection

from sayso_changes.bulk.folding import (
    folded_commit,
    folded_preview,
    unfolded_inverse,
    unfolded_preview,
)
from sayso_changes.bulk.locks import locks_of
from sayso_changes.bulk.scans import Scans
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.passes import Pass, Setup
from sayso_changes.capture.reading import Reader
from sayso_changes.capture.sessions import GuardedConnection
from sayso_changes.capture.table_actions import writes_elsewhere
from sayso_changes.comparison import shown
from sayso_changes.comparison.evidence import Evidence
from sayso_changes.comparison.fingerprints import Fingerprints
from sayso_changes.comparison.generated import Recognition
from sayso_changes.comparison.marks import picked_values
from sayso_changes.comparison.pins import pin
from sayso_changes.comparison.reviewed import Difference, Reviewed, stale
from sayso_changes.drivers.capture import Unprepared
from sayso_changes.tables.bad_text import reading_bad_text
from sayso_changes.tables.rows import Rows
from sayso_changes.undo.inverse import Inverse
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.review.changes import Applied, Preview
from sayso_core.review.paged import Paged
from sayso_storage.database import fetch

_NEEDS_THE_REST = (Code.CONSTRAINT_VIOLATED, Code.INVALID_ARGUMENTS, Code.ROW_NOT_FOUND)


def shows_rows(call: BoundCall) -> bool:
    return call.action.preview or call.action.has_refs


class BatchRunner:
    """One batch, in a transaction that the caller commits or rolls back."""

    def __init__(
        self,
        setup: Setup,
        connection: Connection,
        ctx: Context,
        batch: Sequence[BoundCall],
        secret: bytes,
    ) -> None:
        self._setup, self._connection, self._ctx, self._batch = setup, connection, ctx, batch
        self._fingerprints = Fingerprints(secret, ctx.run_id)
        self._ids = {call.id for call in batch}
        self._repeatable = False  # A second pass over the batch could tell more than the first.
        self._untouched: Context | None = None  # This is set once the batch can be run again.

    def rehearse(self) -> Preview:
        began = time.monotonic()
        with self._setup.driver.giving_way(self._setup.transactions.database, self._connection):
            preview = self._scanned_preview() or self._observed_preview()
        if not isinstance(preview.changes, Paged):
            return preview
        locks = locks_of(preview, time.monotonic() - began, self._setup.driver)
        return preview.model_copy(update={"locks": locks})

    def _scanned_preview(self) -> Preview | None:
        scans = Scans(self._setup, self._connection, self._ctx, self._batch, self._fingerprints)
        return scans.rehearse()

    def _observed_preview(self) -> Preview:
        self._ctx.inverse = unfolded_inverse(self._ctx.inverse)
        if any(map(self._may_pick_values, self._batch)):
            self._save()
        preview = self._preview(self._run(self._ctx, rehearsing=True))
        self._note_repeats(False)
        return folded_preview(preview)

    def _preview(self, outcome: Outcome, reviewed: Reviewed | None = None) -> Preview:
        def evidence(repeat: Outcome | None) -> Evidence:
            now, arguments = self._ctx.now, [call.arguments.json for call in self._batch]
            stated = f"{arguments} {self._ctx.inverse} {now} {now.replace(tzinfo=None)}"
            schema, keys_repeat = self._setup.schema, self._setup.driver.keys_repeat
            return Evidence(schema, outcome, stated, keys_repeat=keys_repeat, repeat=repeat)

        recognition = Recognition(first := evidence(None))
        if first.in_doubt and self._repeatable:
            recognition = Recognition(evidence(self._rehearse_again(reviewed)))
        shown.number(outcome, self._ids)
        self._ctx.generated.update(picked_values(recognition.marks))
        return Preview(
            changes=shown.rehearsed_changes(outcome, recognition.marks),
            rows=shown.ref_rows(outcome),
            tallies=shown.tallies(outcome),
            pins=pin(outcome, recognition.marks, self._fingerprints),
            losses=tuple(outcome.losses),
            already_so=outcome.already_so == self._ids,
        )

    def apply(self, preview: Preview | None, only: Collection[str] | None) -> Applied:
        scans = Scans(self._setup, self._connection, self._ctx, self._batch, self._fingerprints)
        if applied := scans.apply(preview, only):
            return applied
        self._ctx.inverse = unfolded_inverse(self._ctx.inverse)
        return folded_commit(self._apply_observed(preview and unfolded_preview(preview), only))

    def _apply_observed(self, preview: Preview | None, only: Collection[str] | None) -> Applied:
        reviewed = None
        if preview is None or not any(map(shows_rows, self._batch)):
            outcome = self._run(self._ctx, rehearsing=False)
        else:
            reviewed = Reviewed(preview, self._ids, only, self._fingerprints)
            try:
                outcome = self._apply_reviewed(reviewed)
            except SaysoError as error:
                if only and error.code in _NEEDS_THE_REST:
                    raise Stale(f"The chosen part cannot commit alone. {error.message}") from None
                raise
        shown.number(outcome, self._ids)
        inverse = Inverse(self._setup.schema, outcome)
        blind = next((call.action.name for call in self._batch if not call.action.preview), None)
        why = f"{blind} has no preview, so its writes were not recorded." if blind else None
        why = why or inverse.obstacle({call.id for call in self._batch if call.action.function})
        return Applied(
            changes=shown.committed_changes(outcome, reviewed.freedoms if reviewed else {}),
            tallies=shown.tallies(outcome),
            inverse=None if why else inverse.stored(),
            irreversible=why,
            already_so=not reviewed and bool(self._ids) and outcome.already_so == self._ids,
        )

    def _apply_reviewed(self, reviewed: Reviewed) -> Outcome:
        setup, connection, batch = self._setup, self._connection, self._batch
        reader = Reader(Rows(connection, self._ctx, setup.schema), setup.driver)
        # A scope may use ctx.db.
        guarded = GuardedConnection(setup.sessions, connection, self._ctx)
        with guarded, reading_bad_text(setup.schema, connection, batch):
            reviewed.lock(reader)
        if any(map(self._runs_other_code, batch)):
            self._save()
        outcome = self._run(self._ctx, rehearsing=False, reviewed=reviewed)
        overwrites = [Difference(*each) for each in outcome.overwritten]
        if not (differences := reviewed.differences(reader, outcome) + overwrites):
            self._ctx.generated.update(reviewed.picked)
            self._note_repeats(False)
            return outcome
        if self._repeatable and (lasting := overwrites or self._lasting(reader, reviewed, outcome)):
            raise SaysoError(
                Code.NOT_REPEATABLE,
                f"{self._sentences(lasting)[0]} No reviewed row had changed, so a new review would "
                "not help. If the value is meant to be picked anew, list its column under the "
                "table's `generated`, or under `ignore` if it does not matter. In an action, use "
                "ctx.now and ctx.uuid(), and give preview=True to each one that writes these rows.",
            )
        raise stale(self._sentences(differences))

    def _lasting(self, reader: Reader, reviewed: Reviewed, outcome: Outcome) -> list[Difference]:
        """A new review helps only if it would show what has just happened."""
        _ = outcome.clock  # It must be read before the rollback.
        anew = self._preview(self._rehearse_again(reviewed), reviewed)
        return Reviewed(anew, self._ids, None, self._fingerprints).differences(reader, outcome)

    def _run(self, ctx: Context, *, rehearsing: bool, reviewed: Reviewed | None = None) -> Outcome:
        one_pass = Pass(self._setup, self._connection, ctx, reviewed)
        return one_pass.run(self._batch, rehearsing=rehearsing)

    def _save(self) -> None:
        """A savepoint is costly, so actions that have never needed one go without.

        An action with no preview keeps it, since it should not run more often than it must.
        """
        self._repeatable, repeats, rehearsing = True, self._setup.repeats, self._ctx.rehearsing
        for call in self._batch:
            if not call.action.preview or repeats.get((call.action.name, rehearsing), True):
                self._untouched = _copy(self._ctx)
                fetch(self._connection, "SAVEPOINT sayso_batch")
                return

    def _note_repeats(self, repeated: bool) -> None:
        repeats = self._setup.repeats
        for call in self._batch:
            habit = call.action.name, self._ctx.rehearsing
            if repeated or habit not in repeats:
                repeats[habit] = repeated

    def _rehearse_again(self, reviewed: Reviewed | None) -> Outcome:
        self._note_repeats(True)
        if self._untouched is None:
            raise Unprepared("The batch needs a second pass, and so a savepoint.")
        fetch(self._connection, "ROLLBACK TO SAVEPOINT sayso_batch")
        return self._run(_copy(self._untouched), rehearsing=True, reviewed=reviewed)

    def _runs_other_code(self, call: BoundCall) -> bool:
        """Return whether the app's code or the database's has a say in what a previewed action
        writes.
        """
        if not call.action.table:
            return any(each.action.preview for each in self._batch)
        return writes_elsewhere(self._setup.schema, self._setup.driver, call)

    def _may_pick_values(self, call: BoundCall) -> bool:
        if not call.action.table or call.action.operation == "create":
            return call.action.preview
        columns = self._setup.schema.named[call.action.table.name].columns.values()
        return self._runs_other_code(call) or any(c.onupdate is not None for c in columns)

    def _sentences(self, differences: Sequence[Difference]) -> list[str]:
        names = {call.id: call.action.name for call in self._batch}
        return [f"{names[action]} {what}." for action, what in differences]


def _copy(ctx: Context) -> Context:
    return replace(ctx, rehearsing=True, facts=deepcopy(ctx.facts), effects=[], _drawn={})
