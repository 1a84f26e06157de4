"""A worker's /healthz, /readyz and /metrics: the server's own, and none of its other routes."""

from fastapi import FastAPI

from sayso.app import App
from sayso.console import problems
from sayso.console.routes import health


def probes(app: App) -> FastAPI:
    refusals = dict.fromkeys(problems.REFUSALS, problems.refuse)
    site = FastAPI(openapi_url=None, exception_handlers=refusals)
    site.state.probes = health.Probes(app)
    site.include_router(health.router)
    return site
