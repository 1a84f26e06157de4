"""Talking to an agent: steering a run, and reading or erasing a conversation."""

from asyncio import wrap_future

from pydantic import Field

from sayso.server.api import ApiRequest, api_router
from sayso.server.bodies import Reasoned
from sayso_core.models.conversations import Chat
from sayso_core.state.runs import Run
from sayso_core.values import Input, Name

router = api_router(tags=["conversations"])


class Steering(Input):
    text: str = Field(pattern=r"\S")  # it is its own reason
    requester: Name | None = None


class Forgetting(Reasoned):
    requester: Name | None = None


@router.post("/v1/runs/{run_id}/steer")
async def steer(request: ApiRequest, run_id: str, body: Steering) -> Run:
    """Tell the model of one's own run something more while it works. It needs `submit`."""
    return await wrap_future(request.desk.steer(request.acting(body.requester), run_id, body.text))


@router.get("/v1/conversations/{conversation:path}")
async def messages(request: ApiRequest, conversation: str, requester: Name | None = None) -> Chat:
    """One's own conversation."""
    return await wrap_future(request.desk.messages(request.acting(requester), conversation))


@router.post("/v1/conversations/{conversation:path}/forget")
async def forget(request: ApiRequest, conversation: str, body: Forgetting) -> Chat:
    """Erase one's own conversation and its facts. It needs `submit`."""
    acting = request.acting(body.requester)
    return await wrap_future(request.desk.forget(acting, conversation, body.reason))
