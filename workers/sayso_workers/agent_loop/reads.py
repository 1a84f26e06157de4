"""Look-ups and context functions: the only parts of a turn that touch the app's tables."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sayso_core import exact_json
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall, Catalog
from sayso_core.errors import Ask, Code, SaysoError, Unavailable
from sayso_core.lazy import lazy
from sayso_core.recollection import clipped
from sayso_core.review.changes import Preview
from sayso_core.values import JsonObject
from sayso_workers.agent_loop.app_code import within
from sayso_workers.agent_loop.proposal import Proposal, Task, TriedFind
from sayso_workers.agent_loop.results import bounded
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch
from sayso_workers.stages.results import findings, lookups

Found = TypeVar("Found")


class _TaskBatch(Batch):
    """A batch held to one task's catalog, and ruled on for that task's agents alone."""

    def __init__(
        self, proposal: Proposal, catalog: Catalog, calls: Sequence[Call], task: Task | None = None
    ) -> None:
        run = proposal.run_for(task) if task else proposal.run
        super().__init__(proposal.runtime, run, calls)
        self._catalog = catalog

    @lazy
    def calls(self) -> list[BoundCall]:
        return self._catalog.bind(self._calls, self.runtime.limits)

    def safely(self, work: Callable[[], Found]) -> Found:
        try:
            return work()
        except Ask as ask:
            raise Ask(masking.scrub(self, ask.question), ask.options) from None
        except (Exception, SystemExit) as error:
            raise masking.explain(self, error) from None

    async def in_time(self, what: str, work: Callable[[], Found]) -> Found:
        return await within(self.runtime.limits.batch_deadline, what, lambda: self.safely(work))


def check(proposal: Proposal, catalog: Catalog, calls: Sequence[Call]) -> None:
    batch = _TaskBatch(proposal, catalog, calls)
    batch.safely(lambda: batch.calls)


async def look_up(proposal: Proposal, task: Task, calls: Sequence[Call]) -> list[str]:
    """Run the look-ups, and return each one's result as the model will see it."""
    limits = proposal.runtime.limits
    tried = task.tried.get(_spelled_out(calls[0])) if len(calls) == 1 and task.tried else None

    def read(batch: Batch) -> tuple[list[Any], JsonObject, list[str]]:
        batch.judge(batch.calls, Preview)
        results, facts = (tried.results, tried.facts) if tried else lookups.look_up(batch)
        if (size := len(exact_json.dumps(results).encode())) > limits.reply_bytes:
            message = f"The look-ups found {size:,} bytes, and the limit is {limits.reply_bytes:,}."
            raise SaysoError(Code.TOO_MANY_ROWS, f"{message} Ask for less.")
        return results, facts, [bounded(result, limits.result_bytes) for result in results]

    async with proposal.reading:
        batch, began, ok = _TaskBatch(proposal, task.catalog, calls, task), time.monotonic(), False
        try:
            results, facts, told = await batch.in_time("A look-up", lambda: read(batch))
            ok = True
        finally:
            seconds = round(time.monotonic() - began + (tried.seconds if tried else 0), 4)
            for call in calls:
                proposal.emit("tool", name=call.name, ok=ok, seconds=seconds, **task.label)
        proposal.run = proposal.run.with_work(facts=facts)
    task.records = findings.as_records(results)
    task.omitted = findings.omitted(batch, batch.of_kind("read"), results)
    return told


async def try_find(proposal: Proposal, task: Task, call: Call) -> list[JsonObject] | None:
    """Return the rows of a find that Sayso makes for itself, or None if the run may not make it."""

    def read(batch: Batch) -> TriedFind:
        began = time.monotonic()
        batch.judge(batch.calls, Preview)
        return TriedFind(*lookups.look_up(batch), time.monotonic() - began)

    real = proposal.secrets.real(call, task.catalog)
    if (key := _spelled_out(real)) not in task.tried:
        batch = _TaskBatch(proposal, task.catalog, [real], task)
        try:
            task.tried[key] = await batch.in_time("A look-up", lambda: read(batch))
        except Unavailable:
            raise
        except (SaysoError, Ask):
            return None
    return findings.as_records(task.tried[key].results)


def _spelled_out(call: Call) -> str:
    return f"{call.name} {call.arguments!r}"


async def context_of(proposal: Proposal, task: Task) -> str:
    """Build the context afresh for each turn, since a look-up may have changed the facts."""
    runtime, parts = proposal.runtime, dict[str, Any]()
    if contexts := runtime.agents.contexts:
        async with proposal.reading:
            calls = [Call(name=action.name) for action in contexts.actions]
            batch = _TaskBatch(proposal, contexts, calls)
            found, facts = await batch.in_time("A context function", lambda: lookups.look_up(batch))
            proposal.run = proposal.run.with_work(facts=facts)
        parts.update(zip((call.name for call in calls), found, strict=True))
    if given := proposal.run.request.submission.context:
        proposal.secrets.redactor.learn(given, runtime.tables.hidden)
        parts["from the calling app"] = proposal.secrets.redactor.value(
            given, runtime.tables.hidden
        )
    texts = {
        name: part if isinstance(part, str) else exact_json.dumps(part)
        for name, part in parts.items()
        if part is not None
    }
    # Short parts get their space first, so that one long part cannot crowd out the rest.
    room = runtime.limits.context_bytes
    for place, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        texts[name] = clipped(texts[name], max(0, room) // (len(texts) - place))
        room -= len(texts[name].encode())
    return "\n".join(filter(None, [*(f"{n}: {text}" for n, text in texts.items()), task.given]))
