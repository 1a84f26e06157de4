"""One channel's chore. It only reads runs, so nothing that befalls it can touch one."""

import asyncio
import hashlib
import logging
from collections.abc import Iterator
from contextvars import ContextVar

import httpx

from sayso_core.actions.catalog import matches
from sayso_core.errors import SaysoError
from sayso_core.oversight.notifications import Notification
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_runs.runtime import Runtime
from sayso_storage.record import figures, notices
from sayso_storage.record.notices import Notice, Opened
from sayso_workers.notifications import messages

log = logging.getLogger("sayso")

RETRY_AFTER: tuple[float, ...] = (5, 20, 60, 180)  # seconds
DEADLINE: float = 5  # seconds for one attempt
_CLAIM = 60  # seconds
_LATE_COMMIT = 120  # seconds by which a review may be stored after its time of parking
_PAGE = 256
_AT_ONCE = 16

_sending = ContextVar("sending", default=False)


def _keeps_address_out(_: logging.LogRecord) -> bool:
    """httpx logs each request's address, and Slack's is a secret."""
    return not _sending.get()


class Notifier:
    def __init__(self, notification: Notification) -> None:
        self._notification = notification
        named = notification.model_dump_json(exclude_defaults=True)
        self._channel = hashlib.sha256(named.encode()).hexdigest()[:16]
        self._since = 0.0
        logging.getLogger("httpx").addFilter(_keeps_address_out)

    def __call__(self, runtime: Runtime) -> bool:
        """Whether there is more to do at once."""
        return any([self._find(runtime), self._send_due(runtime)])

    def _find(self, runtime: Runtime) -> bool:
        database = runtime.store.database
        now = figures.now(database)
        if found := notices.unseen(database, self._channel, self._since, _PAGE):
            notices.add(database, self._channel, [n for seen in found for n in self._owed(seen)])
        has_more = len(found) == _PAGE
        self._since = (found[-1].parked_at if has_more else now) - _LATE_COMMIT
        return has_more

    def _owed(self, review: Opened) -> Iterator[tuple[Opened, str, float | None]]:
        notification = self._notification
        wanted = notification.on if matches(review.tenant, [notification.tenant]) else ()
        yield review, "opened", review.parked_at if "opened" in wanted else None
        # A review shorter than the warning would otherwise get both notices at once.
        halfway = (review.parked_at + review.expires_at) / 2
        if "expiring" in wanted:
            yield review, "expiring", max(halfway, review.expires_at - notification.before_expiry)

    def _send_due(self, runtime: Runtime) -> bool:
        database = runtime.store.database
        if not (due := notices.claim(database, self._channel, _CLAIM, _AT_ONCE)):
            return False
        runs = runtime.store.queries.load({notice.run_id for notice in due}, work=False)
        owed = {
            notice: run
            for notice in due
            if (run := runs.get(notice.run_id))
            and (run.state, run.generation, run.halted) == (State.PARKED, notice.generation, False)
            and notice.attempts <= len(RETRY_AFTER) + 1
        }
        delays = asyncio.run(self._send_all(owed, str(runtime.public_url))) if owed else {}
        notices.settle(database, self._channel, dict.fromkeys(due) | delays)
        return len(due) == _AT_ONCE

    async def _send_all(self, owed: dict[Notice, Record], link: str) -> dict[Notice, float | None]:
        _sending.set(True)
        async with httpx.AsyncClient() as http:
            sends = (self._send(http, notice, run, link) for notice, run in owed.items())
            return dict(zip(owed, await asyncio.gather(*sends), strict=True))

    async def _send(
        self, http: httpx.AsyncClient, notice: Notice, run: Record, link: str
    ) -> float | None:
        """The seconds until the next attempt, if there is to be one."""
        try:
            url, headers, body = messages.build(self._notification, run, notice.kind, link)
            async with (
                asyncio.timeout(DEADLINE),
                http.stream("POST", url, headers=headers, content=body) as reply,
            ):
                if reply.is_success:
                    return None
                cause = f"The receiver answered {reply.status_code}."
        except SaysoError as error:
            cause = error.message
        except Exception as error:
            cause = f"It raised {type(error).__name__}."  # its text may hold the address
        delay = (*RETRY_AFTER, None)[notice.attempts - 1]
        then = "It is given up." if delay is None else f"It is tried again in {delay:g} s."
        kind = self._notification.kind
        log.warning("A %s notification failed. %s %s", kind, cause, then, extra={"run_id": run.id})
        return delay
