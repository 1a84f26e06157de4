"""All that a run's agent is told before its first turn: voice notes, history and steering."""

import asyncio
from functools import partial

from sayso_core.errors import Code, SaysoError
from sayso_core.models.agents import Agent
from sayso_core.models.providers import Message
from sayso_core.recollection import to_transcript
from sayso_runs import conversations
from sayso_workers.agent_loop import refusals
from sayso_workers.agent_loop.app_code import with_long_deadline, within
from sayso_workers.agent_loop.guardrails import guard
from sayso_workers.agent_loop.proposal import Proposal, Task, together
from sayso_workers.agent_loop.secrets import flattened, without_placeholders

_PLAIN = Agent("")
_NO_INTENT = "(attached)"
_WITHDRAWN = "Nothing ran, and what was proposed so far is withdrawn: the requester has said more."


async def open_task(proposal: Proposal) -> Task:
    runtime, run = proposal.runtime, proposal.run
    agents, proposed = runtime.agents, run.work.proposed
    catalog = runtime.catalog_for(run.request)
    agent = agents.named.get(run.request.submission.agent or "", _PLAIN)
    task = Task(
        agent=agent,
        catalog=catalog,
        intent=proposal.secrets.intent,
        transcript=list(proposed.transcript),
        turns=sum(message.role == "assistant" for message in proposed.transcript),
        refusal=proposed.refusal,
        records=proposed.records,
        omitted=proposed.omitted,
        pending=proposed.pending,
        answers_caller=True,
        answer_schema=run.request.submission.answer_schema,
        output_guardrails=(*agent.output_guardrails, *agents.output_guardrails),
    )
    if run.conversation and run.work.facts is None:
        facts = await asyncio.to_thread(runtime.store.facts.load, run)
        proposal.run = proposal.run.with_work(facts=facts)
    if proposed.attachments or proposed.heard:
        task.intent = await _with_voice_notes(proposal, task.intent)
    guardrails = (*agents.input_guardrails, *agent.input_guardrails)
    if guardrails:
        task.intent = await guard(proposal, guardrails, task.intent)
    if proposed.steering:
        if proposed.children or refusals.open_calls(task.transcript):
            task.transcript += refusals.unanswered(task.transcript, _WITHDRAWN)
        for text in proposed.steering:
            said = await guard(proposal, guardrails, text)
            task.transcript.append(Message(role="user", text=said))
        task.pending, task.refusal = (), None
        proposal.run = proposal.run.with_proposed(steering=())
    if run.conversation:
        join = partial(conversations.join, runtime, run, flattened(task.intent))
        earlier = await within(runtime.limits.batch_deadline, "The memory", join)
        task.history = list(to_transcript(earlier, catalog))
    return task


async def _with_voice_notes(proposal: Proposal, intent: str) -> str:
    transcriber, attached = (
        proposal.runtime.agents.transcriber,
        proposal.run.work.proposed.attachments,
    )
    notes = [item for item in attached if item.media_type.startswith("audio/")]
    if notes and transcriber:
        hearing = together(transcriber.transcribe(note) for note in notes)
        words = await with_long_deadline(proposal.runtime.limits, "The transcriber", hearing)
        heard = "\n".join(words).strip()
        if not heard or len(heard) > proposal.runtime.limits.intent_bytes:
            fault = "is too long" if heard else "holds no words"
            raise SaysoError(Code.INVALID_REQUEST, f"The voice note {fault}. Type the request.")
        images = tuple(item for item in attached if item not in notes)
        proposal.run = proposal.run.with_proposed(
            heard=proposal.secrets.shown(heard), attachments=images
        )
    if not (heard := proposal.run.work.proposed.heard):
        return intent
    return heard if intent == _NO_INTENT else f"{intent}\n{heard}"


async def remember(proposal: Proposal, task: Task) -> None:
    """Add the run's steering and its look-ups to the conversation."""
    runtime, secrets = proposal.runtime, proposal.secrets
    results = {m.call_id: m for m in task.transcript if m.role == "tool" and not m.failed}
    steps = []
    for message in task.transcript:
        said = secrets.redacted(message, task.catalog, runtime.tables.hidden)
        calls = tuple(
            call.model_copy(update={"arguments": without_placeholders(call.arguments)})
            for call in said.calls
            if call.id in results and task.catalog.get(call.name)
        )
        if calls:
            steps += [Message(role="assistant", calls=calls), *(results[c.id] for c in calls)]
    if steps or task.steering:
        texts = [flattened(text) for text in (task.intent, *task.steering)]
        add = partial(conversations.remember, runtime, proposal.run, texts, steps)
        await within(runtime.limits.batch_deadline, "The memory", add)
