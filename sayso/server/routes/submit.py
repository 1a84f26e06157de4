"""Starting runs: a new one, an undo, or a retry."""

from asyncio import wrap_future
from concurrent.futures import Future

from starlette.responses import Response

from sayso.server.api import ApiRequest, StartRoute, api_router, reply
from sayso.server.routes.runs import OnBehalf
from sayso_core.state.runs import Run, Stage, State, Submission


class _SubmitRoute(StartRoute):
    needs_key = False
    attachments = True


router = api_router(StartRoute, tags=["runs"])


async def submit(request: ApiRequest, submission: Submission) -> Response:
    """Start a run from an `intent`, or from `actions`, which skips the model. It needs `submit`."""
    request.desk.admission.check_rate(request.principal)
    acting = request.acting(submission.requester, submission.conversation)
    first = Stage.PROPOSE if submission.actions is None else Stage.RESOLVE
    return await accepted(request.desk.submit(acting, submission, request.key), first)


router.add_api_route(
    "/v1/runs",
    submit,
    methods=["POST"],
    status_code=202,
    response_model=Run,
    route_class_override=_SubmitRoute,
)


@router.post("/v1/runs/{run_id}/undo", status_code=202, response_model=Run)
async def undo(request: ApiRequest, run_id: str, body: OnBehalf) -> Response:
    """Start a run that reverses an executed one. It needs `submit`."""
    request.desk.admission.check_rate(request.principal)
    acting = request.acting(body.requester, body.conversation)
    return await accepted(request.desk.undo(acting, run_id, body.reason, request.key))


@router.post("/v1/runs/{run_id}/retry", status_code=202, response_model=Run)
async def retry(request: ApiRequest, run_id: str, body: OnBehalf) -> Response:
    """Start a run with the batch of one whose review expired. It needs `submit`."""
    request.desk.admission.check_rate(request.principal)
    acting = request.acting(body.requester, body.conversation)
    return await accepted(request.desk.retry(acting, run_id, body.reason, request.key))


async def accepted(started: Future[Run], first: Stage = Stage.RESOLVE) -> Response:
    """The run as it was when it was accepted, so that a repeat gets the first answer again."""
    run = await wrap_future(started)
    fresh = {"state": State.QUEUED, "stage": first, "updated_at": run.created_at}
    blank = {"review": None, "result": None, "error": None, "effects": ()}
    return reply(run.model_copy(update=fresh | blank), 202)
