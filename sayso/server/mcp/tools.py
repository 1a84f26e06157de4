"""What each tool does. It goes through a client, so it can do no more than the client's token."""

import asyncio
import logging
from contextlib import suppress
from textwrap import shorten

from sayso.server.mcp import listing
from sayso.server.mcp.listing import LONGEST_WAIT, OWN_TOOLS, WriteOptions
from sayso.server.mcp.search import matching
from sayso_core import exact_json
from sayso_core.actions.calls import Call
from sayso_core.actions.tables import TABLE_GUIDE
from sayso_core.errors import Code, SaysoError
from sayso_core.inputs import checked
from sayso_core.oversight.overview import OfferedAction
from sayso_core.state.runs import Run, State
from sayso_core.text.logs import describe
from sayso_core.values import JsonObject, did_you_mean
from sayso_producers.client import AsyncClient

log = logging.getLogger("sayso")

_MATCHES = 12
_ROWS = 25
_CHECK = "Call sayso_check_run to wait for it, and do not propose it again."
_NEXT = {
    State.QUEUED: f"It is still being worked on. {_CHECK}",
    State.PARKED: f"Nothing has changed yet. Give the user the url, to have it approved. {_CHECK}",
    State.APPROVED: f"It is approved, and has not committed yet. {_CHECK}",
}
_SHOWN_OF_REVIEW = {
    "expires_at", "quorum", "actions", "changes", "summary", "tallies", "effects", "differences",
}  # fmt: skip

_Catalog = dict[str, OfferedAction]  # The keys are the names of the actions' tools.


class Tools:
    def __init__(self, client: AsyncClient, console_url: str) -> None:
        self._client, self._console_url = client, console_url

    async def listing(self) -> list[JsonObject]:
        return listing.listing(list((await self._catalog()).values()))

    async def call(self, tool: str, arguments: JsonObject) -> JsonObject:
        """A refusal is an answer too, so that the model can read it and correct itself."""
        try:
            return await self._answer(tool, arguments)
        except SaysoError as error:
            return {"error": {"code": error.code, "message": error.message}}
        except Exception as error:
            # The SDK would log and send the exception's text, which may hold a secret.
            log.error("An MCP tool raised.", extra=describe(error, arguments))
            return {"error": {"code": Code.INTERNAL, "message": "See the server's log."}}

    async def _catalog(self) -> _Catalog:
        """This is fetched each time, because a migration can change the actions."""
        offer = await self._client.catalog()
        return {listing.tool_name(action.name): action for action in offer.actions}

    async def _answer(self, tool: str, arguments: JsonObject) -> JsonObject:
        given = checked(OWN_TOOLS[tool], **arguments) if tool in OWN_TOOLS else None
        if isinstance(given, listing.CheckRun):
            wait = min(given.wait, LONGEST_WAIT)
            shown = self._shown(await self._client.get(given.run_id, wait=wait, until_ended=True))
            if given.rows is not None:
                page = await self._client.changes(
                    given.run_id, q=given.rows, after=given.after, limit=_ROWS
                )
                shown["rows"] = exact_json.loads(page.model_dump_json(exclude_defaults=True))
            return shown
        catalog = await self._catalog()
        match given:
            case listing.Search():
                return await asyncio.to_thread(_search, catalog, given.query)
            case listing.Describe():
                named = [_find(catalog, name) for name in given.names]
                guide = {"guide": TABLE_GUIDE} if any(action.table for action in named) else {}
                return {"actions": [*map(_described, named)], **guide}
            case listing.Read():
                if (action := _find(catalog, given.name)).kind == "write":
                    message = f"{action.name} writes. Use sayso_propose, and give your intent."
                    raise SaysoError(Code.INVALID_REQUEST, message)
                return await self._start([Call(name=action.name, arguments=given.arguments)])
            case listing.Propose():
                return await self._start([_call(catalog, each) for each in given.actions], given)
        # An action's own tool answers whether or not the listing had room for it.
        action, own = _find(catalog, tool), dict(arguments)
        added = listing.proposal_arguments(action)
        proposal = checked(
            WriteOptions, **{field: own.pop(name, None) for field, name in added.items()}
        )
        return await self._start([Call(name=action.name, arguments=own)], proposal)

    async def _start(self, calls: list[Call], proposal: WriteOptions | None = None) -> JsonObject:
        intent, key = (proposal.intent, proposal.idempotency_key) if proposal else (None, None)
        run = await self._client.submit(intent or None, actions=calls, key=key)
        # The run exists by now, so its id is given whatever becomes of the wait.
        with suppress(SaysoError):
            run = await self._client.get(run, wait=LONGEST_WAIT)
        return self._shown(run)

    def _shown(self, run: Run) -> JsonObject:
        fields = {"state": True, "result": True, "error": True, "review": _SHOWN_OF_REVIEW}
        shown = exact_json.loads(run.model_dump_json(include=fields, exclude_defaults=True))
        advice = {"next": _NEXT[run.state]} if run.state in _NEXT else {}
        if run.result and run.result.more:
            advice = {"next": "Rows were left out. To get the next ones, make the call in `rest`."}
        return {"run_id": run.id, "url": f"{self._console_url}/#/runs/{run.id}", **shown, **advice}


def _find(catalog: _Catalog, name: str) -> OfferedAction:
    """An action may be named by its own name or by its tool's."""
    if action := catalog.get(name) or catalog.get(listing.tool_name(name)):
        return action
    hint = did_you_mean(name, [*catalog, *OWN_TOOLS])
    raise SaysoError(Code.UNKNOWN_ACTION, f"There is no action {name[:200]!r}.{hint}")


def _call(catalog: _Catalog, call: Call) -> Call:
    """A name that is no tool's is left to the run, which also knows the actions' aliases."""
    action = catalog.get(call.name)
    return call.model_copy(update={"name": action.name}) if action else call


def _search(catalog: _Catalog, query: str) -> JsonObject:
    found = matching(list(catalog.values()), query)
    actions = [
        {"name": each.name, "kind": each.kind, "description": shorten(each.description, 200)}
        for each in found[:_MATCHES]
    ]
    advice = "Call sayso_describe_actions for their arguments." if found else "Try other words."
    return {"actions": actions, "more": len(found) > _MATCHES, "next": advice}


def _described(action: OfferedAction) -> JsonObject:
    return {
        "name": action.name,
        "description": action.description,
        "arguments": action.parameters,
        "use_with": "sayso_propose" if action.kind == "write" else "sayso_read",
    }
