"""The propose stage: ask the model, turn by turn, until it has a batch or an answer."""

import asyncio
from collections.abc import Callable, Sequence

from sayso_core import lifecycle
from sayso_core.calls import Call
from sayso_core.changes import Preview
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.metrics import PROVIDER_TOKENS
from sayso_core.providers import Message, Prompt, Provider, Reply, Usage
from sayso_core.records import Record
from sayso_core.redaction import Mask, redact
from sayso_core.runs import Result, Stage, State
from sayso_producers import budgets
from sayso_producers.runtime import Runtime
from sayso_workers import lookups, turns
from sayso_workers.batch import Batch

# Stores a claimed run's new events at once, and returns the run without them.
Tell = Callable[[Record], Record]


async def propose(runtime: Runtime, run: Record, tell: Tell) -> Record:
    submission = run.request.submission
    catalog = runtime.catalog_for(run.request)
    agent = runtime.agents.named.get(submission.agent or "")
    provider = (agent and agent.provider) or runtime.agents.provider
    mask = Mask()
    intent = mask.hide(submission.intent or "")
    while run.state is State.QUEUED and run.stage is Stage.PROPOSE:
        if run.work.turns >= runtime.limits.turns:
            message = f"The model had no batch or answer after {run.work.turns} turns."
            return lifecycle.fail(run, SaysoError(Code.TURN_LIMIT, message))
        if run.work.turns:
            run = tell(run)
        run = run.with_work(turns=run.work.turns + 1).telling("turn", turn=run.work.turns + 1)
        prompt = Prompt(
            intent=intent,
            messages=[Message(role="user", text=intent), *run.work.transcript],
            actions=catalog.actions,
            instructions=agent.instructions if agent else "",
            selection=submission.selection,
            attachments=run.work.attachments,
        )
        reply = await _call(runtime, run, provider, prompt)
        if not reply.calls:
            return _end(run, reply)
        numbered = tuple(
            call.model_copy(update={"id": f"t{run.work.turns}c{place}"})
            for place, call in enumerate(reply.calls, 1)
        )
        said = Message(role="assistant", text=reply.text, calls=numbered, opaque=reply.opaque)
        run = run.with_work(transcript=(*run.work.transcript, said), from_model=True)
        calls = tuple(
            call.model_copy(update={"id": None, "arguments": mask.reveal(call.arguments)})
            for call in numbered
        )
        if all((action := catalog.get(call.name)) and action.kind == "read" for call in calls):
            run = await asyncio.to_thread(_look_up, runtime, run, calls, numbered)
        else:
            run = lifecycle.queue(run.with_work(batch=calls, explanation=reply.text), Stage.RESOLVE)
    return run


async def _call(runtime: Runtime, run: Record, provider: Provider, prompt: Prompt) -> Reply:
    meters = budgets.meters_of(runtime, run, "tokens", "cost")
    while meters and not await asyncio.to_thread(budgets.begin_call, runtime, meters):
        await asyncio.sleep(runtime.limits.poll / 4)
    usage = None
    try:
        reply = await provider.propose(prompt)
        usage = reply.usage or Usage()
    finally:
        if meters:
            await asyncio.to_thread(budgets.end_call, runtime, meters, usage)
    if reply.usage:
        runtime.metrics.count(PROVIDER_TOKENS, "input", usage.input_tokens)
        runtime.metrics.count(PROVIDER_TOKENS, "output", usage.output_tokens)
        runtime.metrics.count(PROVIDER_TOKENS, "cached", usage.cached_tokens)
    return reply


def _look_up(runtime: Runtime, run: Record, calls: Sequence[Call], said: Sequence[Call]) -> Record:
    batch = Batch(runtime, run, calls)
    try:
        batch.judge(batch.calls, Preview)
        results, facts = lookups.look_up(batch)
    except Ask as ask:
        return lifecycle.answer(run, Result(question=batch.scrub(ask.question)))
    except (Exception, SystemExit) as error:
        return turns.turn_down(run, batch.explain(error))
    run = run.with_work(records=lookups.as_records(results), facts=facts)
    return turns.with_results(run, said, results)


def _end(run: Record, reply: Reply) -> Record:
    refusal = run.work.refusal
    if refusal and not (reply.text or reply.question):
        return lifecycle.fail(
            run.but(stage=refusal.stage), SaysoError(refusal.code, refusal.message)
        )
    result = Result(
        records=run.work.records,
        text=redact(reply.text) or None,
        question=redact(reply.question) or None,
        refusal=refusal,
    )
    return lifecycle.answer(run, result)
