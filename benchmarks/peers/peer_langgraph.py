"""LangGraph: interrupt() and Command(resume) on the Postgres checkpointer.

The library has no queue, so the driver's own tasks call the graph in-process.
"""

import asyncio
from typing import Any, TypedDict

import workload
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from workload import Action, Config, Peer

PROCESSES = (2, 2)
IN_FLIGHT = 256


class State(TypedDict, total=False):
    i: int
    actions: list[Action]


class LangGraphPeer:
    def __init__(self, config: Config) -> None:
        self.pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
            config.dsn,
            min_size=10,
            open=False,
            kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
        )
        self.calls: dict[str, asyncio.Task[Any]] = {}

    async def start(self) -> None:
        async def provider(state: State) -> State:
            return {"actions": await workload.provider(state["i"])}

        async def permit(state: State) -> State:
            return {"actions": workload.permit(state["actions"])}

        async def write_if_approved(state: State) -> State:
            if interrupt("approve?"):
                await workload.write(self.pool, state["i"], state["actions"])
            return {}

        await self.pool.open(wait=True)
        saver = AsyncPostgresSaver(self.pool)
        await saver.setup()
        graph = StateGraph(State).add_sequence([provider, permit, write_if_approved])
        self.graph = graph.add_edge(START, "provider").compile(checkpointer=saver)

    def call(self, id: str, input: Any) -> None:
        self.calls[id] = asyncio.create_task(
            self.graph.ainvoke(input, {"configurable": {"thread_id": id}}, durability="sync")
        )

    async def submit(self, i: int) -> str:
        self.call(id := f"run-{i}", {"i": i})
        return id

    async def wait_parked(self, id: str) -> None:
        if "__interrupt__" not in await self.calls.pop(id):
            raise RuntimeError(f"{id} did not park")

    async def approve(self, id: str) -> None:
        self.call(id, Command(resume=True))

    async def wait_done(self, id: str) -> None:
        await self.calls.pop(id)

    async def stop(self) -> None:
        await self.pool.close()


def make_peer(config: Config) -> Peer:
    return LangGraphPeer(config)
