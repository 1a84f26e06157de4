"""Requests that Local understands, written in a catalog's own names, for help and completion."""

from collections.abc import Iterator, Sequence

from sayso_core.actions.catalog import Action
from sayso_core.actions.suggestions import ActionHelp, Suggestions, TableHelp
from sayso_core.text.names import readable
from sayso_workers.providers.local.asking.questions import example, one_row, usage
from sayso_workers.providers.local.parameters import signature
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.words.names import plural
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

_HEADLINE_EXAMPLES = 6


def suggestions(actions: Sequence[Action]) -> Suggestions:
    vocabulary = Vocabulary(actions)
    tables = [
        TableHelp(
            name=table.noun,
            columns=tuple(readable(column.name) for column in table.info.columns),
            examples=tuple(_examples(table)),
        )
        for table in vocabulary.by_name.values()
    ]
    own = [
        ActionHelp(
            name=readable(action.name),
            description=action.description.partition("\n")[0],
            example=usage(action, (each.column for each in signature(action).parameters)),
        )
        for action in vocabulary.custom
    ]
    # The widest tables are usually the ones that people ask about. Each shows another form.
    widest = sorted(tables, key=lambda table: -len(table.columns))
    varied = [table.examples[n % len(table.examples)] for n, table in enumerate(widest)]
    examples = [*(action.example for action in own[:2]), *varied][:_HEADLINE_EXAMPLES]
    return Suggestions(examples=tuple(examples), tables=tuple(tables), actions=tuple(own))


def _examples(table: Table) -> Iterator[str]:
    yield from (example(table, operation) for operation in table.actions)
    numbers = [
        readable(column.name)
        for column in table.info.columns
        if column.type in literals.NUMERIC[1:] and not literals.is_share(column)
    ]
    if "find" in table.actions:
        yield f"how many {plural(table.noun)} are there"
    if numbers and "find" in table.actions:
        yield f"average {numbers[0]} of {plural(table.noun)}"
    if numbers and "update" in table.actions:
        yield f"raise the {numbers[0]} of {one_row(table)} by 5%"
