"""Exporting the audit as a file."""

from asyncio import wrap_future
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query
from starlette.responses import Response, StreamingResponse

from sayso.server.api import ApiRequest, api_router
from sayso_core.oversight.audit import AuditExport
from sayso_runs.control.audit_export import FORMATS

router = api_router(tags=["audit"])


@router.get("/v1/audit/export", response_class=StreamingResponse)
async def export_audit(request: ApiRequest, export: Annotated[AuditExport, Query()]) -> Response:
    """All that a search finds: entries as CSV or JSON lines, or a line for each changed value."""
    service, format = request.service, FORMATS[export.format]
    chunks = await wrap_future(service.export_audit(request.acting(), export))

    async def body() -> AsyncIterator[str]:
        while (
            chunk := await wrap_future(service.in_thread(lambda: next(chunks, None)))
        ) is not None:
            yield chunk
            await request.authenticate()  # A token that is revoked meanwhile ends the export.

    saved_as = {"Content-Disposition": f'attachment; filename="sayso-audit.{format.extension}"'}
    return StreamingResponse(body(), 200, saved_as, format.media_type)
