"""Granting, listing and revoking delegations."""

from asyncio import wrap_future
from typing import Annotated

from fastapi import Query

from sayso.server.api import ApiRequest, api_router
from sayso.server.bodies import Reasoned
from sayso_core.access.delegations import Delegation, Delegations, Grant, GrantRequest

router = api_router(tags=["delegations"])


@router.post("/v1/delegations", status_code=201)
async def grant(request: ApiRequest, body: GrantRequest) -> Grant:
    """A token for an agent, with part of what the caller's own may do. It is shown only once."""
    return await wrap_future(request.desk.grant(request.acting(), body))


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
