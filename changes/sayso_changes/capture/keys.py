"""Which columns of a table identify rows, its own or another table's."""

from functools import lru_cache

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema


@lru_cache(maxsize=1024)
def foreign_keys(schema: Schema, id: str) -> dict[str, tuple[str, str]]:
    """Return, for each column that is in a foreign key, the table and column that it refers to."""
    return {
        name: (link.parent, referred)
        for link in schema.outgoing.get(id, ())
        for name, referred in zip(link.columns, link.referred, strict=True)
    }


@lru_cache(maxsize=1024)
def key_columns(schema: Schema, shape: Shape) -> frozenset[str]:
    referred = (name for link in schema.incoming.get(shape.id, ()) for name in link.referred)
    return frozenset({*shape.key, *foreign_keys(schema, shape.id), *referred})
