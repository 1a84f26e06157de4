"""Posting notices: a webhook gets one request for each, and Slack one message for all."""

import asyncio
import logging
from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple

import httpx

from sayso_core.errors import SaysoError
from sayso_core.oversight.notifications import Notification
from sayso_core.state.records import Record
from sayso_storage.record.notices import Notice
from sayso_workers.notifications import messages
from sayso_workers.providers.transport.failures import retry_after

DEADLINE: float = 5  # One attempt gets this many seconds.
_LONGEST_PAUSE = 3600  # seconds

# httpx logs each request's address, and Slack's address is a secret.
_sending = ContextVar("sending", default=False)
logging.getLogger("httpx").addFilter(lambda _: not _sending.get())


class Failure(NamedTuple):
    notices: tuple[Notice, ...]
    cause: str
    pause: float = 0  # The receiver asked for this many seconds of quiet, with Retry-After.


async def send(
    notification: Notification, owed: Mapping[Notice, Record], public_url: str
) -> list[Failure]:
    async def post(together: tuple[Notice, ...]) -> Failure | None:
        try:
            topics = [(notice.kind, owed[notice]) for notice in together]
            url, headers, body = messages.build(notification, topics, public_url)
            async with (
                asyncio.timeout(DEADLINE),
                http.stream("POST", url, headers=headers, content=body) as reply,
            ):
                if reply.is_success:
                    return None
                pause = retry_after(reply.headers) if reply.status_code in (429, 503) else None
                cause = f"The receiver answered {reply.status_code}."
                return Failure(together, cause, min(pause or 0, _LONGEST_PAUSE))
        except SaysoError as error:
            return Failure(together, error.message)
        except Exception as error:  # Its text may hold the address.
            return Failure(together, f"It raised {type(error).__name__}.")

    if not owed:
        return []
    _sending.set(True)
    groups = [tuple(owed)] if notification.kind == "slack" else [(notice,) for notice in owed]
    async with httpx.AsyncClient() as http:
        return list(filter(None, await asyncio.gather(*map(post, groups))))
