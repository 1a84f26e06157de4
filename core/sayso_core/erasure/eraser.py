"""Rewriting stored JSON without a row's values.

How far a value is followed depends on what it says about the row:

- Wherever the row itself is shown, all its values go.
- In a run that touched or found the row, its values also go from the words and the arguments.
- A text that no other row of its table holds goes from all of such a run, and from the words,
  arguments and look-ups of every other run.
- If that text is also a name, an address or a long number, it goes from everywhere.
- A record or a choice that has no key is known by a value that only the row holds, and then loses
  all the row's values.
"""

import re
from collections.abc import Collection
from enum import Enum, auto
from typing import Any

from sayso_core.erasure.phrases import Phrases
from sayso_core.erasure.subject import ERASED, LABEL, ROW_FIELDS, Cell, Subject
from sayso_core.review.changes import DATA_FIELDS
from sayso_core.review.row_keys import is_opaque
from sayso_core.values import JsonObject

_SHORTEST = 3
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?|\d\d:\d\d.*|-?\d*\.\d+|-?\d{1,6}")
_IDENTIFYING = re.compile(r"@|\w\W+\w|\d.*\d.*\d")

# These say who did what and when, or are Sayso's own codes, so they are never altered.
_KEPT = frozenset(
    {
        "requester", "through", "approvers", "editors", "principal", "voter", "operator", "agent",
        "children", "conversation", "tenant", "name", "requirements", "required", "actor",
        "table", "id", "run_id", "call_id", "action", "cause", "only", "digest", "seal", "basis",
        "op", "kind", "state", "stage", "code", "role", "ruling", "verdict", "source", "side",
        "at", "created_at", "updated_at", "expires_at", "committed_at", "media_type",
    }
)  # fmt: skip
_OTHER_ROWS = frozenset({*ROW_FIELDS, "key", "label", "inverse"})


class _Part(Enum):
    STRUCTURE = auto()  # These are Sayso's own fields, with people's and models' words among them.
    ARGUMENTS = auto()
    RECORD = auto()  # A look-up returned it.
    OTHER_ROW = auto()


def may_be_unique(cell: Cell) -> bool:
    """Dates, amounts and short codes recur by chance, so they identify nobody."""
    return len(cell.text) >= _SHORTEST and not _DATE_OR_AMOUNT.fullmatch(cell.text)


def may_tell_its_row(cell: Cell) -> bool:
    """A date of birth identifies nobody in a sentence, but it can in a record of its column."""
    return len(cell.text) >= _SHORTEST


