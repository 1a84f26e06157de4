"""What the three Sayso peers share: every guarantee on, real Redis, and approval on the stream."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable

import workload
from sayso import App, AsyncApprover, Call, Limits, Prompt, Reply, Review, Ruling, Step, deny
from sayso.cli.collector import tune_collector
from workload import Config


class Model:
    async def propose(self, prompt: Prompt) -> Reply:
        run = int(prompt.intent.removeprefix("settle run "))
        *first, last = await workload.provider(run)
        batch = [*first, {**last, "closes": run}]
        return Reply(calls=[Call(name="credit", arguments=dict(action)) for action in batch])


def app_with_stub_model(database_url: str) -> App:
    """Return an app that still needs its `credit` action."""
    app = App(provider=Model(), database_url=database_url, redis_url=os.environ["REDIS_URL"])

    @app.policy
    def small_credits(step: Step) -> Ruling | None:
        if step.name == "credit" and not 0 < step.arguments["amount"] <= 100:
            return deny("the amount is out of range")
        return None

    return app


def check_rows(run: int, review: Review) -> None:
    """The review must show each account's balance before and after, and the ledger's new row."""
    expected = [
        ("accounts", {"id": action["account"]}, {"balance": 0}, {"balance": action["amount"]})
        for action in workload.actions_for(run)
    ]
    shown = [(change.table, change.key, change.before, change.after) for change in review.changes]
    added = [change.after for change in review.changes if change.table == "ledger"]
    if shown[:3] != expected or len(shown) != 4 or added != [{"run_id": run}]:
        raise RuntimeError(f"The review of run {run} does not hold its rows: {shown}")


class SaysoPeer:
    def __init__(
        self,
        config: Config,
        app: App,
        *,
        reviews_rows: bool,
        sentence: Callable[[int], str] = "settle run {}".format,
    ) -> None:
        if workload.knob("PIN", 1):  # One worker gets one core, as in `sayso worker`.
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, {cores[config.process % len(cores)]})
        # A database on the same machine needs fewer threads than the default to stay busy.
        threads = Limits().threads if os.environ.get("DELAY_MS") else 3
        app.limits = Limits(threads=workload.knob("THREADS", threads))
        self.app, self.reviews_rows, self.sentence = app, reviews_rows, sentence
        # Each process approves its own runs, so each has its own tenant and review stream.
        self.tenant = f"{config.tag}-{config.process}"
        self.numbers: dict[str, int] = {}
        self.reviews: defaultdict[str, asyncio.Future[Review]] = defaultdict(asyncio.Future)

    async def start(self) -> None:
        self.app.start(workers=True, migrate=True)
        if workload.knob("TUNE", 1):  # `sayso worker` does the same.
            tune_collector()
        self.client = self.app.async_client(tenant=self.tenant)
        token = self.app.create_token("approver", ["approve"], tenant=self.tenant)
        self.approver = AsyncApprover(os.environ["REDIS_URL"], token)
        self.reader = asyncio.create_task(self.read_reviews())

    async def read_reviews(self) -> None:
        async for review in self.approver.reviews():
            self.reviews[review.run_id].set_result(review)

    async def submit(self, i: int) -> str:
        run = await self.client.submit(self.sentence(i))
        self.numbers[run.id] = i
        return run.id

    async def wait_parked(self, id: str) -> None:
        number, review = self.numbers.pop(id), await self.reviews[id]
        if self.reviews_rows:
            check_rows(number, review)

    async def approve(self, id: str) -> None:
        await self.approver.approve(self.reviews.pop(id).result())

    async def wait_done(self, id: str) -> None:
        if (run := await self.client.wait(id)).state != "executed":
            raise RuntimeError(f"{id} is {run.state}: {run.error}")

    async def stop(self) -> None:
        self.reader.cancel()
        self.approver.close()
        self.app.close()
