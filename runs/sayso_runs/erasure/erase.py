"""Carrying out an erasure."""

from collections.abc import Sequence
from functools import partial

from sayso_core.access.identity import Acting, Scope
from sayso_core.erasure.eraser import without_key
from sayso_core.erasure.requests import Erasure, ErasureRequest
from sayso_core.errors import Code, Contended, SaysoError
from sayso_core.models.conversations import ConversationKey
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN
from sayso_policies import access
from sayso_runs.advance import change
from sayso_runs.erasure.survey import Survey
from sayso_runs.reading.row_names import rows_named
from sayso_runs.runtime import Runtime
from sayso_storage.record import erasure, indexing

_ATTEMPTS = 5


def erase(runtime: Runtime, acting: Acting, request: ErasureRequest) -> Erasure:
    access.require(acting, Scope.ERASE)
    row = rows_named(runtime, acting.principal.tenant, request.table, request.key)
    while indexing.catch_up(runtime.store.database):
        pass
    cancelled: list[str] = []
    for _ in range(_ATTEMPTS):
        survey = Survey(runtime, acting, row)
        ids = [str(stored.run_id) for stored in survey.of(erasure.RUNS)]
        runs = list(runtime.store.queries.load(ids, work=False).values())
        _refuse_unfinished_effects(runs)
        open_ids = sorted(run.id for run in runs if run.state in OPEN)
        cancelled += open_ids
        result = Erasure(
            table=row.table,
            rows=survey.subject.counts(),
            runs=len({rewrite.stored.run_id for rewrite in survey.rewrites} - {None}),
            entries=len(survey.of(erasure.AUDIT)),
            cancelled=tuple(cancelled),
            dry_run=request.dry_run,
        )
        if request.dry_run:
            return result
        for run_id in open_ids:
            # A run that commits first is not cancelled. The next survey finds its receipt.
            if change(runtime, run_id, partial(_cancelled, acting)).outcome.error is None:
                cancelled.remove(run_id)
        if not open_ids and _store(runtime, acting, request, survey, runs, result):
            return result
    message = "New runs keep using the row, so nothing was erased. Stop them, and try again."
    raise SaysoError(Code.CONFLICT, message, retry_after=1)


def _refuse_unfinished_effects(runs: Sequence[Record]) -> None:
    for run in runs:
        if effect := lifecycle.next_effect(run):
            raise SaysoError(
                Code.CONFLICT,
                f"The run {run.id} holds the row's values, and its effect {effect.id} is "
                f"{effect.state}. Nothing was erased. Try again once it is delivered or settled.",
            )


def _cancelled(acting: Acting, found: Record | None) -> Record:
    run = access.in_reach(acting, found)
    message = "The run holds values of a row that is being erased."
    return lifecycle.cancel(run, Code.CANCELLED, message, acting.name) if run.state in OPEN else run


def _store(
    runtime: Runtime,
    acting: Acting,
    request: ErasureRequest,
    survey: Survey,
    runs: Sequence[Record],
    result: Erasure,
) -> bool:
    """The record goes last, because a repeat needs its values to find the copies elsewhere."""
    runtime.transport.list_again([], settled=[run.id for run in runs])
    runtime.transport.streams.drop_answers(survey.rewriter.holds_value)
    _erase_from_memory(runtime, survey, runs)
    subject = survey.subject
    detail = {
        "table": subject.table,
        "key": without_key(subject.key),
        "rows": [{"table": table, "row": id} for table, id in subject.keys],
        "runs": result.runs,
        "entries": result.entries,
        "reason": survey.rewriter.words(request.reason),
    }
    rewrites = [each for each in survey.rewrites if each.stored.place is not erasure.EXCHANGES]
    try:
        entry = erasure.erase(
            runtime.store.database,
            acting.principal.tenant,
            acting.name,
            detail,
            rewrites,
            survey.changed,
        )
    except Contended:
        return False
    runtime.observers.notify(audit=[entry])
    return True


def _erase_from_memory(runtime: Runtime, survey: Survey, runs: Sequence[Record]) -> None:
    """This goes through the Memory interface, since an app may keep conversations elsewhere."""
    memory = runtime.agents.memory
    keys = {ConversationKey(r.tenant, r.requester, r.conversation) for r in runs if r.conversation}
    keys |= {ConversationKey(*stored.key[:3]) for stored in survey.of(erasure.EXCHANGES)}
    for key in keys:
        kept = memory.recall(key)
        if changed := [new for old in kept if (new := survey.rewriter.exchange(old)) != old]:
            memory.revise(key, changed)
