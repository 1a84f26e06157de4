"""The callers: they submit, decide, halt and restore, and write down what was acknowledged."""

import asyncio
import json
import time
from collections import defaultdict
from contextlib import AsyncExitStack, suppress

from sayso import AsyncApprover, AsyncClient, SaysoError
from tests.chaos.tickets import HALTING, TENANTS, batch_for

_AT_ONCE = 32  # requests of each client
_CALLERS = 1000  # so that while the server is down, the other doors still get work
_MOST_OPEN = 3000  # runs; submitting waits beyond that
_PASSING = ("unavailable", "conflict", "rate_limited")
_OPEN = """SELECT count(*) FROM sayso.runs
    WHERE waits_in < 'retention' OR waits_in IN ('review', 'timer')"""


class Driver:
    def __init__(self, app, fleet, tickets, journal):
        self._app, self._fleet, self._tickets, self._journal = app, fleet, tickets, journal
        self._local = {tenant: app.async_client("shop", tenant=tenant) for tenant in TENANTS}
        self._tokens = {
            tenant: app.create_token(
                "clerk", ["submit", "read", "approve", "revoke"], tenant=tenant
            )
            for tenant in TENANTS
        }
        self._http, self._approvers, self._answered = {}, {}, set()
        self._turns = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))
        self._has_room = asyncio.Event()
        self.submitted = 0

    def _note(self, what, **detail):
        self._journal.write(json.dumps({"what": what, "at": time.time(), **detail}) + "\n")

    async def _insist(self, request, *arguments, **options):
        """Ask until there is an answer. None means that it was a refusal for good."""
        async with self._turns[request.__self__]:
            while True:
                try:
                    return await request(*arguments, **options) or True
                except SaysoError as error:
                    if error.code in ("halted", "settled", "wrong_digest"):
                        return None
                    if error.code not in _PASSING:
                        raise
                await asyncio.sleep(0.5)

    async def drive(self, least_seconds, calm_down, patience):
        """Submit every ticket, call `calm_down`, and wait up to `patience` for the runs to end."""
        async with AsyncExitStack() as closing:
            for tenant, token in self._tokens.items():
                client = AsyncClient(self._fleet.url, token, timeout=10, retries=0)
                self._http[tenant] = await closing.enter_async_context(client)
                approver = AsyncApprover(self._fleet.redis.url, token)
                self._approvers[tenant] = closing.enter_context(approver)
            async with asyncio.TaskGroup() as self._tasks:
                endless = [self._count_open(), *map(self._read_reviews, TENANTS)]
                endless = [self._tasks.create_task(task) for task in endless]
                self._tasks.create_task(self._halt_now_and_then())
                self._began, waiting = time.monotonic(), iter(self._tickets)
                gap = least_seconds / len(self._tickets)
                await asyncio.gather(*(self._submit_each(waiting, gap) for _ in range(_CALLERS)))
                await asyncio.to_thread(calm_down)
                with suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        while await asyncio.to_thread(self._count):
                            self._fleet.replace_the_dead()
                            await asyncio.sleep(0.5)
                for task in endless:
                    task.cancel()

    def _count(self):
        return self._fleet.sql(_OPEN)[0][0]

    async def _count_open(self):
        while True:
            with suppress(Exception):  # the database is down now and then
                is_full = await asyncio.to_thread(self._count) > _MOST_OPEN
                (self._has_room.clear if is_full else self._has_room.set)()
            await asyncio.sleep(0.5)

    async def _submit_each(self, tickets, gap):
        for ticket in tickets:
            await self._has_room.wait()
            await asyncio.sleep(self._began + ticket.number * gap - time.monotonic())
            await self._submit(ticket)
            self.submitted += 1

    async def _submit(self, ticket):
        client = (self._http if ticket.by_http else self._local)[ticket.tenant]
        actions = None if ticket.work == "sentence" else batch_for(ticket.intent)
        key = str(ticket.number)
        while not (
            run := await self._insist(client.submit, ticket.intent, actions=actions, key=key)
        ):
            await asyncio.sleep(0.5)  # the tenant is halted
        self._note("submitted", ticket=ticket.number, run=run.id)

    async def _read_reviews(self, tenant):
        """Reviews are learnt of only from the stream, so one that never gets there stays stuck."""
        async for review in self._approvers[tenant].reviews():
            ticket = self._tickets[int(review.intent.split()[0])]
            if ticket.decision != "expire" and review.digest not in self._answered:
                self._answered.add(review.digest)
                self._tasks.create_task(self._decide(ticket, review))

    async def _decide(self, ticket, review):
        number, decision, http = ticket.number, ticket.decision, self._http[ticket.tenant]
        on_stream = decision == "approve on the stream" or not ticket.by_http
        door = self._approvers[ticket.tenant] if on_stream and "HTTP" not in decision else http
        if decision == "reject" and await self._insist(door.reject, review, "No."):
            self._note("rejected", ticket=number)
        if decision.startswith("approve"):
            only = [review.actions[0].id] if "subset" in decision else None
            self._note("approving", ticket=number, parts=[1] if only else [1, 2])
            if await self._insist(door.approve, review, only=only):
                self._note("approved", ticket=number)
        if decision.endswith("cancel") and await self._insist(http.cancel, review.run_id):
            self._note("cancelled", ticket=number)

    async def _halt_now_and_then(self):
        """In this process: a restore that a frozen server acted on late would blur the record."""
        client = self._app.async_client("operator", tenant=HALTING)
        while self.submitted < len(self._tickets):
            await asyncio.sleep(8)
            asked = time.time()
            await self._insist(client.halt, "A drill.")
            returned = time.time()
            await asyncio.sleep(0.3)
            self._note("halted", asked=asked, returned=returned)
            await self._insist(client.restore, "The drill is over.")
