"""The operator's snapshot, and the catalog."""

from asyncio import wrap_future

from sayso.server.api import ApiRequest, api_router
from sayso_core.oversight.overview import Offer, Snapshot
from sayso_core.values import Name

router = api_router(tags=["overview"])


@router.get("/v1/snapshot")
async def snapshot(request: ApiRequest) -> Snapshot:
    """The tenant at a glance, with no arguments, rows or memory contents. It needs `read`."""
    return await wrap_future(request.desk.snapshot(request.acting()))


@router.get("/v1/catalog")
async def catalog(request: ApiRequest, agent: Name | None = None) -> Offer:
    """The actions that the caller may use. It needs `submit` or `simulate`."""
    return await wrap_future(request.desk.catalog(request.acting(), agent))
