"""Server-sent events: one run's, and the inbox's."""

import asyncio
import time
from asyncio import wrap_future
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Header, Query
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.responses import Response

from sayso.server.api import ApiRequest, api_router
from sayso_core import exact_json
from sayso_core.access.identity import Acting
from sayso_core.errors import Code, SaysoError
from sayso_core.state.runs import Events, State
from sayso_core.values import Name
from sayso_policies import access

RECHECK = 15.0  # After this many seconds, a quiet stream checks that its caller is still signed in.
SYNC = 30.0
_SLOWEST_READER = 60  # seconds
_LAST = 2**31

router = api_router(tags=["runs"])

STREAM: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "Server-sent events", "content": {"text/event-stream": {}}}},
}


def _stream(request: ApiRequest, events: AsyncIterator[ServerSentEvent]) -> Response:
    if request.method == "HEAD":
        return Response(media_type=EventSourceResponse.media_type)

    async def until_refused() -> AsyncIterator[ServerSentEvent]:
        # The status has been sent. The caller learns why when it connects again.
        with suppress(SaysoError):
            async for event in events:
                yield event

    return EventSourceResponse(until_refused(), sep="\n", send_timeout=_SLOWEST_READER)


async def _recheck(request: ApiRequest, acting: Acting) -> None:
    await request.authenticate()
    if request.principal != acting.principal:
        raise SaysoError(Code.UNAUTHENTICATED, "The caller's access has changed.")


@router.get(
    "/v1/runs/{run_id}/events",
    response_class=Response,
    responses=STREAM["responses"]
    | {204: {"description": "The run has ended, with no more events"}},
)
async def run_events(
    request: ApiRequest,
    run_id: str,
    after: Annotated[int, Query(ge=0, le=_LAST)] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, le=_LAST)] = None,
    requester: Name | None = None,
    conversation: Name | None = None,
) -> Response:
    """The run's events until it ends, resuming after `Last-Event-ID` or else after `after`."""
    acting = request.acting(requester, conversation)
    after = after if last_event_id is None else last_event_id
    first = await wrap_future(request.service.events(acting, run_id, after, 0))
    if first.ended and not first.events:
        return Response(status_code=204)  # Only this answer stops a browser from reconnecting.
    return _stream(request, _run_events(request, acting, run_id, after, first))


async def _run_events(
    request: ApiRequest, acting: Acting, run_id: str, after: int, page: Events
) -> AsyncIterator[ServerSentEvent]:
    while True:
        for event in page.events:
            yield ServerSentEvent(exact_json.dumps(event), event=event.kind, id=str(event.id))
        if page.ended:
            return
        after += len(page.events)
        page = await wrap_future(request.service.events(acting, run_id, after, RECHECK))
        await _recheck(request, acting)


@router.get("/v1/inbox/events", **STREAM)
async def inbox_events(
    request: ApiRequest, requester: Name | None = None, conversation: Name | None = None
) -> Response:
    """`opened` and `settled`, with the `id` and `state` of a run that the caller may read.

    They are hints, and one can be lost. On `sync`, at first and now and then, list the runs again.
    """
    acting = request.acting(requester, conversation)
    access.check_acting(acting)
    await wrap_future(request.service.in_thread(request.service.feed.connect))
    return _stream(request, _inbox_events(request, acting))


async def _inbox_events(request: ApiRequest, acting: Acting) -> AsyncIterator[ServerSentEvent]:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    pending: dict[str, State] = {}

    def note(states: dict[str, State]) -> None:
        pending.update(states)
        changed.set()

    def hear(states: dict[str, State]) -> None:
        loop.call_soon_threadsafe(note, states)

    with request.service.feed.listening(acting, hear):
        sync_at = 0.0
        while True:
            if time.monotonic() >= sync_at:
                sync_at = time.monotonic() + SYNC
                yield ServerSentEvent("{}", event="sync")
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), RECHECK)
            await _recheck(request, acting)
            states, pending = pending, {}
            changed.clear()
            for id, state in states.items():
                kind = "opened" if state is State.PARKED else "settled"
                yield ServerSentEvent(exact_json.dumps({"id": id, "state": state}), event=kind)
