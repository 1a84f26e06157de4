"""An OpenAI Agents SDK agent that pauses with `needs_approval` while its change is reviewed."""

import asyncio
import json
from uuid import uuid4

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from shop import REQUEST, SCRIPTED_ARGUMENTS, outcome, propose_price, wait_for_decision

set_tracing_disabled(True)  # Traces would be sent to OpenAI.
CONVERSATION = uuid4().hex


def propose(arguments: dict, call_id: str):
    """Each step below calls this, and the key gives them all the same run."""
    return propose_price(**arguments, key=f"{CONVERSATION}:{call_id}")


async def is_parked(ctx, arguments: dict, call_id: str) -> bool:
    return not (await asyncio.to_thread(propose, arguments, call_id)).ended


@function_tool(needs_approval=is_parked)
def set_price(ctx: ToolContext, product: int, price: str, why: str) -> str:
    """Propose a product's new price. A person may have to approve it."""
    return outcome(propose({"product": product, "price": price, "why": why}, ctx.tool_call_id))


# Name your own model in place of the scripted one.
scripted_model = ScriptedModel(
    [
        [function_call("set_price", SCRIPTED_ARGUMENTS, call_id="call_1")],
        ModelStep.respond(lambda call: [assistant_message(call.input[-1]["output"])]),
    ]
)
agent = Agent(name="Pricing", model=scripted_model, tools=[set_price])

result = Runner.run_sync(agent, REQUEST)
while result.interruptions:
    state = result.to_state()
    for paused in result.interruptions:
        wait_for_decision(propose(json.loads(paused.arguments), paused.raw_item.call_id).id)
        state.approve(paused)  # This only lets the tool report the outcome, whatever it was.
    result = Runner.run_sync(agent, state)
print(result.final_output)
