"""The playground."""

from asyncio import wrap_future

from starlette.responses import Response

from sayso.server.api import ApiRequest, api_router, reply
from sayso.server.bodies import Reasoned
from sayso_core.oversight.plans import Plan, PlanRequest
from sayso_core.state.runs import Run

router = api_router(tags=["playground"])


@router.post("/v1/plans", status_code=201, response_model=Plan)
async def plan(request: ApiRequest, body: PlanRequest) -> Response:
    """What the request would do, and how policy rules on it. It needs `simulate`."""
    return reply(await wrap_future(request.desk.plan(request.acting(), body)), 201)


@router.get("/v1/plans/{plan_id}", response_model=Plan)
async def get_plan(request: ApiRequest, plan_id: str) -> Response:
    """One of the caller's own plans. It needs `simulate`."""
    return reply(await wrap_future(request.desk.get_plan(request.acting(), plan_id)))


@router.post("/v1/plans/{plan_id}/execute", status_code=202, response_model=Run)
async def execute_plan(request: ApiRequest, plan_id: str, body: Reasoned) -> Response:
    """Start the one run of a plan that policy allows. It needs `execute`."""
    started = request.desk.execute_plan(request.acting(), plan_id, body.reason)
    return reply(await wrap_future(started), 202)


@router.post("/v1/plans/{plan_id}/review", status_code=202, response_model=Run)
async def review_plan(request: ApiRequest, plan_id: str, body: Reasoned) -> Response:
    """Start the plan's one run, which parks and commits once approved. It needs `execute`."""
    started = request.desk.review_plan(request.acting(), plan_id, body.reason)
    return reply(await wrap_future(started), 202)
