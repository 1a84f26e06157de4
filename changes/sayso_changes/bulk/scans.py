"""Deciding whether a batch is scanned. Any other batch is observed through the feed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso_changes.bulk.folding import heading
from sayso_changes.bulk.scan import Scan
from sayso_changes.bulk.sources import Source, may_be_scanned, source_for
from sayso_changes.capture.passes import Setup
from sayso_changes.capture.reading import Reader
from sayso_changes.capture.sessions import GuardedConnection
from sayso_changes.comparison.fingerprints import Fingerprints
from sayso_changes.failures import for_the_log, named
from sayso_changes.tables.bad_text import reading_bad_text
from sayso_changes.tables.rows import Rows
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.review.changes import Applied, Preview
from sayso_core.review.paged import Pages


class Scans:
    """Each method returns None, with nothing written, if the batch is not to be scanned."""

    def __init__(
        self,
        setup: Setup,
        connection: Connection,
        ctx: Context,
        batch: Sequence[BoundCall],
        fingerprints: Fingerprints,
    ) -> None:
        self._setup, self._connection, self._ctx = setup, connection, ctx
        self._batch, self._fingerprints = batch, fingerprints

    def rehearse(self) -> Preview | None:
        if not may_be_scanned(self._batch, self._ctx.inverse, self._setup.schema.named):
            return None
        try:
            with self._source() as source:
                return self._scan(source).rehearse() if source and source.find() else None
        except SaysoError as error:
            # A page is rehearsed alone, so it can need a value that an earlier one would free.
            if error.code is Code.CONSTRAINT_VIOLATED and "unique" in error.message.lower():
                return None
            raise

    def apply(self, preview: Preview | None, only: Collection[str] | None) -> Applied | None:
        if preview is None:
            if not may_be_scanned(self._batch, self._ctx.inverse, self._setup.schema.named):
                return None
            with self._source() as source:
                return self._scan(source).apply(None, None) if source and source.find() else None
        pins = preview.pins
        if not (self._batch and isinstance(pins, Pages) and "scanned" in heading(pins)):
            return None
        with self._source() as source:
            if source is None:
                raise Stale("The table's triggers, keys or columns have changed.")
            return self._scan(source).apply(preview, only)

    def _scan(self, source: Source) -> Scan:
        return Scan(source, self._batch[0], self._fingerprints)

    @contextmanager
    def _source(self) -> Iterator[Source | None]:
        setup, connection, ctx, call = self._setup, self._connection, self._ctx, self._batch[0]
        ctx.action_id = call.id
        reader = Reader(Rows(connection, ctx, setup.schema), setup.driver)
        try:
            # A scope may use ctx.db.
            guarded = GuardedConnection(setup.sessions, connection, ctx)
            with guarded, reading_bad_text(setup.schema, connection, self._batch):
                yield source_for(reader, call)
        except DBAPIError as error:
            raise named(error, call, setup.schema) from for_the_log(error, call)
        except Exception as error:
            error.add_note(call.action.name)
            raise
