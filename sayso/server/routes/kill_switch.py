"""The kill switch, for the caller's tenant or one of its agents."""

from asyncio import wrap_future

from sayso.server.api import ApiRequest, api_router
from sayso.server.bodies import Reasoned
from sayso_core.oversight.control import Inventory
from sayso_core.values import Name

router = api_router(tags=["kill switch"])


class Switch(Reasoned):
    agent: Name | None = None


@router.post("/v1/halt")
async def halt(request: ApiRequest, body: Switch) -> Inventory:
    """Once this succeeds, nothing that it covers commits. It needs `revoke`."""
    return await wrap_future(request.desk.halt(request.acting(), body.agent, body.reason))


@router.post("/v1/restore")
async def restore(request: ApiRequest, body: Switch) -> Inventory:
    """Take new runs again. Nothing that was stopped comes back. It needs `restore`."""
    return await wrap_future(request.desk.restore(request.acting(), body.agent, body.reason))


@router.get("/v1/inventory")
async def inventory(request: ApiRequest, agent: Name | None = None) -> Inventory:
    """The switches that are on, and what a halt would clean up. It needs `read`."""
    return await wrap_future(request.desk.inventory(request.acting(), agent))
