"""Finding the parts of a value that are picked anew, or that repeat something which is."""

import re
from collections.abc import Iterable

from sayso_changes.capture.entries import Entry, TrackedRow
from sayso_changes.capture.tokens import TOKEN, is_random_uuid, normal, text_of, whole_token
from sayso_changes.comparison.evidence import Evidence
from sayso_changes.comparison.histories import is_history
from sayso_changes.comparison.marks import Hole, Marks, Origin
from sayso_changes.comparison.origins import Origins
from sayso_core.lazy import lazy

_JSON_KEY = re.compile(r'"([^"]+)"\s*:\s*"?\Z')


class HoleFinder:
    def __init__(
        self, evidence: Evidence, marks: dict[Entry, Marks], origins: Origins, picked: set[Origin]
    ) -> None:
        """`picked` holds the columns whose whole value is picked anew."""
        self._evidence, self._schema, self._outcome = evidence, evidence.schema, evidence.outcome
        self._marks, self._origins, self._picked = marks, origins, picked
        self._generated_earlier: dict[TrackedRow | None, set[str]] = {}
        self._latest: dict[tuple[str, str], tuple[object, list[Hole]]] = {}
        self._histories: dict[tuple[Entry, Entry], bool] = {}

    def mark(self, place: int, entry: Entry, names: Iterable[str]) -> None:
        """Call this for each entry in turn. `place` is the entry's position among them."""
        marks, after, appended = self._marks[entry], entry.after or {}, entry.appended
        for name in names:
            if name in marks.after or name in marks.totals:
                continue
            # Most columns of a log hold the same in row after row.
            value, holes = self._latest.get((entry.shape.id, name), (self, []))
            if not (appended and value == after[name]):
                holes = self._holes(place, entry, name)
                copies = any(origin.entry for hole in holes for origin in hole.origins)
                if appended and after[name] is not None and not copies:
                    self._latest[entry.shape.id, name] = after[name], holes
            if holes:
                marks.after[name] = holes
                origins = (origin for hole in holes for origin in hole.origins)
                if total := next(filter(self._is_total, origins), None):
                    marks.follows[name] = total
        if entry.row and marks.after:
            self._generated_earlier.setdefault(entry.row, set()).update(marks.after)

    def _usable(self, entry: Entry, name: str, origins: list[Origin]) -> list[Origin]:
        """Only a trigger's copy may follow a value that other traffic moves.

        If the action itself pays out a balance, the approver must see the amount that is paid.
        """
        return [
            origin
            for origin in origins
            if origin != (entry, name)
            and (origin.entry is None or origin in self._picked or entry.by_trigger)
            and self._may_follow(entry, name, origin)
        ]

    def _is_total(self, origin: Origin) -> bool:
        return origin.entry is not None and origin.name in self._marks[origin.entry].totals

    def _may_follow(self, entry: Entry, name: str, origin: Origin) -> bool:
        """Only the total's own row and its history follow it. Any other copy may spend it."""
        source = origin.entry
        if source is None or source is entry or not self._is_total(origin):
            return True
        if name != origin.name and name in source.shape.fields:
            mirrored = (image[name] for image in (source.before, source.after) if image)
            if entry.first[name] in mirrored:  # It copies another column, equal only by chance.
                return False
        if (entry, source) not in self._histories:
            totals = self._marks[source].totals
            self._histories[entry, source] = is_history(self._schema, entry, source, totals)
        return self._histories[entry, source]

    def _holes(self, place: int, entry: Entry, name: str) -> list[Hole]:
        assert entry.after
        if entry.after[name] is None and entry.by_trigger:
            origins = self._origins.of_null(place, name)
            return [Hole("copy", 0, 0, tuple(origins), False, loose=True)] if origins else []
        if (text := text_of(entry.after[name])) is None or entry.shape.fields[name].app_reader:
            return []
        if name in self._evidence.foreign_keys(entry):
            return self._reference(entry, name, text)
        given, holes, start = name in (entry.given or ()), [], 0
        copies = [] if given else self._origins.texts_in(place, text)
        for end, after, origins in [*copies, (len(text), 0, [])]:
            for token in TOKEN.finditer(text, start, end):
                if hole := self._token_hole(place, entry, name, token, given):
                    holes.append(hole)
            if origins := self._usable(entry, name, origins):
                masked = any(o.entry is None or o in self._picked for o in origins)
                holes.append(Hole("copy", end, after, tuple(origins), masked, loose=True))
            start = after
        return holes

    def _reference(self, entry: Entry, name: str, text: str) -> list[Hole]:
        """A foreign key is generated only if it leads to a new row's generated key."""
        parent, referred = self._evidence.foreign_keys(entry)[name]
        for _ in range(len(self._schema.relations)):  # A key can itself refer to another row.
            if (source := self._new_rows.get((parent, referred, text))) is None:
                break
            if Origin(source, referred) in self._picked:
                return [Hole("copy", 0, len(text), (Origin(source, referred),))]
            parent, referred = self._evidence.foreign_keys(source).get(referred, ("", ""))
        return []

    @lazy
    def _new_rows(self) -> dict[tuple[str, str, str | None], Entry]:
        return {
            (entry.shape.id, name, text_of(entry.after[name])): entry
            for entry in self._outcome.entries
            if entry.after and not entry.before
            for link in self._schema.incoming.get(entry.shape.id, ())
            for name in link.referred
        }

    def _token_hole(
        self, place: int, entry: Entry, name: str, token: re.Match[str], given: bool
    ) -> Hole | None:
        start, end = token.span()
        origins = [] if given else self._usable(entry, name, self._origins.of_token(place, token))
        if token.lastgroup != "uuid" and self._outcome.clock.read(token):
            # Sayso's own insert leaves no doubt that a default was applied.
            defaulted = (
                entry.given is not None and not given and self._evidence.has_default(entry, name)
            )
            if self._outcome.clock.shows(token) or (defaulted and end - start == len(token.string)):
                masked = defaulted or normal(token) not in self._evidence.known
                return Hole("time", start, end, tuple(origins), masked)
        if origins and (hole := self._copy(entry, name, token, origins)):
            return hole
        drawn = token[0].isdecimal() and len(token[0]) < 20
        drawn = drawn and not given and 0 < int(token[0]) <= self._outcome.surroundings.drawn_up_to
        if drawn or (is_random_uuid(token) and normal(token) not in self._evidence.known):
            twin = self._evidence.twin_token(entry, name, token)
            if twin and twin.lastgroup == token.lastgroup and twin[0] != token[0]:
                return Hole("fresh", start, end)
        return None

    def _copy(
        self, entry: Entry, name: str, token: re.Match[str], origins: list[Origin]
    ) -> Hole | None:
        """A 7 beside a new row 7 may be its key, or a quantity."""
        start, end = token.span()
        picked = [origin for origin in origins if origin in self._picked]
        if token.lastgroup == "uuid" and picked:
            return Hole("copy", start, end, tuple(picked))
        filled = entry.by_trigger or self._evidence.has_default(entry, name)
        if picked and not (entry.counted or self._evidence.keys_repeat):
            if confirmed := self._confirmed(entry, name, token, picked):
                return Hole("copy", start, end, tuple(confirmed))
            origins, picked = [origin for origin in origins if origin not in picked], []
        elif picked and not (entry.counted or filled):
            origins, picked = [origin for origin in origins if origin not in picked], []
        if not origins:
            return None
        facts = any(origin.entry is None for origin in origins)
        masked = bool(picked) and self._repeats_its_cause(entry, token)
        masked = masked or (facts and (filled or entry.shape.id in self._schema.triggered))
        return Hole("copy", start, end, tuple(origins), masked, loose=True)

    def _repeats_its_cause(self, entry: Entry, token: re.Match[str]) -> bool:
        """Return whether the row that set a trigger off has generated this number."""
        cause = entry.cause or entry
        marks, image = self._marks[cause], cause.after or cause.first
        key = _JSON_KEY.search(token.string, max(0, token.start() - 80), token.start())
        names = [key[1]] if key and key[1] in image else image
        generated = marks.after.keys() | self._generated_earlier.get(cause.row, set())
        return any(name in generated and text_of(image[name]) == token[0] for name in names)

    def _confirmed(
        self, entry: Entry, name: str, token: re.Match[str], origins: Iterable[Origin]
    ) -> list[Origin]:
        """Return the origins that this token followed when they moved in the second rehearsal."""
        twin = self._evidence.twin_token(entry, name, token)
        if twin is None or normal(twin) == normal(token):
            return []
        return [
            origin
            for origin in origins
            if origin.entry
            and (
                moved := whole_token(
                    text_of(self._evidence.twin_value(origin.entry, origin.name)) or ""
                )
            )
            and normal(moved) == normal(twin)
        ]
