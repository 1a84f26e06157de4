"""The answers that come with a question about one action's arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Option:
    """One answer, and how it would change the arguments that raised the question."""

    label: str
    revise: Callable[[Arguments], Arguments]
    detail: str = ""
    # With an id, the option says which rows that one action means. Without, it revises them all.
    action_id: str | None = None


def replacing(typed: str, meant: str, label: str | None = None) -> Option:
    """Return the option that reads a value which could mean two things in one of those ways."""

    def replace(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: replace(item) for name, item in value.items()}
        if isinstance(value, list):
            return [replace(item) for item in value]
        # A date may be followed by its time.
        is_typed = isinstance(value, str) and f"{value.strip()} ".startswith(f"{typed} ")
        return value.replace(typed, meant, 1) if is_typed else value

    return Option(label or meant, replace)


def narrowing(action_id: str, key: Arguments, label: str, detail: str = "") -> Option:
    """Return the option that keeps a table action to one row, or with no key to all matches."""
    conditions = [{"column": name, "op": "eq", "value": value} for name, value in key.items()]

    def narrow(arguments: Arguments) -> Arguments:
        return arguments | {"where": [*arguments.get("where", ()), *conditions]}

    return Option(label, narrow, detail, action_id)
