"""One channel's chore: find the notices that it owes, and send those that are due.

It only reads runs, so nothing that goes wrong here can affect one.
"""

import asyncio
import hashlib
import logging
from collections.abc import Iterator

from sayso_core.actions.catalog import matches
from sayso_core.oversight.notifications import Notification
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_runs.runtime import Runtime
from sayso_storage.database import Database
from sayso_storage.record import figures, notices, receivers, run_ends
from sayso_storage.record.notices import Notice, Opened
from sayso_workers.notifications.sending import Failure, send

log = logging.getLogger("sayso")

RETRY_AFTER: tuple[float, ...] = (5, 20, 60, 180)  # seconds
SLACK_PAUSE = 1.0  # Slack takes one message a second.
_CLAIM = 60  # seconds
_LATE_COMMIT = 120  # A run may be stored this many seconds after the time that it carries.
_KEEP_ENDED = 86400  # seconds
_PAGE = 256
_AT_ONCE = {"webhook": 32, "slack": 1000}


class Notifier:
    def __init__(self, notification: Notification) -> None:
        self._notification = notification
        self._channel = _hash(notification.model_dump_json(exclude_defaults=True))
        self._receiver = _hash(f"{notification.url_env or notification.url}")
        self._parked_since = 0.0

    def __call__(self, runtime: Runtime) -> bool:
        """Return whether there is more to do at once."""
        database = runtime.store.database
        more_ends = "ended" in self._notification.on and self._find_ends(database)
        return any([more_ends, self._find_reviews(database), self._send_due(runtime)])

    def _find_reviews(self, database: Database) -> bool:
        now = figures.now(database)
        if found := notices.unseen(database, self._channel, self._parked_since, _PAGE):
            notices.add(database, self._channel, [n for seen in found for n in self._owed(seen)])
        has_more = len(found) == _PAGE
        self._parked_since = (found[-1].parked_at if has_more else now) - _LATE_COMMIT
        return has_more

    def _owed(self, review: Opened) -> Iterator[tuple[Opened, str, float | None]]:
        notification = self._notification
        wanted = notification.on if self._covers(review.tenant) else ()
        yield review, "opened", review.parked_at if "opened" in wanted else None
        # A review shorter than the warning would otherwise get both notices at once.
        halfway = (review.parked_at + review.expires_at) / 2
        if "expiring" in wanted:
            yield review, "expiring", max(halfway, review.expires_at - notification.before_expiry)

    def _find_ends(self, database: Database) -> bool:
        now = figures.now(database)
        since = run_ends.cursor(database, self._channel, now - _LATE_COMMIT)
        if not (found := run_ends.unseen(database, self._channel, since, _PAGE)):
            # The cursor moves in quiet times too, or old ends would be found again once pruned.
            if since < now - 2 * _LATE_COMMIT:
                run_ends.move_cursor(database, self._channel, now - _LATE_COMMIT)
            return False
        owed = [
            (Opened(*end, now + _KEEP_ENDED), "ended", now if self._covers(end.tenant) else None)
            for end in found
        ]
        notices.add(database, self._channel, owed)
        run_ends.move_cursor(database, self._channel, found[-1].ended_at - _LATE_COMMIT)
        return len(found) == _PAGE

    def _covers(self, tenant: str) -> bool:
        return matches(tenant, [self._notification.tenant])

    def _send_due(self, runtime: Runtime) -> bool:
        database, kind = runtime.store.database, self._notification.kind
        if not receivers.take_turn(database, self._receiver, self._channel, _CLAIM):
            return False
        pause = SLACK_PAUSE if kind == "slack" else 0.0
        try:
            due = notices.claim(database, self._channel, _CLAIM, _AT_ONCE[kind])
            runs = runtime.store.queries.load({notice.run_id for notice in due}, work=False)
            owed = {n: runs[n.run_id] for n in due if _is_current(n, runs.get(n.run_id))}
            failures = asyncio.run(send(self._notification, owed, str(runtime.public_url)))
            pause = max([pause, *(failure.pause for failure in failures)])
            self._settle(database, due, failures)
        finally:
            receivers.end_turn(database, self._receiver, pause)
        return len(due) == _AT_ONCE[kind]

    def _settle(self, database: Database, due: list[Notice], failures: list[Failure]) -> None:
        delays: dict[Notice, float | None] = dict.fromkeys(due)
        for failure in failures:
            if failure.pause:
                receivers.put_back(database, self._channel, failure.notices)
                delays = {n: delay for n, delay in delays.items() if n not in failure.notices}
                delay: float | None = failure.pause
            else:
                delays |= {n: (*RETRY_AFTER, None)[n.attempts - 1] for n in failure.notices}
                delay = delays[failure.notices[0]]
            then = "It is given up." if delay is None else f"It is tried again in {delay:g} s."
            kind, about = self._notification.kind, {"run_id": failure.notices[0].run_id}
            log.warning("A %s notification failed. %s %s", kind, failure.cause, then, extra=about)
        notices.settle(database, self._channel, delays)


def _is_current(notice: Notice, run: Record | None) -> bool:
    if run is None or notice.attempts > len(RETRY_AFTER) + 1:
        return False
    if notice.kind == "ended":
        return run.request.plan is None  # The playground's runs only make plans.
    return run.state is State.PARKED and run.generation == notice.generation and not run.halted


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
