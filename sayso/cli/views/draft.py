"""What `sayso init` says about the file that it wrote."""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from sayso.cli.setup.first_config import WRITES, FirstConfig
from sayso.cli.views.terminal import counted, hint, text


def describe_draft(path: Path, draft: FirstConfig, *, writable: bool) -> Iterator[Text]:
    access = "whose writes wait for approval" if writable else "read-only"
    tables = counted(len(draft.tables), "table")
    yield text((f"Wrote {path}", "bold green"), f" with {tables}, {access}.")
    yield from _reasons("Tables left out. To expose one, give it a section:", draft.left_out)
    columns = {
        f"{table.shape.id}.{name}": concern.reason
        for table in draft.tables
        for name, concern in table.assessment.concerns.items()
    }
    yield from _reasons("Columns left out. To expose one, add it to `columns`:", columns)
    yield text()
    if with_tenant := [table for table in draft.tables if table.tenant_column]:
        yield text(
            f"A column that seems to name a tenant is in {counted(len(with_tenant), 'table')}. "
            "If tokens will belong to tenants, uncomment ",
            ("tenant_column", "cyan"),
            " there.",
        )
    if unsampled := sum(not table.assessment.sampled for table in draft.tables):
        yield text(f"With no text to sample, {counted(unsampled, 'table')} went by names alone.")
    yield text("Read each list of columns: only you know all that is private.")
    if not writable:
        yield text("To allow writes to a table, give it ", (WRITES, "cyan"))
    yield text()
    yield hint("Next", "up")


def _reasons(heading: str, reasons: dict[str, str]) -> Iterator[Text]:
    if reasons:
        yield text()
        yield text((heading, "bold"))
        yield from (text(f"  {name}", (f": {reason}", "dim")) for name, reason in reasons.items())
