"""Checking the SQL that is sent past SQLAlchemy, on a connection from `engine.raw_connection()`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

# This is given the driver's connection and the SQL, and the statement runs inside its block.
Check = Callable[[Any, str], AbstractContextManager[None]]

_SENDING = ("execute", "executemany", "executescript", "copy", "copy_expert", "stream")
_SENDING_NO_SQL = {"callproc": "SELECT procedure()", "copy_from": "COPY"}


def check_statements(pooled: Any, driver: Any, check: Check) -> None:
    """`pooled` is the pool's stand-in for `driver`, which lasts for one checkout."""
    pooled.cursor = lambda *a, **k: CheckedCursor(driver.cursor(*a, **k), driver, check)
    for name in _SENDING:
        if hasattr(driver, name):
            setattr(pooled, name, _checked(driver, name, driver, check))


def _checked(target: Any, name: str, driver: Any, check: Check) -> Callable[..., Any]:
    method = getattr(target, name)

    def send(*arguments: Any, **options: Any) -> Any:
        sql = _SENDING_NO_SQL.get(name) or next(iter((*arguments, *options.values())))
        if hasattr(sql, "as_string"):  # psycopg composes SQL from objects.
            sql = sql.as_string(driver)
        with check(driver, sql.decode(errors="replace") if isinstance(sql, bytes) else str(sql)):
            return method(*arguments, **options)

    return send


class CheckedCursor:
    """It passes everything on to the driver's cursor."""

    plain: Any

    def __init__(self, plain: Any, driver: Any, check: Check) -> None:
        vars(self).update(plain=plain, _driver=driver, _check=check)

    def __getattr__(self, name: str) -> Any:
        if name in _SENDING or name in _SENDING_NO_SQL:
            return _checked(self.plain, name, self._driver, self._check)
        return getattr(self.plain, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.plain, name, value)

    def __iter__(self) -> Any:
        return iter(self.plain)

    def __next__(self) -> Any:
        return next(self.plain)

    def __enter__(self) -> "CheckedCursor":
        self.plain.__enter__()
        return self

    def __exit__(self, *error: object) -> Any:
        return self.plain.__exit__(*error)
