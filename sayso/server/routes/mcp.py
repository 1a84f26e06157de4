"""`/mcp`, and the metadata that tells an MCP client where to get an OAuth token (RFC 9728)."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from sayso.server import origins, problems
from sayso.server.api import ApiRequest, OpenRoute, api_router
from sayso_core.access.identity import Scope
from sayso_core.errors import Code, SaysoError
from sayso_policies import access
from sayso_producers.client import AsyncClient

_METADATA = "/.well-known/oauth-protected-resource"


class _McpRoute(OpenRoute):
    """The route signs its caller in itself, and a tool's key is among its arguments."""

    needs_key = False
    key_is_kept_with_run = True


router = api_router(_McpRoute, include_in_schema=False)


@router.api_route("/mcp", methods=["POST", "GET", "DELETE"])
async def mcp(request: ApiRequest) -> Response:
    public_url = request.runtime.public_url
    base = origins.base_url(request, public_url)
    try:
        # The caller chooses the Host header, so only a configured address can be an audience.
        await request.authenticate(resource=f"{base}/mcp" if public_url else None)
        access.require(request.acting(), Scope.SUBMIT)
    except SaysoError as error:
        return _refusal(request, error, base)
    if request.method != "POST":
        raise HTTPException(405, "Send a POST. This server keeps no sessions.", {"Allow": "POST"})
    await request.read(attachments=False)

    from sayso.server.mcp.http import McpResponse, RateLimitedChannel  # The SDK is slow to import.

    client = AsyncClient.over(RateLimitedChannel(request.service, request.principal))
    return McpResponse(client, base, await request.body())


@router.get(_METADATA)
@router.get(f"{_METADATA}/mcp")
async def protected_resource(request: ApiRequest) -> Response:
    if (issuer := request.callers.issuer) is None:
        raise SaysoError(Code.NOT_FOUND, "This server has no OIDC issuer. Use a Sayso token.")
    oidc = issuer.oidc
    metadata = {
        "resource": f"{origins.base_url(request, request.runtime.public_url)}/mcp",
        "resource_name": "Sayso",
        "authorization_servers": [oidc.issuer],
        "bearer_methods_supported": ["header"],
        # Where roles give the scopes, the issuer may not know Sayso's, and would refuse them.
        "scopes_supported": oidc.request_scopes if oidc.role_scopes else [Scope.SUBMIT],
    }
    return JSONResponse(metadata)


def _refusal(request: ApiRequest, error: SaysoError, base: str) -> Response:
    is_known = hasattr(request, "caller")
    response = problems.problem(request.explain(error) if is_known else error)
    if response.status_code == 401 and request.callers.issuer:
        response.headers["WWW-Authenticate"] = f'Bearer resource_metadata="{base}{_METADATA}/mcp"'
    return response
