"""Agents that work for another: children that a model calls as tools, and a pipeline's steps."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.errors import Code, SaysoError
from sayso_core.models.answer_schemas import AnswerSchema
from sayso_core.models.providers import Message
from sayso_core.state.records import Record
from sayso_runs.control import budgets
from sayso_runs.runtime import StageRuntime
from sayso_storage.record import progress
from sayso_workers.agent_loop import reads, refusals
from sayso_workers.agent_loop.guardrails import guard
from sayso_workers.agent_loop.proposal import Conclusion, Proposal, Task, merged, together
from sayso_workers.agent_loop.results import bounded

WorkOn = Callable[[Proposal, Task], Awaitable[Conclusion]]

# A parent may find a way round these errors. Any other error ends the run.
_THE_CHILDS_OWN = refusals.WORTH_ANOTHER_TRY | {Code.TURN_LIMIT, Code.HALTED}
_JOINED = "These join your batch when you finish. Do not repeat them."


async def call_child(
    proposal: Proposal, parent: Task, name: str, call: Call, work_on: WorkOn
) -> tuple[Message, Sequence[Call]]:
    """Give a child its task. Return the result for the parent's model, and the child's writes."""
    runtime, secrets = proposal.runtime, proposal.secrets
    try:
        reads.check(proposal, Catalog([runtime.agents.tools[name]]), [call])
        task = _child(proposal, parent, name, secrets.redactor.text(call.arguments["task"]))
        done = await _work(proposal, parent, task, work_on)
    except SaysoError as error:
        if error.code not in _THE_CHILDS_OWN:
            raise
        return Message(role="tool", call_id=call.id, text=error.message, failed=True), ()
    result = _summary(proposal, done) | ({"note": _JOINED} if done.calls else {})
    text = bounded(result, runtime.limits.result_bytes)
    return Message(role="tool", call_id=call.id, text=text), done.calls


async def run_pipeline(proposal: Proposal, pipeline: Task, work_on: WorkOn) -> Conclusion:
    """Each step gets the request and the answers so far. All their writes form one batch."""
    given, stages = pipeline.given, pipeline.agent.stages
    calls: tuple[Call, ...] = ()
    for place, names in enumerate(stages, 1):
        steps = [_child(proposal, pipeline, name, pipeline.request) for name in names]
        for step in steps:
            step.history, step.given = pipeline.history, given
            if place == len(stages) and len(steps) == 1:
                step.answers_caller = pipeline.answers_caller
                step.answer_schema = pipeline.answer_schema
        done = await together(_work(proposal, pipeline, step, work_on) for step in steps)
        if questions := [each.question for each in done if each.question]:
            return Conclusion(question=" ".join(questions))
        for name, each in zip(names, done, strict=True):
            calls = merged(calls, each.calls)
            told = bounded(_summary(proposal, each), proposal.runtime.limits.result_bytes)
            given = f"{given}\nstep {name}: {told}".lstrip()
    if len(done) == 1:
        return replace(done[0], calls=calls)
    answers = {
        name: each.text if each.answer is None else each.answer
        for name, each in zip(names, done, strict=True)
    }
    if pipeline.answer_schema is not None and not calls:
        AnswerSchema(pipeline.answer_schema).read(to_json(answers).decode())
    return Conclusion(calls=calls, answer=answers)


def _child(proposal: Proposal, parent: Task, name: str, intent: str) -> Task:
    agent = proposal.runtime.agents.named[name]
    return Task(
        agent=replace(agent, provider=agent.provider or parent.agent.provider),
        catalog=parent.catalog.narrowed(agent.actions),
        intent=intent,
        lineage=(*parent.lineage, name),
        output_guardrails=(*agent.output_guardrails, *parent.output_guardrails),
    )


async def _work(proposal: Proposal, parent: Task, task: Task, work_on: WorkOn) -> Conclusion:
    name = task.agent.name
    await asyncio.to_thread(_add_child, proposal.runtime, proposal.run, name)
    children = tuple(dict.fromkeys((*proposal.run.work.proposed.children, name)))
    proposal.run = proposal.run.with_proposed(children=children)
    who = {"agent": name, "parent": parent.agent.name}
    proposal.emit("child", state="started", **who)
    began, state = time.monotonic(), "failed"
    try:
        task.intent = await guard(proposal, task.agent.input_guardrails, task.intent)
        done = await work_on(proposal, task)
        state = "finished"
    finally:
        proposal.emit("child", state=state, seconds=round(time.monotonic() - began, 4), **who)
    return done


def _add_child(runtime: StageRuntime, run: Record, name: str) -> None:
    database = runtime.store.database
    if progress.is_halted(database, run, name):
        raise SaysoError(Code.HALTED, f"The kill switch is on for the agent {name!r}.")
    with database.transaction() as connection:
        if progress.add_child(database, connection, run, name):
            budgets.charge_child(runtime, connection, run, name)


def _summary(proposal: Proposal, done: Conclusion) -> dict[str, Any]:
    redactor, hidden = proposal.secrets.redactor, proposal.runtime.tables.hidden
    proposal.secrets.learn(done.calls)
    proposed = [{call.name: redactor.value(call.arguments, hidden)} for call in done.calls]
    parts = {
        "answer": done.answer,
        "text": done.text or None,
        "question": done.question or None,
        "proposed": proposed or None,
        "records": None if done.text or done.answer is not None else done.records,
        "more": (done.omitted and done.omitted.more) or None,
    }
    return {name: part for name, part in parts.items() if part is not None}
