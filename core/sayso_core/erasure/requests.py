"""A request to erase one row's values, and its result."""

from pydantic import Field

from sayso_core.search.filters import RowKeyText
from sayso_core.values import Input, Name, Value


class ErasureRequest(Input):
    table: Name
    key: RowKeyText
    reason: str = Field(max_length=1000, pattern=r"\S")
    dry_run: bool = False  # only say what would be erased


class Erasure(Value):
    table: str
    rows: dict[str, int]  # the row itself and those deleted with it, counted by table
    runs: int  # that held values, including runs of which only the audit is left
    entries: int  # of the audit
    cancelled: tuple[str, ...] = ()  # open runs, which cannot go on without the values
    dry_run: bool = False
