"""The loop: ask the model, turn by turn, until it has a batch, an answer or a question."""

import asyncio
from collections.abc import Sequence
from functools import partial

from sayso_core.actions.calls import Call
from sayso_core.actions.choices import Choice, choice_for
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.models.providers import Message, Prompt, Reply
from sayso_core.state.runs import Stage
from sayso_storage.record import progress
from sayso_workers.agent_loop import children, final_reply, reads, refusals
from sayso_workers.agent_loop.model_calls import call_model
from sayso_workers.agent_loop.prompts import prompt_for
from sayso_workers.agent_loop.proposal import Conclusion, Proposal, Task, merged, together
from sayso_workers.agent_loop.text_stream import TextStream
from sayso_workers.agent_loop.value_checks import ValueChecks


async def work_on(proposal: Proposal, task: Task) -> Conclusion:
    if task.agent.steps:
        return await children.run_pipeline(proposal, task, work_on)
    while True:
        _begin_turn(proposal, task)
        try:
            if conclusion := await _turn(proposal, task):
                return conclusion
        except Ask as ask:
            asked = refusals.open_calls(task.transcript)
            return Conclusion(
                question=await final_reply.words(proposal, task, ask.question),
                choices=[choice_for(option, asked) for option in ask.options],
            )
        if not task.lineage:
            await _checkpoint(proposal, task)


def _begin_turn(proposal: Proposal, task: Task) -> None:
    run = proposal.run
    if task.turns >= (task.agent.turns or proposal.most_turns):
        raise _out_of_turns(task, task.turns)
    if run.work.proposed.turns >= proposal.most_turns:
        raise _out_of_turns(task, run.work.proposed.turns)
    task.turns += 1
    proposal.run = run.with_proposed(turns=run.work.proposed.turns + 1)
    proposal.emit("turn", turn=run.work.proposed.turns + 1, **task.label)


def _out_of_turns(task: Task, count: int) -> SaysoError:
    if task.refusal:  # The refusal says more than the count does.
        return refusals.Refused(task.refusal)
    return SaysoError(Code.TURN_LIMIT, f"The model had no batch or answer after {count} turns.")


async def _turn(proposal: Proposal, task: Task) -> Conclusion | None:
    """Take one turn. Return None if the model has something new to go on, and needs another."""
    number = proposal.run.work.proposed.turns
    prompt, reply, text = await _ask(proposal, task)
    if reply.question:
        return Conclusion(
            question=text, choices=reply.choices, records=task.records, omitted=task.omitted
        )
    if not reply.calls and not reply.text and task.refusal and not task.pending:
        raise refusals.Refused(task.refusal)
    said = tuple(
        call.model_copy(update={"id": f"t{number}c{place}"})
        for place, call in enumerate(reply.calls, 1)
    )
    task.transcript.append(
        Message(role="assistant", text=reply.text, calls=said, opaque=reply.opaque)
    )
    try:
        if said:
            calls = await _use_tools(proposal, task, said, reply.calls)
            return Conclusion(calls=merged(task.pending, calls), text=text) if calls else None
        if prompt.answer_schema is None or (task.pending and not task.lineage):
            return Conclusion(
                calls=task.pending, text=text, records=task.records, omitted=task.omitted
            )
        answer = await final_reply.typed(proposal, task, reply.text, prompt.answer_schema)
        return Conclusion(
            calls=task.pending, answer=answer, records=task.records, omitted=task.omitted
        )
    except SaysoError as error:
        task.refusal = refusals.refusal_for(error, Stage.PROPOSE, task.refusal, task.transcript)
        task.transcript += refusals.unanswered(task.transcript, f"Nothing ran. {error.message}")
        return None


async def _ask(proposal: Proposal, task: Task) -> tuple[Prompt, Reply, str]:
    """Call the model. Return the prompt, the reply, and the reply's words as they may be shown."""
    provider = task.agent.provider or proposal.runtime.agents.provider
    stream = TextStream(proposal.secrets) if task.answers_caller else None

    def on_text(delta: str) -> None:
        if stream and proposal.stream is stream:
            stream.add(delta)
            proposal.publish_soon()

    prompt = await prompt_for(proposal, task, provider, on_text)
    # A guardrail must see the whole text first, and a typed answer is not prose.
    if stream and not task.output_guardrails and prompt.answer_schema is None:
        proposal.stream = stream
    try:
        reply = await call_model(proposal, task, provider, prompt)
    finally:
        if stream:
            proposal.stream = None
    task.tried.clear()
    checks = ValueChecks(task.catalog, partial(reads.try_find, proposal, task), _answered(task))
    reply = await checks.of(reply)
    is_prose = prompt.answer_schema is None or reply.calls
    if not (text := reply.question or (reply.text if is_prose else "")):
        return prompt, reply, ""
    proposal.secrets.learn(reply.calls)
    text = await final_reply.words(proposal, task, text)
    if stream and (rest := stream.rest(text)):
        proposal.emit("text", text=rest)
    return prompt, reply, text


def _answered(task: Task) -> Sequence[Choice]:
    """Return the choices that the requester has just answered. To repeat a request is no answer."""
    asked = [message.text for message in task.history if message.role == "user"]
    return task.history[-1].choices if asked and asked[-1] != task.intent else ()


async def _use_tools(
    proposal: Proposal, task: Task, said: Sequence[Call], given: Sequence[Call]
) -> Sequence[Call]:
    """Run look-ups and children, or return the turn's calls if they are a batch."""
    runtime, secrets = proposal.runtime, proposal.secrets
    if len(said) > runtime.limits.actions:
        reads.check(proposal, task.catalog, given)
    tools = {runtime.agents.tools[name].name: name for name in task.agent.children}
    handed = [call for call in said if call.name in tools]
    ids = [call.id for call in said if call.name not in tools]
    calls = [secrets.real(call, task.catalog) for call in given if call.name not in tools]
    kinds = [(action := task.catalog.get(call.name)) and action.kind for call in calls]
    is_batch = any(kind != "read" for kind in kinds)
    if is_batch and task.lineage:  # The resolve stage checks the run's own batch.
        reads.check(proposal, task.catalog, calls)
    if calls and not is_batch:
        results = await reads.look_up(proposal, task, calls)
        task.transcript += (
            Message(role="tool", call_id=id, text=text)
            for id, text in zip(ids, results, strict=True)
        )
        if task.refusal and task.refusal.stage is Stage.PROPOSE:
            task.refusal = None
    if handed:
        for result, writes in await together(
            children.call_child(proposal, task, tools[call.name], call, work_on) for call in handed
        ):
            task.transcript.append(result)
            task.pending = merged(task.pending, writes)
    return calls if is_batch else ()


async def _checkpoint(proposal: Proposal, task: Task) -> None:
    """Store the turns so far, so that steering or a worker's death does not lose them."""
    proposal.keep(task)
    database = proposal.runtime.store.database
    if not await asyncio.to_thread(progress.checkpoint, database, proposal.run):
        raise asyncio.CancelledError  # The run was cancelled, steered or given to another worker.
