"""A LangGraph agent that pauses with `interrupt` while a person reviews its change."""

from uuid import uuid4

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command, interrupt
from shop import REQUEST, SCRIPTED_ARGUMENTS, outcome, propose_price, wait_for_decision


@tool
def set_price(product: int, price: str, why: str, runtime: ToolRuntime) -> str:
    """Propose a product's new price. A person may have to approve it."""
    # A resumed node runs again from its start. The key makes that find the first run.
    key = f"{runtime.config['configurable']['thread_id']}:{runtime.tool_call_id}"
    while not (run := propose_price(product, price, why, key)).ended:
        interrupt(run.id)
    return outcome(run)


def scripted_model(state: MessagesState) -> dict:
    """Replace this with a call to `your_model.bind_tools([set_price])`."""
    if isinstance(last := state["messages"][-1], ToolMessage):
        return {"messages": [AIMessage(last.content)]}
    call = {"name": "set_price", "args": SCRIPTED_ARGUMENTS, "id": "call_1"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


graph = StateGraph(MessagesState)
graph.add_node("model", scripted_model)
graph.add_node("tools", ToolNode([set_price]))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")
agent = graph.compile(checkpointer=InMemorySaver())

thread = {"configurable": {"thread_id": uuid4().hex}}
state = agent.invoke({"messages": [("user", REQUEST)]}, thread)
while pauses := state.get("__interrupt__"):
    ended = {pause.id: wait_for_decision(pause.value).state for pause in pauses}
    state = agent.invoke(Command(resume=ended), thread)
print(state["messages"][-1].content)
