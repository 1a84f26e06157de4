"""A Pydantic AI agent that pauses with a deferred tool call while a person reviews its change."""

from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel
from shop import REQUEST, SCRIPTED_ARGUMENTS, outcome, propose_price, wait_for_decision


def scripted_model(messages, info) -> ModelResponse:
    if isinstance(last := messages[-1].parts[-1], ToolReturnPart):
        return ModelResponse([TextPart(last.content)])
    return ModelResponse([ToolCallPart("set_price", SCRIPTED_ARGUMENTS)])


# Name your own model in place of the scripted one.
agent = Agent(FunctionModel(scripted_model), output_type=[str, DeferredToolRequests])


@agent.tool
def set_price(ctx: RunContext, product: int, price: str, why: str) -> str:
    """Propose a product's new price. A person may have to approve it."""
    run = propose_price(product, price, why, key=f"{ctx.run_id}:{ctx.tool_call_id}")
    if not run.ended:
        raise CallDeferred(metadata={"run_id": run.id})
    return outcome(run)


result = agent.run_sync(REQUEST)
while isinstance(paused := result.output, DeferredToolRequests):
    outcomes = {
        call_id: outcome(wait_for_decision(about["run_id"]))
        for call_id, about in paused.metadata.items()
    }
    result = agent.run_sync(
        message_history=result.all_messages(),
        deferred_tool_results=DeferredToolResults(calls=outcomes),
    )
print(result.output)
