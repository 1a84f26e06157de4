"""Granting, listing and revoking delegations."""

from asyncio import wrap_future
from typing import Annotated

from fastapi import Query
from starlette.requests import Request
from starlette.responses import Response

from sayso.console.api import ApiRequest, ApiRoute, Handler, api_router, reply
from sayso.console.bodies import Reasoned
from sayso_core.delegations import Delegation, Delegations, Grant, GrantRequest


class GrantRoute(ApiRoute):
    """The caller gets the token. The idempotency record, and so any replay, gets all but that."""

    async def once(self, request: ApiRequest, handle: Handler) -> Response:
        answers: list[Response] = []

        async def without_token(request: Request) -> Response:
            answers.append(answer := await handle(request))
            granted = Grant.model_validate_json(bytes(answer.body))
            return reply(granted.model_copy(update={"token": None}), answer.status_code)

        kept = await super().once(request, without_token)
        return answers[0] if answers else kept


router = api_router(tags=["delegations"])


async def grant(request: ApiRequest, body: GrantRequest) -> Grant:
    """A token for an agent, with part of what the caller's own may do. It is shown only once."""
    return await wrap_future(request.desk.grant(request.acting(), body))


router.add_api_route(
    "/v1/delegations", grant, methods=["POST"], status_code=201, route_class_override=GrantRoute
)


@router.get("/v1/delegations")
async def delegations(
    request: ApiRequest, after: Annotated[str | None, Query(max_length=100)] = None
) -> Delegations:
    """The grants that are still valid. Without `read`, only those that the caller made."""
    return await wrap_future(request.desk.delegations(request.acting(), after))


@router.post("/v1/delegations/{delegation_id}/revoke")
async def revoke(request: ApiRequest, delegation_id: str, body: Reasoned) -> Delegation:
    """End a grant and all that were made from it. Someone else's needs `revoke`."""
    return await wrap_future(request.desk.revoke(request.acting(), delegation_id, body.reason))
