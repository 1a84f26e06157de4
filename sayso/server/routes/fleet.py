"""The figures behind the console's plots."""

from asyncio import wrap_future

from sayso.server.api import ApiRequest, api_router
from sayso_core.oversight.overview import Fleet, Window

router = api_router(tags=["overview"])


@router.get("/v1/fleet")
async def fleet(request: ApiRequest, window: Window = "24h") -> Fleet:
    """The tenant's outcomes and approval waits over time, and its backlog. It needs `read`."""
    return await wrap_future(request.desk.fleet(request.acting(), window))
