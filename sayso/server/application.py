"""The HTTP server: an ASGI app to run by itself, or to mount inside another."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from starlette.middleware import Middleware

from sayso.console import web
from sayso.server import problems
from sayso.server.callers import Callers
from sayso.server.middleware import HeadersAndErrors
from sayso.server.openapi import describe_api
from sayso.server.routes import audit, health, live, mcp, operations, session, sign_on
from sayso.server.served_app import ServedApp

# Routes are tried in order, so the busiest come first.
_ROUTED = [operations, live, mcp, session, sign_on, audit, health, web]


def create_server(app: ServedApp) -> FastAPI:
    """It starts `app` if nobody has. Closing `app` is left to its owner."""
    return _serve(app, [module.router for module in _ROUTED])


def create_probes(app: ServedApp) -> FastAPI:
    """Only /healthz, /readyz and /metrics, for a worker."""
    return _serve(app, [health.router])


def _serve(app: ServedApp, routers: Sequence[APIRouter]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await asyncio.to_thread(app.start)
        yield

    server = FastAPI(
        title="Sayso",
        summary="What you approve is what commits, once.",
        version=version("sayso"),
        docs_url=None,  # FastAPI's two documentation pages load scripts from other sites.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        # Its logs would hold what callers sent, and it looks for a provider at every request.
        telemetry={"logs": False, "metrics": False, "tracing": False},
        middleware=[Middleware(HeadersAndErrors)],
        exception_handlers=dict.fromkeys(problems.REFUSALS, problems.refuse),
    )
    server.state.sayso = app
    server.state.callers = Callers(app)
    server.state.probes = health.Probes(app)
    for router in routers:
        server.router.routes += router.routes  # With include_router, each request would cost more.
    server.openapi = cache(lambda: describe_api(server))  # type: ignore[method-assign]
    return server
