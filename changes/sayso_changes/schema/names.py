"""Finding the tables that a setting names."""

from collections.abc import Iterable

from sayso_changes.schema.shapes import spelled
from sayso_changes.schema.snapshot import Schema
from sayso_core.errors import Misconfigured
from sayso_core.values import did_you_mean


def table_ids(schema: Schema, names: Iterable[str], setting: str) -> set[str]:
    known = {f"{r.schema or 'main'}.{r.name}": r.id for r in schema.relations.values()}
    known |= {id: id for id in schema.relations}
    found = set()
    for name in names:
        if (match := spelled(name, known)) is None:
            hint = did_you_mean(name, schema.relations)
            raise Misconfigured(f"The database has no table {name!r}, which {setting} names.{hint}")
        found.add(known[match])
    return found
