"""Rewriting stored JSON without a row's values.

How far a value is followed depends on what it says about the row:

- Wherever the row itself is shown, all its values go.
- In a run that touched or found the row, its values also go from the words and the arguments.
- A text that no other row of its table holds goes from all of such a run, and from the words,
  arguments and look-ups of every other run.
- If that text is also a name, an address or a long number, it goes from everywhere.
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
    STRUCTURE = auto()  # Sayso's own fields, with people's and models' words among them
    ARGUMENTS = auto()
    RECORD = auto()  # what a look-up returned
    OTHER_ROW = auto()


def may_be_unique(cell: Cell) -> bool:
    """Dates, amounts and short codes recur by chance, so they identify nobody."""
    return len(cell.text) >= _SHORTEST and not _DATE_OR_AMOUNT.fullmatch(cell.text)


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
        self._identifying = Phrases(identifying)
        self._unique = Phrases(identifying | own)
        self._all = Phrases(text for _, text in self._cells if len(text) >= _SHORTEST)

    def pattern(self) -> str | None:
        """Return a regular expression that matches all the JSON of other runs that would change."""
        return self._unique.pattern()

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
            if field == "records":
                return walk(value, _Part.RECORD)
            if field in _OTHER_ROWS:
                return walk(value, _Part.OTHER_ROW)
            return walk(value, _Part.ARGUMENTS if field in DATA_FIELDS else part)

        return walk(document, _Part.ARGUMENTS if is_data else _Part.STRUCTURE)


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
