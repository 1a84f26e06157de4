"""A route for each operation that `sayso_producers.operations` declares."""

from asyncio import wrap_future
from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import Query
from starlette.responses import Response

from sayso.server.api import ApiRequest, ApiRoute, api_router, reply
from sayso_core.state.runs import Run, Stage, State, Submission
from sayso_producers.declaring import Operation, Request
from sayso_producers.local import dispatch
from sayso_producers.operations import OPERATIONS

router = api_router()


class _StartRoute(ApiRoute):
    key_is_kept_with_run = True


class _SubmitRoute(_StartRoute):
    needs_key = False
    attachments = True


def _add_route(operation: Operation) -> None:
    async def endpoint(request: ApiRequest, fields: Any = None, **path: str) -> Response:
        if operation.starts_run:
            request.service.admission.check_rate(request.principal)
        ids = tuple(path[name] for name in operation.path_parameters)
        asked = Request(operation, ids, fields, request.key if operation.starts_run else None)
        answer = await wrap_future(dispatch(request.service, request.principal, asked))
        if operation.starts_run:
            answer = _as_accepted(answer, fields)
        return reply(answer, operation.status)

    endpoint.__signature__ = _signature(operation)  # type: ignore[attr-defined]
    starts = _SubmitRoute if operation.takes is Submission else _StartRoute
    router.add_api_route(
        operation.path,
        endpoint,
        methods=[operation.method],
        name=operation.openapi_id or operation.name,
        description=operation.description,
        tags=[operation.tag],
        status_code=operation.status,
        response_model=operation.returns,
        route_class_override=starts if operation.starts_run else ApiRoute,
    )


def _signature(operation: Operation) -> Signature:
    """FastAPI learns from an endpoint's signature what to parse, check and document."""
    types: dict[str, Any] = {"request": ApiRequest} | dict.fromkeys(operation.path_parameters, str)
    if takes := operation.takes:
        types["fields"] = Annotated[takes, Query()] if operation.method == "GET" else takes
    return Signature(
        [Parameter(name, Parameter.KEYWORD_ONLY, annotation=type) for name, type in types.items()]
    )


def _as_accepted(run: Run, fields: object) -> Run:
    """Show the run as it was when it was accepted, so that a repeat gets the first answer again."""
    needs_model = isinstance(fields, Submission) and fields.actions is None
    first_stage = Stage.PROPOSE if needs_model else Stage.RESOLVE
    fresh = {"state": State.QUEUED, "stage": first_stage, "updated_at": run.created_at}
    blank: dict[str, Any] = {"review": None, "result": None, "error": None, "effects": ()}
    later = ("successor", "undone", "can_undo", "cannot_undo", "can_retry")
    blank |= {name: Run.model_fields[name].default for name in later}
    return run.model_copy(update=fresh | blank)


for _operation in OPERATIONS.values():
    _add_route(_operation)
