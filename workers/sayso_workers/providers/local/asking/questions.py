"""Saying what was unclear, with an example in the schema's own names."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Action
from sayso_core.actions.choices import Choice
from sayso_core.actions.tables import ColumnInfo, Operation
from sayso_core.text.names import readable
from sayso_workers.providers.local.reading import Gap, Reading, Unclear
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.columns import kind_of
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

_SAMPLES = {
    "integer": "5", "number": "2.5", "decimal": "9.99", "boolean": "true", "date": "2025-03-31",
    "datetime": "2025-03-31 14:00", "time": "14:00", "interval": "2 hours",
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
}  # fmt: skip
_OPERATIONS: dict[str, Operation] = {
    **dict.fromkeys(lexicon.SETTING | {"rename", "clear", "move", "assign", "mark"}, "update"),
    **dict.fromkeys(("add", "create", "insert", "new"), "create"),
    **dict.fromkeys(("delete", "remove", "drop"), "delete"),
    **dict.fromkeys(("show", "list", "find", "get", "which", "what"), "find"),
}


def either(options: Iterable[str], last: str = "or") -> str:
    *others, final = list(islice(options, 21)) or ["nothing"]
    if len(others) == 20:
        final = "others"
    return f"{', '.join(others)} {last} {final}" if others else final


def sample(column: ColumnInfo) -> str:
    if column.choices:
        return column.choices[0]
    if column.type == "text" and kind_of(column.name) == "email":
        return "ana@example.com"
    return _SAMPLES.get(column.type, "'some text'")


def wanted(column: ColumnInfo) -> str:
    if column.choices:
        return f"It is one of {either(column.choices)}."
    if column.references:
        return f"Give the key of the {readable(column.references)}, such as {sample(column)}."
    if column.type in _SAMPLES:
        return f"Give the exact value, such as {sample(column)}."
    return "Give the exact value, in quotes if it is unusual."


def one_row(table: Table) -> str:
    if len(table.key) == 1:
        key = table.key[0]
        return f"{table.noun} {'A1' if key.type == 'text' else sample(key)}"
    columns = table.key or table.info.columns[:1]
    return f"{table.noun} where " + " and ".join(
        f"{readable(c.name)} is {sample(c)}" for c in columns
    )


def example(table: Table, operation: Operation | None = None) -> str:
    if operation not in table.actions:
        operation = "update" if "update" in table.actions else next(iter(table.actions))
    plain = [c for c in table.info.columns if c.writable and c not in table.key]
    plain = sorted(plain, key=lambda column: column.type != "text") or list(table.info.columns)
    if operation == "update" and plain:
        return f"set the {readable(plain[0].name)} of {one_row(table)} to {sample(plain[0])}"
    if operation == "create":
        needed = [column for column in table.info.columns if column.required] or plain[:1]
        fields = " and ".join(f"{readable(column.name)} {sample(column)}" for column in needed)
        return f"add {table.noun} with {fields}"
    return f"{'delete' if operation == 'delete' else 'show'} {one_row(table)}"


def usage(action: Action, parameters: Iterable[ColumnInfo]) -> str:
    needed = [
        f"{readable(column.name)} {sample(column)}" for column in parameters if column.required
    ]
    name, arguments = readable(action.name), ", ".join(needed)
    repeated = arguments.partition(" ")[0] == name.rpartition(" ")[2]  # "cancel order order 5"
    return f"{name} {arguments.partition(' ')[2] if repeated else arguments}".strip()


def overview(vocabulary: Vocabulary) -> str:
    tables = list(islice(vocabulary.by_name.values(), 21))
    parts = []
    if tables:
        parts.append(f"The tables are {either((table.noun for table in tables), 'and')}.")
    if vocabulary.custom:
        names = (readable(action.name) for action in vocabulary.custom)
        parts.append(f"The actions are {either(names, 'and')}.")
    if tables:
        parts.append(f'For example: "{example(tables[0])}".')
    return " ".join(parts) or "No tables or actions are available."


def ambiguous(vocabulary: Vocabulary, batches: Sequence[Sequence[Call]]) -> Unclear:
    """Return the question about an intent with several readings, each of which is a choice."""
    subjects = [_subject(vocabulary, calls) for calls in batches]
    details = [_in_words([call.arguments for call in calls]) for calls in batches]
    if len(set(subjects)) == len(subjects):
        question = f"Do you mean {either(f'the {subject}' for subject in subjects)}?"
        labels = subjects
    else:
        question = "That can be read in more than one way. Which do you mean?"
        # Two tables can be spoken alike, and then only their own names tell them apart.
        alike = len(set(details)) < len(details)
        labels = [calls[0].name.partition("_")[2] for calls in batches] if alike else details
        details = details if alike else subjects
    choices = (
        Choice(label=label, detail=detail, actions=tuple(calls))
        for label, detail, calls in zip(labels, details, batches, strict=True)
    )
    return Unclear(question, choices=tuple(choices))


def _subject(vocabulary: Vocabulary, calls: Sequence[Call]) -> str:
    """Return the tables or actions that a batch is about, as a person would call them."""
    tables = vocabulary.by_action
    names = (tables[c.name][0].noun if c.name in tables else readable(c.name) for c in calls)
    return " and ".join(dict.fromkeys(names))


def _in_words(value: Any) -> str:
    """Arguments as "city: Oslo, country: Norway"."""
    if isinstance(value, list):
        return ", ".join(filter(None, map(_in_words, value)))
    if not isinstance(value, dict):
        return str(value)[:60]
    if "column" in value:
        return f"{readable(value['column'])}: {_in_words(value.get('value', 'any'))}"
    leads = {"where": "", "values": "", "set": "new ", "adjust": "change "}
    parts = [
        leads.get(name, f"{readable(name)}: ") + _in_words(item) for name, item in value.items()
    ]
    return _in_words(parts)


def explain(reading: Reading) -> Unclear:
    """Return the most useful question about an intent that no reading covered."""
    text, at, table = reading.text, reading.reached, reading.table
    if not reading.selection and not any(reading.vocabulary.mentions(text, at - 60, at + 60)):
        table = None
    words = {t.word for i, t in enumerate(text.tokens) if i == 0 or not t.text.istitle()}
    operation = next((_OPERATIONS[t.word] for t in text.tokens if t.word in _OPERATIONS), None)
    hint = f'For example: "{example(table, operation)}".' if table else overview(reading.vocabulary)
    unread = {token.word for token in text.tokens[max(at - 1, 0) : at + 2]}
    if reading.doubt and reading.doubt[0] > len(text):
        return reading.doubt[1]
    if not words.isdisjoint(lexicon.ARITHMETIC) or any(w.endswith("%") for w in unread):
        return Unclear(
            'I cannot calculate that, only "raise" or "lower" a number "by" an amount or a '
            f"percentage. What should the exact value be? {hint}"
        )
    if "or" in words and "or" in unread:
        return Unclear(
            'I cannot choose between the sides of "or". Which do you mean? '
            f'For several values, write "in (A, B)". {hint}'
        )
    if negations := sorted(words & unread & lexicon.NEGATIONS):
        return Unclear(
            f'I cannot act on "{negations[0]}". What should be done, and to what? {hint}'
        )
    if reading.doubt and reading.doubt[0] >= at:
        return reading.doubt[1]
    if table is None:
        end = len(text.source.rstrip(" .!?"))
        gap = Gap(end, len(text.source), " for ") if operation == "update" else None
        return Unclear(f"Which table or action do you mean? {hint}", gap)
    columns = either((readable(column.name) for column in table.info.columns), "and")
    if at >= len(text):
        problem = "The request seems unfinished. What is the rest of it?"
    else:
        rest = " ".join(text.span(at, min(at + 6, len(text)))[:60].split())
        problem = f'I could not follow "{rest}". Can you say it another way, with values in quotes?'
    return Unclear(f"{problem} Each {table.noun} has {columns}. {hint}")
