"""The result of a run that ends with a question, and with choices that are safe to show."""

from collections.abc import Iterable

from sayso_core import exact_json
from sayso_core.actions.choices import Choice, choice_for
from sayso_core.errors import Ask
from sayso_core.state.runs import Result
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch


def asking(batch: Batch, ask: Ask) -> Result:
    choices = (choice_for(option, batch.run.work.batch) for option in ask.options)
    return Result(question=masking.scrub(batch, ask.question), choices=safe_choices(batch, choices))


def safe_choices(batch: Batch, choices: Iterable[Choice]) -> tuple[Choice, ...]:
    """A choice is stored and shown whole, so a request that holds a secret gets none."""
    shown = tuple(
        Choice(
            label=masking.scrub(batch, each.label),
            detail=masking.scrub(batch, each.detail),
            actions=each.actions,
            intent=each.intent,
        )
        for each in choices
    )
    said = [[each.intent, *(call.arguments for call in each.actions or ())] for each in shown]
    has_secret = batch.redactor.value(said, batch.runtime.tables.hidden) != said
    return () if has_secret or "[redacted" in exact_json.dumps(said) else shown
