"""`sayso init`: a first sayso.toml, from the database's schema."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from sayso.assembly import open_database
from sayso.config.options import Options
from sayso.config.settings import Settings
from sayso.feature import Contributions
from sayso_changes.exposure.survey import Surveyed, survey
from sayso_core.actions.tables import Exposure, TableOptions
from sayso_core.errors import Misconfigured
from sayso_core.text.inert import visible

WRITES = 'operations = ["find", "create", "update", "delete"]'

_WIDTH = 100

_HEAD = f"""\
# Only the tables and columns listed here exist for the model. A column that is added to the
# database later stays out until you list it. To allow writes to a table, give it
#   {WRITES}
# Every write is shown row by row and waits for approval, unless a rule allows it.
#
# A table also takes:
#   ignore = ["last_seen_at"]    # columns whose changes do not make a review stale
#   aliases = ["client"]         # other words for the table
#   max_rows = 25                # the most rows that one action may change
#   tenant_column = "tenant_id"  # keeps each token to its own tenant's rows
#   shared = true                # or else: every tenant may reach every row

# With no provider, Sayso parses plain requests itself. To use a model:
# [provider]
# kind = "openai"                # any OpenAI-compatible server; or "anthropic", or "http"
# base_url = "http://127.0.0.1:8080/v1"
# model = "my-model"
# api_key_env = "OPENAI_API_KEY"

[default_confirm]
expires = "1d"                   # how long a review waits for its answer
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


@dataclass
class FirstConfig:
    """The tables that a first file exposes, and the reason for each that it leaves out."""

    tables: list[Surveyed] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


def write(names: Sequence[str], *, writable: bool, force: bool) -> tuple[Path, FirstConfig]:
    settings = Settings()
    if settings.database_url is None:
        raise Misconfigured(
            "Set SAYSO_DATABASE_URL to your database, "
            "such as postgresql://user:password@host/name or sqlite:///shop.db."
        )
    path = Path(settings.app if settings.app.lower().endswith(".toml") else "sayso.toml")
    # With an exposure, a missing SQLite file is called a wrong path, not a missing migration.
    reflecting = Contributions(exposures=[Exposure("", TableOptions())])
    with (
        closing(open_database(Options(), reflecting, may_create=False)) as database,
        database.reading() as connection,
    ):
        draft = _draft(survey(connection, names), chosen=bool(names))
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(config_text(draft, writable=writable))
    except FileExistsError:
        raise Misconfigured(f"{path} already exists. To replace it, add --force.") from None
    except OSError as error:
        raise Misconfigured(f"Cannot write {path}: {error.strerror}.") from None
    return path, draft


def config_text(draft: FirstConfig, *, writable: bool) -> str:
    sections = [_section(table, writable) for table in draft.tables]
    if draft.left_out:
        reasons = (_comment(f"  {name}: {reason}") for name, reason in draft.left_out.items())
        sections.append(iter(["# These tables are left out:", *reasons]))
    return _HEAD + "".join("\n" + "\n".join(lines) + "\n" for lines in sections) + _TAIL


def _draft(tables: list[Surveyed], *, chosen: bool) -> FirstConfig:
    """A table that was asked for by name is kept, though its secret columns are not."""
    draft = FirstConfig()
    for table in tables:
        reason = None if chosen else table.assessment.unfit
        if table.problem:
            reason = f"it cannot be read: {table.problem}"
        elif not _listed(table):
            reason = reason or "each of its columns should stay hidden"
        if reason:
            draft.left_out[table.shape.id] = reason
        else:
            draft.tables.append(table)
    if not draft.tables:
        why = "".join(f" {name} is left out: {each}." for name, each in draft.left_out.items())
        raise Misconfigured(f"The database has no tables to expose.{why} Check SAYSO_DATABASE_URL.")
    return draft


def _listed(table: Surveyed) -> list[str]:
    return [name for name in table.shape.visible if name not in table.assessment.concerns]


def _section(table: Surveyed, writable: bool) -> Iterator[str]:
    name = table.shape.id
    yield f"[tables.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _quoted(name)}]"
    yield _operations(table, writable)
    yield from _array("columns", _listed(table))
    for column, concern in table.assessment.concerns.items():
        yield _comment(f"{column} is left out: {concern.reason}.")
    if table.tenant_column:
        yield _comment(f"tenant_column = {_quoted(table.tenant_column)}")


def _operations(table: Surveyed, writable: bool) -> str:
    shape = table.shape
    if shape.relation.view or not shape.key:
        why = "is a view" if shape.relation.view else "has no primary key"
        return f'operations = ["find"]  # it {why}, so it cannot be written'
    if not writable:
        return 'operations = ["find"]'
    for name in table.assessment.concerns:
        column = shape.fields[name]
        is_filled = column.default or column.computed or shape.relation.fills_columns
        if not (column.nullable or is_filled):
            why = _comment(f"a create would need {name}")
            return f'operations = ["find", "update", "delete"]  {why}'
    return WRITES


def _array(key: str, names: list[str]) -> list[str]:
    items = [_quoted(name) for name in names]
    if len(line := f"{key} = [{', '.join(items)}]") <= _WIDTH:
        return [line]
    lines = [" "]
    for item in items:
        if len(lines[-1]) + len(item) + 2 > _WIDTH and lines[-1].strip():
            lines.append(" ")
        lines[-1] += f" {item},"
    return [f"{key} = [", *lines, "]"]


def _comment(text: str) -> str:
    """A name may hold a line break, which would end the comment."""
    return f"# {visible(text)}"


def _quoted(name: str) -> str:
    """TOML's strings are JSON's, except that DEL must be escaped too."""
    return json.dumps(name, ensure_ascii=False).replace("\x7f", "\\u007f")
