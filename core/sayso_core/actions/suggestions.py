"""What a person can ask for, in their own words."""

from sayso_core.values import Value


class TableHelp(Value):
    name: str
    columns: tuple[str, ...]
    examples: tuple[str, ...]


class ActionHelp(Value):
    name: str
    description: str
    example: str


class Suggestions(Value):
    examples: tuple[str, ...]  # These are a few to start with.
    tables: tuple[TableHelp, ...]
    actions: tuple[ActionHelp, ...]
