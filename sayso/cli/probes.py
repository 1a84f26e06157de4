"""A worker's /healthz, /readyz and /metrics."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sayso.app import App
from sayso_producers import health


def probes(app: App) -> Starlette:
    registry = health.registry(app.runtime)

    async def healthz(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def readyz(_: Request) -> Response:
        problems = health.problems(app.runtime)
        return JSONResponse({"problems": problems}, 503 if problems else 200)

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return Starlette(routes=[Route(f"/{f.__name__}", f) for f in (healthz, readyz, metrics)])
