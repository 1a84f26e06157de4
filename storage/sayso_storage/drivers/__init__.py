"""One driver for each kind of database that can hold Sayso's tables."""

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from sayso_core.errors import Code, Misconfigured, SaysoError, Unavailable
from sayso_storage.drivers.driver import Driver
from sayso_storage.drivers.postgres import Postgres
from sayso_storage.drivers.sqlite import Sqlite

DRIVERS: tuple[type[Driver], ...] = (Sqlite, Postgres)
_EXAMPLES = "postgresql://user:password@host/name or sqlite:///file.db"


def driver_for(url: URL) -> type[Driver]:
    for driver in DRIVERS:
        if url.get_backend_name() in driver.names:
            return driver
    raise Misconfigured(f"Sayso does not run on {url.get_backend_name()}. Use {_EXAMPLES}.")


def parse_url(text: str | URL) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise Misconfigured(f"SAYSO_DATABASE_URL is not a URL like {_EXAMPLES}.") from None
    return driver_for(url).checked_url(url)


def translate(error: SQLAlchemyError) -> SaysoError:
    """Return an error that is safe to show. A database's own message can hold a whole row."""
    if isinstance(error, PoolTimeout):
        return Unavailable("Every database connection is in use.")
    for driver in DRIVERS:
        if isinstance(error, DBAPIError) and (explained := driver.explain(error)):
            return explained
    return SaysoError(Code.DATABASE_ERROR, f"SQLAlchemy raised {type(error).__name__}.")
