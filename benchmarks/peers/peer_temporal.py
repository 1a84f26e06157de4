"""Temporal: a workflow with activities, a query to show it is parked, an update to approve."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

import workload
from psycopg_pool import AsyncConnectionPool
from temporalio import activity, workflow
from temporalio.client import Client, WorkflowHandle
from temporalio.worker import UnsandboxedWorkflowRunner, Worker
from workload import Action, Config, Peer, knob

PROCESSES = (1, 1)
IN_FLIGHT = 64
LOCAL = knob("TEMPORAL_LOCAL", 1)  # 1: local activities; 0: ordinary ones


class Steps:
    def __init__(self, pool: AsyncConnectionPool[Any]) -> None:
        self.pool = pool

    @activity.defn
    async def provider(self, i: int) -> list[Action]:
        return await workload.provider(i)

    @activity.defn
    async def permit(self, actions: list[Action]) -> list[Action]:
        return workload.permit(actions)

    @activity.defn
    async def write(self, i: int, actions: list[Action]) -> None:
        await workload.write(self.pool, i, actions)


async def step(method: Callable[..., Awaitable[Any]], *args: Any) -> Any:
    limit = timedelta(seconds=60)
    if LOCAL:
        return await workflow.execute_local_activity_method(
            method, args=args, start_to_close_timeout=limit
        )
    return await workflow.execute_activity_method(method, args=args, start_to_close_timeout=limit)


@workflow.defn
class Run:
    def __init__(self) -> None:
        self.parked = self.approved = False

    @workflow.run
    async def run(self, i: int) -> None:
        actions = await step(Steps.permit, await step(Steps.provider, i))
        self.parked = True
        await workflow.wait_condition(lambda: self.approved)
        await step(Steps.write, i, actions)

    @workflow.query
    def is_parked(self) -> bool:
        return self.parked

    @workflow.update
    async def until_parked(self) -> None:
        await workflow.wait_condition(lambda: self.parked)

    @workflow.update
    def approve(self) -> None:
        self.approved = True


class TemporalPeer:
    def __init__(self, config: Config) -> None:
        self.tag = config.tag
        self.pool = AsyncConnectionPool(config.dsn, min_size=10, open=False)
        self.handles: dict[str, WorkflowHandle[Run, None]] = {}

    async def start(self) -> None:
        await self.pool.open(wait=True)
        self.client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
        steps = Steps(self.pool)
        self.worker = Worker(
            self.client,
            task_queue=self.tag,
            workflows=[Run],
            activities=[steps.provider, steps.permit, steps.write],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=2000,
            max_concurrent_workflow_tasks=1000,
            max_concurrent_activities=1000,
            max_concurrent_local_activities=1000,
            max_concurrent_workflow_task_polls=16,
            max_concurrent_activity_task_polls=16,
        )
        self.running = asyncio.create_task(self.worker.run())

    async def submit(self, i: int) -> str:
        id = f"{self.tag}-{i}"
        self.handles[id] = await self.client.start_workflow(
            Run.run, i, id=id, task_queue=self.tag, request_eager_start=True
        )
        return id

    async def wait_parked(self, id: str) -> None:
        # A query is cheaper, and waits out a running workflow task; the update avoids polling.
        if not await self.handles[id].query(Run.is_parked):
            await self.handles[id].execute_update(Run.until_parked)

    async def approve(self, id: str) -> None:
        await self.handles[id].execute_update(Run.approve)

    async def wait_done(self, id: str) -> None:
        await self.handles.pop(id).result()

    async def stop(self) -> None:
        await self.worker.shutdown()
        await self.running
        await self.pool.close()


def make_peer(config: Config) -> Peer:
    return TemporalPeer(config)
