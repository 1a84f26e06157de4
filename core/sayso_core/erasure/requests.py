"""A request to erase one row's values, and its result."""

from pydantic import Field

from sayso_core.search.filters import RowKeyText
from sayso_core.values import Input, Name, Value


class ErasureRequest(Input):
    table: Name
    key: RowKeyText
    reason: str = Field(max_length=1000, pattern=r"\S")
    dry_run: bool = False  # A dry run only says what would be erased.


class Erasure(Value):
    table: str
    rows: dict[str, int]  # This counts the row and those deleted with it, by table.
    runs: int  # This counts the runs that held values, also those of which only the audit is left.
    entries: int  # This counts the audit entries that held values.
    cancelled: tuple[str, ...] = ()  # These runs were open, and could not go on without the values.
    dry_run: bool = False
