"""Keeping other sites' pages from using a signed-in browser."""

from urllib.parse import urlsplit

from starlette.requests import Request

from sayso_core.errors import Code, SaysoError

INTENT_HEADER = "X-Agent-Control-Intent"
_READS = ("GET", "HEAD")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def own_origin(request: Request, public_url: str | None) -> str:
    if public_url:
        scheme, host = urlsplit(public_url)[:2]
    else:
        scheme, host = request.scope["scheme"], request.headers.get("host", "")
    return f"{scheme}://{host.lower().removesuffix(_DEFAULT_PORTS.get(scheme, ''))}"


def base_url(request: Request, public_url: str | None) -> str:
    """Return the server's address as its callers know it, with any path prefix."""
    return (public_url or own_origin(request, None) + request.scope.get("root_path", "")).rstrip(
        "/"
    )


def check_origin(request: Request, public_url: str | None) -> None:
    origin = request.headers.get("origin")
    if origin is not None and origin.lower() != own_origin(request, public_url):
        raise SaysoError(
            Code.FORBIDDEN,
            "The request's Origin is not this server's own. Behind a proxy, set SAYSO_PUBLIC_URL.",
        )


def cookies_count(request: Request) -> bool:
    """Call this after `check_origin`. A page of another site cannot set either header."""
    headers = request.headers
    return request.method in _READS or (
        "origin" in headers and headers.get(INTENT_HEADER) == "mutate"
    )


def require_cookies_to_count(request: Request) -> None:
    if not cookies_count(request):
        raise SaysoError(
            Code.FORBIDDEN,
            f"A cookie counts only with this server's Origin and `{INTENT_HEADER}: mutate`.",
        )
