"""An intent's secrets: a model handles placeholders, and only an action gets the real thing."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.lazy import lazy
from sayso_core.models.providers import Message
from sayso_core.text.redaction import REDACTED, Mask, Redactor

_PLACEHOLDER = re.compile(r"\[redacted-\d{1,4}\]")


def flattened(text: str) -> str:
    """A placeholder means something only in its own run, and only to its model."""
    return _PLACEHOLDER.sub(REDACTED, text)


class RunRedactor(Redactor):
    def knowing(self, text: str) -> "RunRedactor":
        """Return a copy that has also learned from unfinished text, which may yet change."""
        copy = RunRedactor(self._known)
        copy.learn(text)
        return copy

    def begun(self, text: str) -> int:
        """Count the characters at the end of `text` that may be the start of a known secret."""
        return max(
            (
                length
                for secret in self._known
                for length in range(1, min(len(secret), len(text) + 1))
                if secret[length - 1] == text[-1] and text.endswith(secret[:length])
            ),
            default=0,
        )


class Secrets:
    def __init__(self, intent: str) -> None:
        self._typed, self._mask = intent, Mask()
        self.intent = self._mask.hide(intent)
        if self.intent != intent:
            self.intent = self._hide_repeats(self.intent)

    def _hide_repeats(self, masked: str) -> str:
        """Hide a secret wherever it is repeated without the label that gave it away."""
        marks = {self._mask.reveal(mark): mark for mark in _PLACEHOLDER.findall(masked)}
        known = [secret for secret in marks if self.redactor.text(secret) == REDACTED]
        if not known:
            return masked
        longest_first = map(re.escape, sorted(known, key=len, reverse=True))
        pattern = "|".join([_PLACEHOLDER.pattern, *longest_first])
        return re.sub(pattern, lambda found: marks.get(found[0], found[0]), masked)

    @lazy
    def redactor(self) -> RunRedactor:
        redactor = RunRedactor()
        redactor.learn(self._typed)
        return redactor

    def shown(self, text: str) -> str:
        """Make a model's words safe to show to people."""
        text = text.encode(errors="replace").decode()  # Half a surrogate pair cannot be stored.
        self.redactor.learn(text)
        return flattened(self.redactor.text(text))

    def learn(self, calls: Sequence[Call]) -> None:
        """A secret that a model made up for an argument may be in its words too."""
        self.redactor.learn([self._mask.reveal(call.arguments) for call in calls])

    def real(self, call: Call, catalog: Catalog) -> Call:
        """Put the real secrets back in a call.

        A command gets none, since its arguments are shown.
        """
        action = catalog.get(call.name)
        if action and action.kind == "command":
            arguments = without_placeholders(call.arguments)
        else:
            arguments = self._mask.reveal(call.arguments)
        if call.id is None and arguments is call.arguments:
            return call
        return call.model_copy(update={"id": None, "arguments": arguments})

    def redacted(self, message: Message, catalog: Catalog, hidden: frozenset[str]) -> Message:
        """Redact what a model said before it is sent to a model again. Placeholders stay."""
        if message.role != "assistant":
            return message
        calls = tuple(self._redacted_call(call, catalog, hidden) for call in message.calls)
        return message.model_copy(update={"text": self.redactor.text(message.text), "calls": calls})

    def _redacted_call(self, call: Call, catalog: Catalog, hidden: frozenset[str]) -> Call:
        action = catalog.get(call.name)
        if action and action.table:  # Another table's hidden column may have the same name.
            hidden -= {column.name for column in action.table.columns}
        self.redactor.learn(self._mask.reveal(call.arguments), hidden)
        arguments = _restored(call.arguments, self.redactor.value(call.arguments, hidden), hidden)
        return call.model_copy(
            update={"name": self.redactor.text(call.name), "arguments": arguments}
        )


def _restored(said: Any, shown: Any, hidden: Collection[str]) -> Any:
    if isinstance(said, str) and _PLACEHOLDER.fullmatch(said):
        return said
    if isinstance(shown, dict):
        if isinstance(column := said.get("column"), str) and column in hidden and "value" in said:
            shown = shown | {"value": REDACTED}
        return {key: _restored(said[key], item, hidden) for key, item in shown.items()}
    if isinstance(shown, list):
        return [_restored(*pair, hidden) for pair in zip(said, shown, strict=True)]
    return shown


def without_placeholders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_placeholders(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_placeholders(item) for item in value]
    return flattened(value) if isinstance(value, str) else value
