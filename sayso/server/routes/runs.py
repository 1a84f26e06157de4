"""Reading runs, and acting on one."""

from asyncio import wrap_future
from typing import Annotated

from fastapi import Query
from starlette.responses import Response

from sayso.server.api import ApiRequest, api_router, reply
from sayso.server.bodies import Reasoned
from sayso_core.review.reviews import Decision
from sayso_core.state.runs import Page, Run, State
from sayso_core.values import Name
from sayso_runs.follow_up import Settlement
from sayso_runs.listing import LARGEST_PAGE

LONGEST_WAIT = 300  # seconds

router = api_router(tags=["runs"])


class OnBehalf(Reasoned):
    requester: Name | None = None
    conversation: Name | None = None


class Settle(Reasoned):
    outcome: Settlement


@router.get("/v1/runs/{run_id}", response_model=Run)
async def get_run(
    request: ApiRequest,
    run_id: str,
    wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
    until_ended: bool = False,
    requester: Name | None = None,
    conversation: Name | None = None,
) -> Response:
    """Waits up to `wait` seconds (300 at most) while the run is queued or approved.

    With `until_ended` it also waits while the run is parked. Someone else's run needs `read`.
    """
    acting, seconds = request.acting(requester, conversation), min(wait, LONGEST_WAIT)
    return reply(await wrap_future(request.desk.get(acting, run_id, seconds, until_ended)))


@router.post("/v1/runs/{run_id}/decisions", response_model=Run)
async def decide(request: ApiRequest, run_id: str, decision: Decision) -> Response:
    """Answer the run's review. It needs `approve`, unless the review is the requester's."""
    return reply(await wrap_future(request.desk.decide(request.acting(), run_id, decision)))


@router.get("/v1/runs", response_model=Page)
async def list_runs(
    request: ApiRequest,
    state: State | None = None,
    decidable: bool = False,
    after: Annotated[str | None, Query(max_length=100)] = None,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 50,
    requester: Name | None = None,
    conversation: Name | None = None,
) -> Response:
    """The newest first; parked runs by expiry. Without `read`, only the caller's own."""
    acting = request.acting(requester, conversation)
    return reply(await wrap_future(request.desk.runs(acting, state, decidable, after, limit)))


@router.post("/v1/runs/{run_id}/cancel", response_model=Run)
async def cancel(request: ApiRequest, run_id: str, body: OnBehalf) -> Response:
    """Once this succeeds, the run will not commit. Someone else's run needs `revoke`."""
    acting = request.acting(body.requester, body.conversation)
    return reply(await wrap_future(request.desk.cancel(acting, run_id, body.reason)))


@router.post("/v1/runs/{run_id}/effects/{effect_id}/settle", response_model=Run)
async def settle(request: ApiRequest, run_id: str, effect_id: str, body: Settle) -> Response:
    """Say what became of an uncertain effect. It needs `revoke`."""
    settled = request.desk.settle(request.acting(), run_id, effect_id, body.outcome, body.reason)
    return reply(await wrap_future(settled))
