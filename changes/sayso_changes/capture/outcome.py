"""What a pass over a batch did: for people as changes, and for the next pass as pins."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from sayso_changes.capture.counters import Counts
from sayso_changes.capture.entries import Entry
from sayso_changes.capture.generated import STAMP, Generated, Tokens
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.stored import Image, Key, pack, show, unpack
from sayso_core.access.signing import keyed_hash
from sayso_core.review.changes import GENERATED, Change, Op, Row, Tally
from sayso_core.values import JsonObject

PINS_VERSION = 1
UNSEEN = "trigger or raw SQL"


class Fingerprints:
    def __init__(self, secret: bytes, run_id: str) -> None:
        self._key = keyed_hash(secret, f"rows of {run_id}".encode())

    def value(self, shape: Shape, place: str, name: str, value: Any) -> str:
        field = shape.fields[name]
        if field.zoned or field.app_reader:  # stored text can vary with the time zone, or a nonce
            value = show(field, value)
        return keyed_hash(self._key, repr((place, name, value)).encode())[:12].hex()

    def row(self, shape: Shape, image: Image) -> dict[str, str]:
        """One for each column, so that a new review can say which of them changed."""
        place = repr((shape.id, shape.key_of(image)))
        return {
            n: self.value(shape, place, n, v) for n, v in image.items() if n not in shape.ignored
        }


class Outcome:
    def __init__(self, schema: Schema, fingerprints: Fingerprints | None, *, masked: bool) -> None:
        """`masked` shows generated values as placeholders. Without fingerprints, pins are empty."""
        self._schema, self._fingerprints, self._masked = schema, fingerprints, masked
        self.generated = Generated(schema)
        self.changes: list[Change] = []
        self.rows: list[Row] = []
        self.tallies: list[Tally] = []
        self.entries: list[list[Entry]] = []
        self.effects: dict[str, JsonObject] = {}  # by a name for the change that both passes share
        self.ids: dict[str, str] = {}  # the review's ids for those names
        self.action_ids: Collection[str] = ()
        self.pins: list[JsonObject] = []
        self.targets: dict[str, list[JsonObject]] = {}
        self.dirty = False  # something has been written
        self._pinned: dict[tuple[str, Key], JsonObject | None] = {}
        self._recent: list[JsonObject] = []
        self._unseen_tables: set[str] = set()

    def sight(self, action: str, shape: Shape, image: Image, counted: bool = False) -> None:
        """Pin a row the first time that the batch meets it."""
        if self._fingerprints is None or not shape.key:
            return
        identity = shape.id, shape.key_of(image)
        if identity not in self._pinned:
            pin: JsonObject = {
                "table": shape.id,
                "key": [pack(part) for part in identity[1]],
                "columns": self._fingerprints.row(shape, image),
                "users": [],
                "late": False,
            }
            self._pinned[identity] = pin
            self.pins.append(pin)
            if self.dirty:
                self._recent.append(pin)
        if (known := self._pinned[identity]) and not counted and action not in known["users"]:
            known["users"].append(action)

    def hand(self, action: str, shape: Shape, image: Image) -> None:
        """Show a row that an action takes through a Ref."""
        self.sight(action, shape, image)
        tokens = self.generated.of(shape, image)
        row = Row(
            action=action,
            table=shape.name,
            key=self._shown(shape, image, shape.key, tokens),
            label=shape.label_of(image, tokens),
            values=self._shown(shape, image, shape.fields, tokens),
        )
        if row not in self.rows:
            self.rows.append(row)

    def aim(self, action: str, shape: Shape, images: Iterable[Image]) -> None:
        """Remember the keys that a table action selected."""
        self.targets[action] = [
            {"key": key, "slot": _slot(action, shape, key)}
            for image in images
            for key in [_portable_key(shape, image, self.generated.of(shape, image))]
        ]

    def key_from(self, portable: list[Any]) -> Key:
        return tuple(
            self.generated.values.get(part[0]) if isinstance(part, list) else unpack(part)
            for part in portable
        )

    def add(self, action: str, entries: list[Entry], unseen: Counts) -> None:
        self.entries.append(entries)
        ids: dict[Entry, str] = {}
        shares: dict[str | None, list[list[str]]] = {}  # each change's part of the counts
        counted: Counter[tuple[str, Op, bool]] = Counter()
        for entry, (before, after) in zip(
            entries, self.generated.note(action, entries), strict=True
        ):
            shape = entry.shape
            first = entry.before or entry.after
            assert first
            pin = self._pinned.get((shape.id, shape.key_of(first))) if entry.before else None
            if entry.after:
                self._pinned[shape.id, entry.key] = pin
            if entry.counted:
                counted[shape.name, entry.op, entry.cause is not None] += 1
                if (cause := _shown_cause(entry, ids)) in shares:
                    shares[cause].append([shape.name, entry.op])
                continue
            slot = _slot(
                action, shape, _portable_key(shape, first, before if entry.before else after)
            )
            ids[entry] = id = self.ids.get(slot) or self._next_id()
            change = self._change(id, action, entry, before, after, _shown_cause(entry, ids))
            self.changes.append(change)
            if pin:
                pin["users"].append(id)
            if self._fingerprints:
                self.effects[slot] = {
                    "id": id,
                    "action": action,
                    "op": entry.op,
                    "table": shape.id,
                    "row": shape.mention(change.key),
                    "columns": self._prints(slot, entry, before, after),
                    "counted": shares.setdefault(id, []),
                }
        for (table, op, cascaded), count in counted.items():
            source: Any = "cascade" if cascaded else "unexposed"
            self.tallies.append(
                Tally(action=action, table=table, op=op, count=count, source=source)
            )
        self.add_unseen(action, unseen)

    def _next_id(self) -> str:
        """`only` takes actions and changes alike, so a caller's own action id must not recur."""
        id = f"c{len(self.changes) + 1}"
        while id in self.action_ids:
            id = f"c{id}"
        return id

    def add_unseen(self, action: str, unseen: Counts) -> None:
        for (table, op), count in sorted(unseen.items()):
            name = self._schema.name_of(table)
            self.tallies.append(Tally(action=action, table=name, op=op, count=count, source=UNSEEN))
            self._unseen_tables.add(table)
        # A row first met after the batch's own trigger wrote to it cannot be checked up front.
        for pin in self._recent:
            pin["late"] = self._schema.lineage(pin["table"])[-1] in self._unseen_tables
        self._recent.clear()

    def _change(
        self, id: str, action: str, entry: Entry, before: Tokens, after: Tokens, cause: str | None
    ) -> Change:
        shape, names = entry.shape, changed_columns(entry)
        first, tokens = (entry.before, before) if entry.before else (entry.after, after)
        assert first
        concealed = [name for name in names if name not in shape.visible]
        if entry.op != "update":
            concealed = [name for name in concealed if entry.after and first[name] is not None]
        return Change(
            id=id,
            action=action,
            op=entry.op,
            table=shape.name,
            key=self._shown(shape, first, shape.key, tokens),
            label=shape.label_of(first, tokens),
            before=self._shown(shape, entry.before, names, before) if entry.before else None,
            after=self._shown(shape, entry.after, names, after) if entry.after else None,
            generated=tuple(name for name in names if name in after and name in shape.visible),
            hidden=tuple(concealed),
            cause=cause,
        )

    def _shown(
        self, shape: Shape, image: Image, names: Collection[str], tokens: Tokens
    ) -> JsonObject:
        shown = shape.shown(image, names)
        if self._masked and tokens:
            return {name: GENERATED if name in tokens else value for name, value in shown.items()}
        return shown

    def _prints(self, slot: str, entry: Entry, before: Tokens, after: Tokens) -> JsonObject:
        """For each changed column, stand-ins for its old and new value."""
        shape, fingerprints = entry.shape, self._fingerprints
        assert fingerprints

        def stand_in(image: Image | None, tokens: Tokens, name: str) -> str | None:
            if image is None:
                return None
            return tokens.get(name) or fingerprints.value(shape, slot, name, image[name])

        prints = {}
        for name in changed_columns(entry):
            if after.get(name) == STAMP:
                prints[name] = [None, STAMP]
            else:
                volatile = name in shape.ignored or (
                    not entry.after and shape.fields[name].temporal
                )
                old = None if volatile or name in after else stand_in(entry.before, before, name)
                prints[name] = [old, stand_in(entry.after, after, name)]
        return prints

    def as_pins(self) -> JsonObject:
        return {
            "version": PINS_VERSION,
            "rows": [pin for pin in self.pins if pin["users"]],
            "targets": self.targets,
            "effects": self.effects,
        }


def changed_columns(entry: Entry) -> list[str]:
    before, after = entry.before, entry.after
    if before is None or after is None:
        return list(entry.shape.fields)
    return [name for name in after if before[name] != after[name]]


def _shown_cause(entry: Entry, ids: dict[Entry, str]) -> str | None:
    cause = entry.cause
    while cause is not None and cause not in ids:
        cause = cause.cause
    return ids[cause] if cause else None


def _portable_key(shape: Shape, image: Image, tokens: Tokens) -> list[Any]:
    return [[tokens[name]] if name in tokens else pack(image[name]) for name in shape.key]


def _slot(action: str, shape: Shape, key: list[Any]) -> str:
    return json.dumps([action, shape.id, key])
