"""Keeping hidden values out of a review when a trigger copies them to a column that is shown."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import text_of
from sayso_changes.tables.stored import Image
from sayso_core.text.redaction import REDACTED
from sayso_core.values import JsonObject

_SHORTEST = 4  # A shorter value turns up by chance, so it is known only by its column's name.
_MAX_ROWS = 200  # In a larger batch, a row is checked only against those that caused it.
_RECORD = re.compile(r"\(.*,.*\)", re.DOTALL)


class HiddenValues:
    def __init__(self, outcome: Outcome) -> None:
        # The hidden columns of a log hold copies, of shown values too, so they are no source.
        self._sources = [e for e in outcome.entries if e.shape.hidden and not e.appended]
        self._names = {name.casefold() for entry in self._sources for name in entry.shape.hidden}
        self._texts: dict[Entry, set[str]] = {}

    def without_copies(self, entry: Entry, image: Image, shown: JsonObject) -> JsonObject:
        if not self._names or not (entry.by_trigger or entry.shape.relation.triggered):
            return shown
        sources = self._sources if len(self._sources) <= _MAX_ROWS else _causes(entry)
        sources = [source for source in sources if not source.appended]
        texts = set().union(*map(self._texts_of, sources))
        foreign = entry.by_trigger and any(source.shape is not entry.shape for source in sources)
        for name, value in shown.items():
            if value is None or name in (entry.given or ()):
                continue
            if foreign and self._named_after_one(name, image[name], sources):
                shown[name] = REDACTED
            elif entry.by_trigger or image is entry.after:
                shown[name] = self._cleaned(value, texts, foreign)
        return shown

    def _named_after_one(self, name: str, value: Any, sources: list[Entry]) -> bool:
        """Such as old_pin, when it holds what pin does."""
        return any(
            hidden.casefold() in name.casefold() and text_of(value) == text_of(image[hidden])
            for source in sources
            for image in _images(source)
            for hidden in source.shape.hidden
        )

    def _cleaned(self, value: Any, texts: set[str], foreign: bool) -> Any:
        if isinstance(value, dict):
            # A log can hold {"column": "pin", "old": 12}, as well as {"pin": 12}.
            about = foreign and any(self._is_name(item) for item in value.values())
            return {
                key: REDACTED
                if (foreign and self._is_name(key)) or (about and not self._is_name(item))
                else self._cleaned(item, texts, foreign)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._cleaned(item, texts, foreign) for item in value]
        if value is None or isinstance(value, bool):
            return value
        text = str(value)
        if not isinstance(value, str):
            return REDACTED if text in texts else value
        whole_row = foreign and (
            _RECORD.fullmatch(text) or any(f'"{name}"' in text.casefold() for name in self._names)
        )
        return REDACTED if whole_row or any(hidden in text for hidden in texts) else value

    def _is_name(self, value: Any) -> bool:
        return isinstance(value, str) and value.casefold() in self._names

    def _texts_of(self, entry: Entry) -> set[str]:
        if entry not in self._texts:
            shape, found = entry.shape, set()
            for image in _images(entry):
                # A value is no secret if the row already showed it in another column.
                public = {text_of(entry.first[name]) for name in shape.visible if entry.before}
                public |= {
                    text_of(image[name]) for name in entry.given or () if name in shape.visible
                }
                for name in shape.hidden:
                    text = text_of(image[name]) if shape.fields[name].kind != "boolean" else None
                    if text and len(text) >= _SHORTEST and text not in public:
                        found |= {text, json.dumps(text, ensure_ascii=False)[1:-1]}
                        if shape.fields[name].temporal:
                            found.add(text.replace(" ", "T"))
            self._texts[entry] = found
        return self._texts[entry]


def _images(entry: Entry) -> Iterator[Image]:
    return (image for write in entry.writes for image in (write.old, write.new) if image)


def _causes(entry: Entry) -> list[Entry]:
    return [entry, *(_causes(entry.cause) if entry.cause and entry.by_trigger else ())]
