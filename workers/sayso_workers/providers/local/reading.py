"""The state of one attempt to read an intent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sayso_core.actions.calls import Call
from sayso_core.actions.choices import Choice
from sayso_core.actions.tables import ColumnInfo, Operation, Operator
from sayso_core.state.runs import Selection
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

# Bounds the time that one intent can hold the event loop, whatever it says.
STEPS = 160_000

Cues = frozenset[str]  # `cues.py` says what these are.


class Gap(NamedTuple):
    """Where in the intent a short answer belongs."""

    start: int
    end: int
    lead: str = ""  # This goes before the answer.
    tail: str = ""  # This goes after it.
    options: tuple[str, ...] = ()  # These are the answers that are offered as choices.

    def offering(self, options: Iterable[str]) -> "Gap":
        return self._replace(options=tuple(options))

    def filled(self, request: str, answer: str) -> str:
        return request[: self.start] + self.lead + answer + self.tail + request[self.end :]


class Unclear(Exception):
    def __init__(
        self, question: str, gap: Gap | None = None, choices: tuple[Choice, ...] = ()
    ) -> None:
        super().__init__(question)
        self.question = question
        self.gap = gap
        self.choices = choices


class Request(NamedTuple):
    """One of the requests that an intent holds, read up to the token `end`."""

    end: int
    calls: list[Call]
    carried: str | None = None  # The next request may leave this operation unsaid.


class Condition(NamedTuple):
    column: ColumnInfo
    op: Operator
    value: Any = None
    # With these, the column is a foreign key, and the row that it leads to must meet them.
    parent: tuple["Condition", ...] = ()


class Draft(NamedTuple):
    """One way to read a request about one table, up to the token `at`."""

    at: int
    table: Table
    operation: Operation = "find"
    column: ColumnInfo | None = None  # This column was named last.
    target: ColumnInfo | None = None  # This column waits for a value.
    op: Operator = "eq"
    where: tuple[Condition, ...] = ()
    values: tuple[tuple[ColumnInfo, Any], ...] = ()
    order: tuple[tuple[ColumnInfo, bool], ...] = ()  # Each column comes with whether it descends.
    limit: int | None = None
    # An adjustment is a column, "add" or "multiply", and a number.
    adjustment: tuple[ColumnInfo, str, str] | None = None
    # A measure is an operation, such as "sum", and its column.
    measure: tuple[str, ColumnInfo | None] | None = None
    # A group is a column, and for a date perhaps a period such as "month".
    groups: tuple[tuple[ColumnInfo, str], ...] = ()
    named_until: int = 0  # The table's name ends at this token.
    flags: frozenset[str] = frozenset()

    def flagged(self, *flags: str) -> "Draft":
        return self._replace(flags=self.flags.union(flags))


@dataclass
class Reading:
    text: Text
    vocabulary: Vocabulary
    selection: Selection | None = None
    steps: int = 0
    reached: int = 0  # No reading got past this token.
    table: Table | None = None  # The reading that got furthest was about this table.
    doubt: tuple[int, Unclear] | None = None
    cues: Mapping[int, Cues] = field(default_factory=dict)  # The keys are places in the text.
    # The keys are the grammar's rules.
    matched: dict[object, tuple[list[Draft], list[Draft]]] = field(default_factory=dict)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > STEPS:
            raise Unclear(
                "That is too much to read at once. Can you send it as shorter requests, "
                "with long values in quotes?"
            )

    def advance(self, at: int, table: Table | None = None) -> None:
        if at > self.reached or self.table is None:
            self.reached, self.table = max(at, self.reached), table or self.table

    def accept(self, draft: Draft) -> None:
        """Note one step of a reading."""
        self.steps += 1
        if draft.at > self.reached:
            self.reached, self.table = draft.at, draft.table

    def wonder(self, at: int, question: str, gap: Gap | None = None) -> None:
        """Note what to ask should no reading succeed. The one that got furthest is asked."""
        if self.doubt is None or at > self.doubt[0]:
            self.doubt = (at, Unclear(question, gap))

    def gap(self, start: int, end: int, lead: str = "") -> Gap:
        if start == end:
            offset = self.text.tokens[start - 1].end
            return Gap(offset, offset, f" {lead}")
        return Gap(self.text.offset(start), self.text.tokens[end - 1].end, lead)

    def has_selected(self, table: Table) -> bool:
        return bool(self.selection and table in self.vocabulary.tables.get(self.selection.table))

    def at_break(self, at: int) -> bool:
        return at >= len(self.text.tokens) or self.text.word(at) in (".", ";", "?", "!", "please")
