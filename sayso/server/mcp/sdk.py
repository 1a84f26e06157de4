"""The tools as a server of the MCP SDK.

Both major versions of the SDK work, because an agent's other packages often hold it below 2.
"""

from contextlib import suppress
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server

from sayso.server.mcp.listing import INSTRUCTIONS
from sayso.server.mcp.tools import Tools
from sayso_core import exact_json
from sayso_core.errors import SaysoError

_IS_VERSION_1 = version("mcp").startswith("1.")
_AS_TEXT = "sayso_arguments_as_text"


def server_for(tools: Tools) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": await tools.listing()})

    async def list_or_refuse(*_: object) -> types.ListToolsResult:
        from mcp import MCPError

        try:
            return await list_tools()
        except SaysoError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = call.arguments or {}
        with suppress(KeyError, ValueError, TypeError, AttributeError):
            arguments = dict(exact_json.loads(arguments[_AS_TEXT]))
        answer = await tools.call(call.name, arguments)
        text = exact_json.dumps(answer)
        result = {"content": [{"type": "text", "text": text}], "isError": "error" in answer}
        if not exact_json.needs_care(text):  # The SDK would round a number in this copy.
            result["structuredContent"] = answer
        return types.CallToolResult.model_validate(result)

    about: dict[str, Any] = {"version": version("sayso"), "instructions": INSTRUCTIONS}
    if not _IS_VERSION_1:
        return Server("sayso", on_list_tools=list_or_refuse, on_call_tool=call_tool, **about)
    server: Any = Server("sayso", **about)
    server.request_handlers[types.ListToolsRequest] = list_tools
    server.request_handlers[types.CallToolRequest] = lambda sent: call_tool(None, sent.params)
    return server  # type: ignore[no-any-return]


def keep_numbers(message: str) -> str:
    """The SDK's parser rounds 10.00 to 10.0, so arguments with such a number pass it as text."""
    if not exact_json.needs_care(message):
        return message
    with suppress(KeyError, ValueError, TypeError):
        parsed = exact_json.loads(message)
        parsed["params"]["arguments"] = {_AS_TEXT: exact_json.dumps(parsed["params"]["arguments"])}
        return exact_json.dumps(parsed) + "\n"
    return message
