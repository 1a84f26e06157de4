"""Sayso, as its manual has it: every guarantee on, real Redis, and approval over the stream."""

import asyncio
import os
from collections import defaultdict

from sqlalchemy import text

import workload
from sayso import App, AsyncApprover, Call, Context, Prompt, Reply, Review, Ruling, Step, deny
from sayso.cli.workers import tune_collector
from workload import Config, Peer

PROCESSES = (2, 2)
IN_FLIGHT = 256

CREDIT = text("UPDATE accounts SET balance = balance + :amount WHERE id = :account")
RECORD = text("INSERT INTO ledger (run_id) VALUES (:run)")


class Model:
    async def propose(self, prompt: Prompt) -> Reply:
        run = int(prompt.intent.removeprefix("settle run "))
        *first, last = await workload.provider(run)
        batch = [*first, {**last, "closes": run}]
        return Reply(calls=[Call(name="credit", arguments=dict(action)) for action in batch])


def make_app(database_url: str) -> App:
    app = App(provider=Model(), database_url=database_url, redis_url=os.environ["REDIS_URL"])

    @app.action
    def credit(ctx: Context, account: int, amount: int, closes: int | None = None) -> None:
        """Add to an account's balance. The last credit of a run closes it in the ledger."""
        ctx.db.execute(CREDIT, {"account": account, "amount": amount})
        if closes is not None:
            ctx.db.execute(RECORD, {"run": closes})

    @app.policy
    def small_credits(step: Step) -> Ruling | None:
        if step.name == "credit" and not 0 < step.arguments["amount"] <= 100:
            return deny("the amount is out of range")
        return None

    return app


class SaysoPeer:
    def __init__(self, config: Config) -> None:
        if workload.knob("PIN", 1):  # one worker to a core, as `taskset` would have it
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, {cores[config.process % len(cores)]})
        self.app = make_app(config.dsn)
        # Each process approves its own runs, so each has its own tenant and review stream.
        self.tenant = f"{config.tag}-{config.process}"
        self.reviews: defaultdict[str, asyncio.Future[Review]] = defaultdict(asyncio.Future)

    async def start(self) -> None:
        self.app.start(workers=True, migrate=True)
        if workload.knob("TUNE", 1):  # as `sayso worker` does
            tune_collector()
        self.client = self.app.async_client(tenant=self.tenant)
        token = self.app.create_token("approver", ["approve"], tenant=self.tenant)
        self.approver = AsyncApprover(os.environ["REDIS_URL"], token)
        self.reader = asyncio.create_task(self.read_reviews())

    async def read_reviews(self) -> None:
        async for review in self.approver.reviews():
            self.reviews[review.run_id].set_result(review)

    async def submit(self, i: int) -> str:
        return (await self.client.submit(f"settle run {i}")).id

    async def wait_parked(self, id: str) -> None:
        await self.reviews[id]

    async def approve(self, id: str) -> None:
        await self.approver.approve(self.reviews.pop(id).result())

    async def wait_done(self, id: str) -> None:
        if (run := await self.client.wait(id)).state != "executed":
            raise RuntimeError(f"{id} is {run.state}: {run.error}")

    async def stop(self) -> None:
        self.reader.cancel()
        self.approver.close()
        self.app.close()


def make_peer(config: Config) -> Peer:
    return SaysoPeer(config)
