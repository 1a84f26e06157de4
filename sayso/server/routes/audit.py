"""Exporting the audit, or the changes of one run, as a file."""

from asyncio import wrap_future
from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import Query
from starlette.responses import Response, StreamingResponse

from sayso.server.api import ApiRequest, api_router
from sayso_core.inputs import ChangesQuery
from sayso_core.oversight.audit import AuditExport
from sayso_runs.control.audit_export import FORMATS

router = api_router(tags=["audit"])


@router.get("/v1/audit/export", response_class=StreamingResponse)
async def export_audit(request: ApiRequest, export: Annotated[AuditExport, Query()]) -> Response:
    """Export all that a search finds, with a line for each entry or each changed value."""
    format = FORMATS[export.format]
    chunks = await wrap_future(request.service.export_audit(request.acting(), export))
    return _download(request, chunks, f"sayso-audit.{format.extension}", format.media_type)


@router.get("/v1/runs/{run_id}/changes.csv", response_class=StreamingResponse)
async def export_changes(
    request: ApiRequest, run_id: str, query: Annotated[ChangesQuery, Query()]
) -> Response:
    """Every change that `GET /v1/runs/{run_id}/changes` would list, with a line for each value."""
    acting = request.acting(query.requester, query.conversation)
    chunks = await wrap_future(request.service.export_changes(acting, run_id, query))
    return _download(request, chunks, "sayso-changes.csv", "text/csv")


def _download(request: ApiRequest, chunks: Iterator[str], name: str, media_type: str) -> Response:
    service = request.service

    async def body() -> AsyncIterator[str]:
        while (
            chunk := await wrap_future(service.in_thread(lambda: next(chunks, None)))
        ) is not None:
            yield chunk
            await request.authenticate()  # A token that is revoked meanwhile ends the export.

    saved_as = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(body(), 200, saved_as, media_type)
