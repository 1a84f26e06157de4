"""Reverting a long run of like steps with a few round trips for each page of them.

Each row still has its own statement, in the order of the steps, which a unique column may need.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from sayso_changes.capture.reading import Reader
from sayso_changes.capture.recorder import Recorder
from sayso_changes.capture.row_writer import RowWriter
from sayso_changes.drivers.capture import Write
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image, Key
from sayso_changes.undo.steps import Step
from sayso_core.review.paged import in_pages

FEW = 100  # Up to this many steps are left to be reverted one by one.


class _Kind(NamedTuple):
    """Steps of one kind all use the same statement."""

    shape: Shape
    columns: tuple[str, ...]
    exist: bool  # The rows are updated. Otherwise they are inserted again.


class Together:
    def __init__(self, reader: Reader, recorder: Recorder, *, triggered: bool) -> None:
        self._reader, self._recorder, self._triggered = reader, recorder, triggered
        self._writer = RowWriter(reader, recorder)

    def revert(self, steps: Iterable[Step]) -> Iterator[Step]:
        """Yield, each in its turn, the steps that the caller has to revert alone."""
        for kind, alike in groupby(steps, self._kind_of):
            for page in in_pages(alike):
                if not (kind and len(page) > FEW and self._put_back(kind, page)):
                    yield from page

    def _kind_of(self, step: Step) -> _Kind | None:
        shape, then = step.shape, step.then
        if not (then and shape.key) or shape.id in self._reader.driver.row_security:
            return None
        names = [n for n in step.changed if n not in step.totals and not shape.fields[n].computed]
        if not names or any(type(then[name]) is Digest for name in names):
            return None
        if not step.now:
            # A trigger may make a row in the place of one that is about to come back.
            return None if self._triggered else _Kind(shape, tuple(names), exist=False)
        if any(name in shape.key or shape.fields[name].identity for name in names):
            return None
        return _Kind(shape, tuple(names), exist=True)

    def _put_back(self, kind: _Kind, steps: list[Step]) -> bool:
        """False means that nothing was written, since the steps bear on one another."""
        shape, names, exist = kind
        images = [step.then or {} for step in steps]
        keys = list(map(shape.key_of, images))
        if len(set(keys)) < len(keys) or (exist and self._are_referred_to(shape, names)):
            return False
        whole = frozenset(names if exist else shape.fields)
        olds = self._read(shape, keys, whole) if exist else {}
        if exist and len(olds) < len(keys):
            return False
        self._writer.put_back(shape, names, images, exist=exist)
        news, given = self._read(shape, keys, whole), frozenset(names)
        writes = [Write(shape, olds.get(key), news.get(key), given=given) for key in keys]
        self._recorder.after_statement(writes)
        return True

    def _are_referred_to(self, shape: Shape, names: tuple[str, ...]) -> bool:
        """The feed cannot tell a row's own statement from the cascade of another row's."""
        schema = self._reader.schema
        links = (link for id in schema.lineage(shape.id) for link in schema.incoming.get(id, ()))
        return any(name in link.referred for link in links for name in names)

    def _read(self, shape: Shape, keys: list[Key], whole: frozenset[str]) -> dict[Key, Image]:
        found = self._reader.by_key(shape, keys, whole=whole, lock=False)
        return {key: row.image for key, row in found.items()}