class Eraser:
    def __init__(self, subject: Subject, shared: Collection[Cell]) -> None:
        """`shared` has the cells whose value another row of their table holds too."""
        unique = {cell for cell in subject.cells if may_be_unique(cell) and cell not in shared}
        # An order's line may copy its product's name, which is not the customer's to erase.
        unique = {
            c for c in unique if c.table == subject.table or c.text not in subject.others_labels
        }
        identifying = {
            cell.text
            for cell in unique
            if _IDENTIFYING.search(cell.text) or (cell.table, cell.column) == (subject.table, LABEL)
        }
        own = {cell.text for cell in unique if cell.table == subject.table}
        key_texts = {str(v) for key in subject.keys.values() for v in key.values() if is_opaque(v)}
        self._subject = subject
        self._cells = {(c.column, c.text) for c in subject.cells if c.text not in key_texts}
        self._texts = {text for _, text in self._cells if len(text) >= _SHORTEST}
        self._names = identifying | own
        self._figures = {
            (cell.column, cell.text)
            for cell in subject.cells
            if cell.table == subject.table and may_tell_its_row(cell)
            if not (may_be_unique(cell) or cell in shared)
        }
        self._identifying = Phrases(identifying)
        self._unique = Phrases(self._names)
        self._all = Phrases(self._texts)

    def pattern(self) -> str | None:
        """Return a regular expression that matches all the JSON of other runs that would change."""
        return Phrases(self._names | {text for _, text in self._figures}).pattern()

    def erased(
        self, document: Any, *, related: bool, found: Collection[str] = (), is_data: bool = False
    ) -> Any:
        """`related` says that the document's run touched or found one of the rows.

        `found` names the tables whose records it may hold. `is_data` says that it is all the app's.
        """
        words = self._all if related else self._unique
        phrases_in = {
            _Part.STRUCTURE: words,
            _Part.ARGUMENTS: words,
            _Part.RECORD: self._unique,
            _Part.OTHER_ROW: self._unique if related else self._identifying,
        }

        def walk(value: Any, part: _Part, name: str = "") -> Any:
            if isinstance(value, list):
                return [walk(item, part, name) for item in value]
            if isinstance(value, dict):
                if self._subject.has_row(value):
                    value = _without_row(value)
                elif table := self._subject.table_of(value, found):
                    return _blank(value, keeping=self._subject.key_columns[table])
                elif part is _Part.RECORD and related and value in self._subject.keyless_records:
                    return _blank(value)
                elif part is _Part.RECORD and self._shows_the_row(value, found):
                    value = self._without_values(value)
                return {field: walk_field(field, item, part) for field, item in value.items()}
            if value is None or isinstance(value, bool):
                return value
            if part is _Part.ARGUMENTS and related and (name, str(value)) in self._cells:
                return ERASED
            phrases = phrases_in[part]
            if isinstance(value, str):
                return phrases.erased_from(value)
            is_value = part is not _Part.STRUCTURE and phrases.erased_from(str(value)) == ERASED
            return ERASED if is_value else value

        def walk_field(field: str, value: Any, part: _Part) -> Any:
            if part is not _Part.STRUCTURE:
                return walk(value, part, field)
            if field in _KEPT:
                return value
            if field == "choices" and isinstance(value, list):
                return [self._erased_choice(choice) for choice in value]
            if field == "records":
                return walk(value, _Part.RECORD)
            if field in _OTHER_ROWS:
                return walk(value, _Part.OTHER_ROW)
            return walk(value, _Part.ARGUMENTS if field in DATA_FIELDS else part)

        return walk(document, _Part.ARGUMENTS if is_data else _Part.STRUCTURE)

    def _shows_the_row(self, record: JsonObject, found: Collection[str]) -> bool:
        """Return whether a record holds the row's values, though by another name or with no key."""
        if self._subject.table in found and record.keys() >= self._subject.key.keys():
            return False  # This is another row of the table, as its key says.
        held = {(name, str(v)) for name, v in record.items() if str(v) in self._texts}
        return any(text in self._names for _, text in held) or any(
            text == figure and (len(held) > 1 or name.endswith(column))
            for name, text in held
            for column, figure in self._figures
        )

    def _without_values(self, record: JsonObject) -> JsonObject:
        def is_own(name: str, text: str) -> bool:
            return text in self._texts or (name.rpartition(".")[2], text) in self._cells

        return {name: ERASED if is_own(name, str(v)) else v for name, v in record.items()}

    def _erased_choice(self, choice: Any) -> Any:
        """A choice describes one row in words, so one value of its own gives the rest away."""
        is_own = self.erased(choice, related=False, is_data=True) != choice
        return self.erased(choice, related=True, is_data=True) if is_own else choice


def without_key(key: JsonObject) -> JsonObject:
    return _blank(key, keeping=key)


def _without_row(row: JsonObject) -> JsonObject:
    """Keep which columns changed, and a key that only numbers the row."""
    blanked: JsonObject = {
        field: _blank(row[field], keeping=row["key"])
        for field in (*ROW_FIELDS, "key")
        if isinstance(row.get(field), dict)
    }
    if row.get("label"):
        blanked["label"] = ERASED
    if row.get("references"):
        # What the row pointed at, such as a person's town or employer, is one of its values.
        blanked["references"] = [
            {**each, "key": _blank(each["key"]), **({"label": ERASED} if "label" in each else {})}
            for each in row["references"]
        ]
    return row | blanked


def _blank(values: JsonObject, keeping: Collection[str] = ()) -> JsonObject:
    return {
        name: value if value is None or (name in keeping and is_opaque(value)) else ERASED
        for name, value in values.items()
    }
