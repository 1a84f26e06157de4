"""What Sayso's storage needs from a kind of database.

A statement is written once, in the SQL that all the databases share. It names Sayso's tables as
`sayso.x` and its parameters as `:name`. Where the databases differ, it asks the driver:

    $now                              the database's clock, in seconds since the epoch
    x $in(:ids)                       membership in a JSON array of text
    $rows(:rows, a text, b integer)   a JSON array of objects, as a table named `given`
    $lock(FOR UPDATE SKIP LOCKED)     a lock on the rows that a query reads

tests/storage/test_contract.py is the suite that every driver passes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError

from sayso_core.errors import SaysoError
from sayso_core.limits import Limits
from sayso_storage.drivers.text_search import TextSearch

# A driver may put a function in a connection's `info`, which runs SQL more cheaply than a cursor.
DIRECT_FETCH = "sayso_fetch"


class Driver(ABC):
    names: ClassVar[tuple[str, ...]]  # A URL for this database starts with one of these.
    now: ClassVar[str]
    rows_written: ClassVar[str]  # This query counts the rows that the connection has written.
    is_installed: ClassVar[str]  # This query returns a row if Sayso's tables exist.
    write_probe: ClassVar[str]  # This statement changes nothing, and fails on a standby.
    # This query names the publications that would take in a new table of Sayso's.
    covering_publications: ClassVar[str | None] = None
    has_roles: ClassVar[bool]
    text_search: ClassVar[TextSearch]
    # These statements give the audit's entry `:id` the text `:detail`, for the entry `:erasure`.
    erase_from_audit: ClassVar[tuple[str, ...]]

    engine: Engine  # It opens the transactions in which batches run.
    autocommit: Engine  # It runs the statements that commit by themselves.
    # Selecting these marks a transaction as a rehearsal. The first is its server process's id.
    rehearsal_mark = "NULL"
    reading_mark = "NULL"  # Selecting this makes the database refuse the transaction's writes.
    batch_settings: str  # Selecting these expressions applies the limits of a batch.

    def __init__(self, url: URL, host_engine: Engine | None, limits: Limits) -> None:
        self.limits = limits
        self.render = lru_cache(1024)(self._render)
        self._own_engines = self._open(url, host_engine)

    def close(self) -> None:
        for engine in self._own_engines:
            engine.dispose()

    def _render(self, statement: str) -> str:
        statement = statement.replace("$now", self.now)
        for macro, write in (("$in(", self._in), ("$rows(", self._rows), ("$lock(", self._lock)):
            statement, *uses = statement.split(macro)
            for use in uses:
                arguments, _, rest = use.partition(")")
                statement += write(*map(str.strip, arguments.split(","))) + rest
        return self._for_cursor(statement)

    @staticmethod
    @abstractmethod
    def checked_url(url: URL) -> URL:
        """Return the URL to connect with, or raise Misconfigured."""

    @staticmethod
    @abstractmethod
    def explain(error: DBAPIError) -> SaysoError | None:
        """Say what went wrong without quoting a row. Return None for another driver's error."""

    @abstractmethod
    def _open(self, url: URL, host_engine: Engine | None) -> list[Engine]:
        """Set the engines and the batch's settings, and return the engines to close later."""

    @abstractmethod
    def _in(self, parameter: str) -> str: ...

    @abstractmethod
    def _rows(self, parameter: str, *columns: str) -> str: ...

    @abstractmethod
    def _lock(self, clause: str) -> str: ...

    @abstractmethod
    def _for_cursor(self, statement: str) -> str:
        """Spell the names of tables and parameters as this database's cursor takes them."""

    @abstractmethod
    def tenant_lock(self, *, shared: bool) -> str:
        """Return an expression that locks the number `:lock` until the transaction ends."""

    @abstractmethod
    def together(self, statement: str, followers: Sequence[str]) -> Sequence[str]:
        """Return the fewest statements that do what `Database.write_together` describes."""

    @abstractmethod
    def append(
        self, cursor: Any, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        """Insert rows in the quickest way that the database has."""

    @abstractmethod
    def turn_to_write(self) -> AbstractContextManager[object]:
        """Wait until this thread may begin a transaction that writes."""

    @abstractmethod
    def read_only(self, connection: Connection) -> AbstractContextManager[object]:
        """Enclose a transaction that only reads. Its first statement selects `reading_mark`."""

    @abstractmethod
    def refusing_writes(self, connection: Connection) -> AbstractContextManager[object]:
        """Refuse writes for a part of a transaction, and keep the settings that it makes."""

    @abstractmethod
    def roll_back(self, connection: Connection) -> None: ...
