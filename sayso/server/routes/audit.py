"""Exporting the audit as a file."""

from asyncio import wrap_future
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Literal

from fastapi import Query
from starlette.responses import Response, StreamingResponse

from sayso.server.api import ApiRequest, api_router
from sayso_core.oversight.audit import LARGEST_PAGE, AuditFilter, AuditPage, AuditSearch
from sayso_runs.control.audit_export import FORMATS

router = api_router(tags=["audit"])


class Export(AuditFilter):
    format: Literal["csv", "jsonl"] = "csv"


@router.get("/v1/audit/export", response_class=StreamingResponse)
async def export_audit(request: ApiRequest, export: Annotated[Export, Query()]) -> Response:
    """All that a search finds, as CSV or JSON lines."""
    service, format = request.service, FORMATS[export.format]

    async def fetch(after: str | None) -> AuditPage:
        filters = export.model_dump(exclude={"format"}, exclude_none=True)
        search = AuditSearch(**filters, after=after, limit=LARGEST_PAGE)
        return await wrap_future(service.audit(request.acting(), search))

    async def chunks(page: AuditPage) -> AsyncIterator[str]:
        yield format.head
        while True:
            yield await wrap_future(service.in_thread(partial(format.write, page.entries)))
            if page.next is None:
                return
            await request.authenticate()
            page = await fetch(page.next)

    # The first page is fetched here, so that a refusal is still an HTTP error.
    saved_as = {"Content-Disposition": f'attachment; filename="sayso-audit.{export.format}"'}
    return StreamingResponse(chunks(await fetch(None)), 200, saved_as, format.media_type)
