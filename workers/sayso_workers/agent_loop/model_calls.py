"""One model call, with its budgets and its count of tokens."""

import asyncio
import time

from sayso_core.limits import check_nesting
from sayso_core.metrics import PROVIDER_TOKENS
from sayso_core.models.providers import Prompt, Provider, ProviderError, Reply, Usage
from sayso_runs.control import budgets
from sayso_workers.agent_loop.proposal import Proposal, Task

_NOTHING = Usage()


async def call_model(proposal: Proposal, task: Task, provider: Provider, prompt: Prompt) -> Reply:
    runtime = proposal.runtime
    meters = budgets.meters_of(runtime, proposal.run_for(task), "tokens", "cost")
    while meters and not await asyncio.to_thread(budgets.begin_call, runtime, meters):
        await asyncio.sleep(runtime.limits.poll / 4)
    spent, began = None, time.monotonic()
    try:
        reply = await provider.propose(prompt)
        spent = reply.usage or _NOTHING
    except ProviderError as error:
        spent = error.usage
        raise
    finally:
        if meters:
            await asyncio.to_thread(budgets.end_call, runtime, meters, spent)
    if usage := reply.usage:
        runtime.metrics.count(PROVIDER_TOKENS, "input", usage.input_tokens)
        runtime.metrics.count(PROVIDER_TOKENS, "output", usage.output_tokens)
        runtime.metrics.count(PROVIDER_TOKENS, "cached", usage.cached_tokens)
        seconds = round(time.monotonic() - began, 4)
        proposal.emit("usage", **dict(usage), seconds=seconds, **task.label)
    for call in reply.calls:  # The depth is checked before anything walks the arguments.
        check_nesting(call.arguments, runtime.limits.nesting, "An argument from the model")
    return reply
