"""The actions that exist. A name that is not here cannot be run."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

from pydantic import ValidationError

from sayso_core.actions.calls import Call
from sayso_core.actions.found import holds_a_shortened_value
from sayso_core.actions.tables import Operation, TableInfo
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_core.limits import Limits, check_nesting
from sayso_core.text.redaction import holds_a_mask
from sayso_core.values import JsonObject, did_you_mean, problems

Kind = Literal["write", "read", "command"]

_MAY_BE_A_STAND_IN = re.compile(r"\[(redacted|shortened)", re.IGNORECASE)


class Read(NamedTuple):
    """The find that a table action amounts to when it reaches into another table."""

    action: str
    arguments: JsonObject


class Arguments(NamedTuple):
    values: dict[str, Any]  # The action gets these, with each Ref as a RowKey.
    plain: dict[str, Any]  # Policies get these Python values, with each Ref as its key.
    json: JsonObject  # People see these: what will be used, after coercion and defaults.
    reads: tuple[Read, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Action:
    name: str
    description: str
    kind: Kind
    parameters: JsonObject  # This is a JSON Schema.
    # Validation raises ValidationError, SaysoError or Ask.
    validate: Callable[[JsonObject], Arguments]
    summarize: Callable[[JsonObject], str]  # It is given the redacted JSON arguments.
    version: str  # The version changes with the code or schema, which voids open approvals.
    function: Callable[..., Any] | None = None  # A table action has no function.
    preview: bool = False
    has_refs: bool = False
    aliases: tuple[str, ...] = ()
    table: TableInfo | None = None
    operation: Operation | None = None


@dataclass(frozen=True, slots=True)
class BoundCall:
    """A call whose action exists and whose arguments are valid."""

    id: str
    action: Action
    arguments: Arguments
    call: Call
    reads: tuple["BoundCall", ...] = ()  # Policy rules on these finds too.


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in patterns)


class Catalog:
    def __init__(self, actions: Iterable[Action]) -> None:
        self.actions = tuple(actions)
        names = Counter(name for action in self.actions for name in (action.name, *action.aliases))
        if twice := [name for name, count in names.items() if count > 1]:
            raise Misconfigured(f"Two actions are named {twice[0]!r}. Rename one of them.")
        self._by_name = {
            name: action for action in self.actions for name in (action.name, *action.aliases)
        }
        self._narrowed = lru_cache(maxsize=256)(self._narrow)

    def narrowed(self, patterns: Sequence[str] | None) -> "Catalog":
        """Return the actions whose names match. None keeps them all."""
        return self if patterns is None else self._narrowed(tuple(patterns))

    def _narrow(self, patterns: tuple[str, ...]) -> "Catalog":
        return Catalog(action for action in self.actions if matches(action.name, patterns))

    def get(self, name: str) -> Action | None:
        return self._by_name.get(name)

    def bind(self, calls: Sequence[Call], limits: Limits) -> list[BoundCall]:
        """Validate a whole batch, or raise an error that names the action and field."""
        if not calls:
            raise SaysoError(Code.INVALID_BATCH, "The batch is empty. Give at least one action.")
        if len(calls) > limits.actions:
            raise SaysoError(
                Code.TOO_LARGE,
                f"The batch has {len(calls)} actions, and the limit is {limits.actions}.",
            )
        batch: dict[str, BoundCall] = {}
        for place, call in enumerate(calls, 1):
            id = call.id or f"a{place}"
            if id in batch:
                raise SaysoError(
                    Code.INVALID_BATCH,
                    f"The id {id!r} of {call.name} is used twice. Give each action its own.",
                )
            batch[id] = self._bind_one(id, call, limits)
        return list(batch.values())

    def _table_allows(self, name: str) -> str:
        """Say what the named table allows. Suggesting another table's action would not help."""
        operation, _, table = name.partition("_")
        operations = get_args(Operation)
        found = [a for each in operations if (a := self.get(f"{each}_{table}")) and a.table]
        if operation not in operations or not found:
            return ""
        allowed = ", ".join(str(action.operation) for action in found)
        if allowed == "find" and found[0].table and not found[0].table.key:
            return f" {table} has no primary key, so it is find only."
        return f" {table} allows only {allowed}."

    def _bind_one(self, id: str, call: Call, limits: Limits) -> BoundCall:
        if (action := self.get(call.name)) is None:
            hint = self._table_allows(call.name) or did_you_mean(call.name, self._by_name)
            raise SaysoError(Code.UNKNOWN_ACTION, f"There is no action {call.name!r}.{hint}")
        check_nesting(call.arguments, limits.nesting, f"An argument of {action.name}")
        try:
            arguments = action.validate(call.arguments)
        except ValidationError as error:
            raise SaysoError(Code.INVALID_ARGUMENTS, f"{action.name}: {problems(error)}") from None
        # Validation decodes JSON that came as text, and puts stars in place of a SecretStr.
        both = [call.arguments, arguments.json]
        if action.kind == "write" and _MAY_BE_A_STAND_IN.search(repr(both)):
            _refuse_masks(action, both)
            _refuse_shortened(action, call.arguments)
        reads = tuple(self._bind_read(id, action, read) for read in arguments.reads)
        return BoundCall(id, action, arguments, call, reads)

    def _bind_read(self, id: str, reader: Action, read: Read) -> BoundCall:
        if (action := self.get(read.action)) is None:
            raise SaysoError(
                Code.DENIED,
                f"{reader.name} reaches a table that needs {read.action}, "
                "and this token or agent may not use that action.",
            )
        arguments = Arguments(read.arguments, read.arguments, {})
        return BoundCall(id, action, arguments, Call(name=action.name))


def _refuse_masks(action: Action, arguments: Any) -> None:
    """Writing back what redaction left of a value would destroy the value."""
    if holds_a_mask(arguments):
        raise SaysoError(
            Code.INVALID_ARGUMENTS,
            f"{action.name}: an argument holds a value that was redacted, and a mask is never "
            "stored. Give the real value, or leave it out. To change one key of a JSON document "
            "and keep its secrets, use `adjust` with a `path`.",
        )


def _refuse_shortened(action: Action, arguments: JsonObject) -> None:
    if holds_a_shortened_value(arguments):
        raise SaysoError(
            Code.INVALID_ARGUMENTS,
            f"{action.name}: an argument holds a value that a find shortened, and writing it would "
            "lose the rest. Change the value in place with `adjust`, or read it whole by naming "
            "its column in `columns` with a `limit` of 1.",
        )
