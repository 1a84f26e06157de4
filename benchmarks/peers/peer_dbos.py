"""DBOS: a workflow with steps, an event to show it is parked, recv/send for the approval."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import workload
from dbos import DBOS, SetWorkflowID, SQLAlchemyDatasource, WorkflowHandle
from workload import Action, Config, Peer, knob

PROCESSES = (1, 2)
IN_FLIGHT = 32
QUEUE = knob("DBOS_QUEUE", 0)  # 1: through a DBOS queue; 0: a durable direct start
POLL = 0.02  # seconds; matters only with the queue

T = TypeVar("T")


@DBOS.step()
def provider(i: int) -> list[Action]:
    return workload.blocking_provider(i)


@DBOS.step()
def permit(actions: list[Action]) -> list[Action]:
    return workload.permit(actions)


class DbosPeer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.queue = f"runs-{config.process}"
        self.handles: dict[str, WorkflowHandle[None]] = {}
        self.threads = ThreadPoolExecutor(1000)  # made on demand: one per waiting caller

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        return await asyncio.wrap_future(self.threads.submit(function, *args))

    def launch(self) -> None:
        pool = 20 if self.config.processes == 1 else 6
        DBOS(
            config={
                "name": "peers",
                "system_database_url": self.config.dsn,
                "executor_id": str(self.config.process),
                "application_version": "1",
                "sys_db_pool_size": pool,
                "db_engine_kwargs": {"pool_pre_ping": False},
                "notification_coalesce_sec": 0.001,
                "enable_otlp": False,
                "log_level": "ERROR",
            }
        )
        source = SQLAlchemyDatasource.create(self.config.dsn, engine_kwargs={"pool_size": pool})

        @source.transaction(isolation_level="READ COMMITTED")
        def write(i: int, actions: list[Action]) -> None:
            db = source.sql_session().connection()
            for sql, params in workload.statements(i, actions):
                db.exec_driver_sql(sql, params)

        @DBOS.workflow()
        def run(i: int) -> None:
            actions = permit(provider(i))
            DBOS.set_event("parked", True)
            if DBOS.recv("approval", timeout_seconds=3600):
                write(i, actions)

        self.run = run
        DBOS.launch()
        if QUEUE:
            DBOS.register_queue(self.queue, polling_interval_sec=POLL)

    def begin(self, i: int) -> str:
        with SetWorkflowID(id := f"run-{i}"):
            if QUEUE:
                self.handles[id] = DBOS.enqueue_workflow(self.queue, self.run, i)
                DBOS.wake_queue(self.queue)
            else:
                self.handles[id] = DBOS.start_workflow(self.run, i)
        return id

    async def start(self) -> None:
        await self.call(self.launch)

    async def submit(self, i: int) -> str:
        return await self.call(self.begin, i)

    async def wait_parked(self, id: str) -> None:
        if not await self.call(DBOS.get_event, id, "parked", workload.TIMEOUT):
            raise TimeoutError(id)

    async def approve(self, id: str) -> None:
        await self.call(DBOS.send, id, True, "approval")

    async def wait_done(self, id: str) -> None:
        await self.call(lambda: self.handles.pop(id).get_result(polling_interval_sec=POLL))

    async def stop(self) -> None:
        await self.call(DBOS.destroy)


def make_peer(config: Config) -> Peer:
    return DbosPeer(config)
