"""`sayso init`: a first sayso.toml, from the database's schema."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from sayso.assembly import open_database
from sayso.cli.setup.sensitive import looks_secret
from sayso.config.options import Options
from sayso.config.settings import Settings
from sayso.feature import Contributions
from sayso_changes import Described, describe_database
from sayso_changes.schema.shapes import spelled
from sayso_core.actions.tables import Exposure, TableOptions
from sayso_core.errors import Misconfigured
from sayso_core.text.inert import visible
from sayso_core.values import did_you_mean

WRITES = 'operations = ["find", "create", "update", "delete"]'

_BOOKKEEPING = re.compile(
    r"(.*\.)?(alembic_version|ar_internal_metadata|django_(migrations|session)|flyway_schema_history"
    r"|(_prisma|knex|schema)_migrations(_lock)?|databasechangelog(lock)?|goose_db_version"
    r"|__efmigrationshistory|spatial_ref_sys)",
    re.IGNORECASE,
)

_HEAD = f"""\
# Only the tables listed here exist for the model. To allow writes to one, give it
#   {WRITES}
# Every write is shown row by row and waits for approval, unless a rule allows it.
#
# A table also takes:
#   hide = ["fax"]               # columns that can be neither read, written nor filtered on
#   ignore = ["last_seen_at"]    # columns whose changes do not make a review stale
#   aliases = ["client"]         # other words for the table
#   max_rows = 25                # the most rows that one action may change
#   tenant_column = "tenant_id"  # keeps each token to its own tenant's rows

# With no provider, Sayso parses plain requests itself. To use a model:
# [provider]
# kind = "openai"                # any OpenAI-compatible server; or "anthropic", or "http"
# base_url = "http://127.0.0.1:8080/v1"
# model = "my-model"
# api_key_env = "OPENAI_API_KEY"
"""

_TAIL = """
# Rules say who must approve what. This one asks two other people about every delete:
# [[rules]]
# match = "delete_*"
# ruling = "confirm"             # or "allow", or "deny"
# quorum = 2
# by = "others"
# expires = "4h"
"""


def write(names: Sequence[str], *, writable: bool, force: bool) -> tuple[Path, list[Described]]:
    """Return the file, and the tables that it exposes."""
    settings = Settings()
    if settings.database_url is None:
        raise Misconfigured(
            "Set SAYSO_DATABASE_URL to your database, "
            "such as postgresql://user:password@host/name or sqlite:///shop.db."
        )
    path = Path(settings.app if settings.app.lower().endswith(".toml") else "sayso.toml")
    # With an exposure, a missing SQLite file is called a wrong path, not a missing migration.
    reflecting = Contributions(exposures=[Exposure("", TableOptions())])
    with closing(open_database(Options(), reflecting, may_create=False)) as database:
        tables = _chosen([each for each in describe_database(database) if each.columns], names)
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(config_text(tables, writable=writable))
    except FileExistsError:
        raise Misconfigured(f"{path} already exists. To replace it, add --force.") from None
    except OSError as error:
        raise Misconfigured(f"Cannot write {path}: {error.strerror}.") from None
    return path, tables


def config_text(tables: Sequence[Described], *, writable: bool) -> str:
    sections = ("\n".join(_section(table, writable)) for table in tables)
    return _HEAD + "".join(f"\n{section}\n" for section in sections) + _TAIL


def secrets_of(table: Described) -> list[str]:
    return [column.name for column in table.columns if looks_secret(column.name, column.type)]


def _chosen(tables: list[Described], names: Sequence[str]) -> list[Described]:
    known = {table.name: table for table in sorted(tables, key=lambda table: table.name)}
    chosen = {}
    for name in names or [name for name in known if not _BOOKKEEPING.fullmatch(name)]:
        if (match := spelled(name, known)) is None:
            raise Misconfigured(f"The database has no table {name!r}.{did_you_mean(name, known)}")
        chosen[match] = known[match]
    if not chosen:
        raise Misconfigured("The database has no tables to expose. Check SAYSO_DATABASE_URL.")
    return [*chosen.values()]


def _section(table: Described, writable: bool) -> Iterator[str]:
    bare = re.fullmatch(r"[A-Za-z0-9_-]+", table.name)
    yield f"[tables.{table.name if bare else _toml(table.name)}]"
    columns = visible(", ".join(column.name for column in table.columns))
    yield from textwrap.wrap(columns, 100, initial_indent="# ", subsequent_indent="# ")
    if table.view or not table.key:
        why = "is a view" if table.view else "has no primary key"
        yield f'operations = ["find"]  # it {why}, so it cannot be written'
    else:
        yield WRITES if writable else 'operations = ["find"]'
    if secrets := secrets_of(table):
        yield f"hide = {_toml(secrets)}  # these look like secrets"


def _toml(value: str | list[str]) -> str:
    """TOML's strings are JSON's, except that DEL must be escaped too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
