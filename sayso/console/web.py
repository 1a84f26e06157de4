"""The console's shell and its files. They hold no tenant data, so they need no sign-in."""

import secrets
from functools import cache
from pathlib import Path
from string import Template

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from sayso_core.errors import Code, SaysoError

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@cache
def _files() -> dict[str, bytes]:
    """Read once and looked up by name, so no request's path reaches the file system."""
    return {
        path.relative_to(_STATIC).as_posix(): path.read_bytes()
        for path in sorted(_STATIC.rglob("*"))
        if path.suffix in _MEDIA_TYPES
    }


@cache
def _shell() -> Template:
    """Every address is relative, so the console works under any path prefix."""
    relations = {".css": "stylesheet", ".js": "modulepreload"}
    links = "\n".join(
        f'<link rel="{relation}" href="static/{name}" nonce="$nonce">'
        for suffix, relation in relations.items()
        for name in _files()
        if name.endswith(suffix)
    )
    page = Template((_STATIC / "index.html").read_text(encoding="utf-8"))
    return Template(page.safe_substitute(links=links))


def _headers(*allowed: str) -> dict[str, str]:
    forbidden = ("default-src", "base-uri", "form-action", "frame-ancestors", "trusted-types")
    policy = [*(f"{name} 'none'" for name in forbidden), "require-trusted-types-for 'script'"]
    return {
        "Content-Security-Policy": "; ".join([*policy, *allowed]),
        "Cache-Control": "no-store",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }


@router.get("/")
async def shell() -> HTMLResponse:
    nonce = secrets.token_urlsafe(18)
    headers = _headers(
        f"script-src 'nonce-{nonce}' 'strict-dynamic'",
        f"style-src 'nonce-{nonce}'",
        "connect-src 'self'",
        "img-src 'self'",
    )
    return HTMLResponse(_shell().substitute(nonce=nonce), headers=headers)


@router.get("/static/{name:path}")
async def static_file(name: str) -> Response:
    if name not in _files():
        raise SaysoError(Code.NOT_FOUND, "The console has no such file.")
    return Response(_files()[name], media_type=_MEDIA_TYPES[Path(name).suffix], headers=_headers())
