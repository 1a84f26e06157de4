"""A browser's tabs share one cookie, so each request says which account its tab shows."""

import hashlib
import re

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Scope

from sayso_core.access.identity import Principal

HEADER = "x-sayso-account"
_IN_QUERY = re.compile(rb"(?:^|&)account=([0-9a-f]{16})(?=&|$)")


def account_of(principal: Principal) -> str:
    """Name a person and their tenant in a form that fits in a header."""
    return hashlib.sha256(f"{principal.tenant}\n{principal.name}".encode()).hexdigest()[:16]


def with_account_in_header(scope: Scope) -> Scope:
    """Streams and download links cannot set a header, so they send `?account=` in its place."""
    if not (found := _IN_QUERY.search(scope["query_string"])):
        return scope
    headers = [*scope["headers"], (HEADER.encode(), found[1])]
    return {**scope, "query_string": _IN_QUERY.sub(b"", found.string), "headers": headers}


def check_account(request: Request, principal: Principal) -> None:
    shown = request.headers.get(HEADER)
    if shown and shown != account_of(principal):
        message = "This browser is now signed in as someone else, so nothing was done. Reload."
        raise HTTPException(412, message)
