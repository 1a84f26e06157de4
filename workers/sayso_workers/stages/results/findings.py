"""From what a batch's finds and look-ups returned to the records of one result."""

from collections.abc import Sequence
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.found import Found, Omitted, RecordSource
from sayso_workers.stages.batch import Batch


def as_records(results: Sequence[Any]) -> list[Any] | None:
    if not results:
        return None
    return [record for result in results for record in _page(result).records if record is not None]


def omitted(batch: Batch, reads: Sequence[BoundCall], results: Sequence[Any]) -> Omitted:
    pages = [_page(result) for result in results]
    shortened = tuple(dict.fromkeys(name for page in pages for name in page.shortened))
    rest = tuple(
        _next_page(batch, call, page) for call, page in zip(reads, pages, strict=True) if page.more
    )
    totals = [page.total if page.more else page.offset + len(page.records) for page in pages]
    total = sum(filter(None, totals)) if rest and None not in totals else None
    sources = set(map(_source, reads))
    return Omitted(
        source=sources.pop() if len(sources) == 1 else None,
        more=bool(rest),
        total=total,
        rest=rest,
        shortened=shortened,
    )


def _source(call: BoundCall) -> RecordSource | None:
    table, given = call.action.table, call.arguments.plain
    if not (table and table.key) or given.get("group_by") or given.get("measures"):
        return None
    return RecordSource(table=table.name, key=table.key)


def _page(result: Any) -> Found:
    if isinstance(result, Found):
        return result
    return Found(records=result if isinstance(result, list) else [result])


def _next_page(batch: Batch, call: BoundCall, page: Found) -> Call:
    arguments = batch.redactor.value(call.call.arguments)
    offset = page.offset + len(page.records)
    return Call(name=call.action.name, arguments=arguments | {"offset": offset})
