"""How each place's stored text reads once a row's values are gone from it."""

from collections.abc import Collection
from typing import Any

from sayso_core import exact_json
from sayso_core.erasure.eraser import Eraser
from sayso_core.erasure.subject import Subject
from sayso_core.models.conversations import Exchange
from sayso_core.values import JsonObject
from sayso_storage.record import erasure
from sayso_storage.record.erasure import Rewrite, Stored

CANNOT_UNDO = "Values that the undo needs were erased."

# An ended run has no use for these parts of its work, and they may hold values in any form.
_SPENT_WORK = ("preview", "transcript", "attachments", "records", "pending_edit")


def parsed(stored: Stored) -> JsonObject:
    """Return a row's columns as JSON values."""
    return {column: _parse(column, text) for column, text in stored.texts.items()}


class Rewriter:
    def __init__(
        self,
        subject: Subject,
        eraser: Eraser,
        tenant: str,
        *,
        related: Collection[str],
        changed: Collection[str],
    ) -> None:
        self._subject, self._eraser, self._tenant = subject, eraser, tenant
        self._related, self._changed = related, changed

    def rewrite(self, stored: Stored) -> Rewrite | None:
        """None means that the stored row holds nothing to erase."""
        old, run_id = parsed(stored), stored.run_id
        if stored.place is erasure.ANSWERS:
            answer = old["answer"] if isinstance(old["answer"], dict) else {}
            if answer.get("tenant", self._tenant) != self._tenant:
                return None
            run_id = answer.get("id")
        found = self._subject.tables_found_in("".join(stored.texts.values()))
        related, is_data = run_id in self._related, stored.place is erasure.FACTS
        new = {
            column: self._eraser.erased(value, related=related, found=found, is_data=is_data)
            for column, value in old.items()
        }
        if stored.place is erasure.RUNS:
            new = self._run(str(run_id), old, new)
        elif stored.place is erasure.EXCHANGES:
            new["exchange"] = self._exchange(old["exchange"])
        if new == old:
            return None
        if stored.place is erasure.PLANS:
            return Rewrite(stored, None)
        return Rewrite(stored, {column: _text(column, value) for column, value in new.items()})

    def exchange(self, exchange: Exchange) -> Exchange:
        return Exchange.model_validate(self._exchange(exact_json.plain(exchange)))

    def holds_value(self, text: str) -> bool:
        return bool(self._eraser.erased(text, related=False) != text)

    def words(self, text: str) -> str:
        return str(self._eraser.erased(text, related=True))

    def _exchange(self, old: JsonObject) -> JsonObject:
        """Look-ups' results are JSON inside text, so they are dropped whole."""
        related = old["run_id"] in self._related
        new: JsonObject = self._eraser.erased(old, related=related)
        if old.get("steps") and (related or new["steps"] != old["steps"]):
            new["steps"] = []
        return new

    def _run(self, run_id: str, old: JsonObject, new: JsonObject) -> JsonObject:
        # A model's text is stored as it streamed, so a value may be split between events.
        events = old.get("events", [])
        streamed = "".join(data["text"] for kind, _, data in events if kind == "text")
        if new == old and run_id not in self._changed and not self.holds_value(streamed):
            return old
        new["events"] = [
            [kind, at, {"text": ""} if kind == "text" else data]
            for (kind, at, _), (_, _, data) in zip(events, new.get("events", []), strict=True)
        ]
        work = {name: part for name, part in new.get("work", {}).items() if name not in _SPENT_WORK}
        outcome = {**new.get("outcome", {}), "erased": True}
        # Undo data is never kept in part, since it would write "[erased]" into the app's tables.
        inverse = old.get("work", {}).get("inverse")
        if inverse is not None and (run_id in self._changed or work["inverse"] != inverse):
            del work["inverse"]
            work["irreversible"] = CANNOT_UNDO
            if "result" in outcome:
                outcome["cannot_undo"] = CANNOT_UNDO
        return new | {"work": work, "outcome": outcome}


def _parse(column: str, text: str) -> Any:
    if column == "events":
        return [exact_json.loads(line) for line in text.split("\n")[:-1]]
    return text if column == "reason" else exact_json.loads(text)


def _text(column: str, value: Any) -> str:
    if column == "events":
        return "".join(exact_json.dumps(event) + "\n" for event in value)
    return str(value) if column == "reason" else exact_json.dumps(value)
