"""Keeping each tenant to the tables that are scoped or shared."""

from collections.abc import Iterable

from sayso_changes.schema.shapes import Shape
from sayso_core.access.identity import DEFAULT_TENANT
from sayso_core.errors import Code, SaysoError


def is_open_to_tenants(shape: Shape) -> bool:
    return shape.scoped or shape.options.shared or shape.divided


def closed_to(tenant: str, shapes: Iterable[Shape]) -> list[Shape]:
    return [] if tenant == DEFAULT_TENANT else [s for s in shapes if not is_open_to_tenants(s)]


def check_reach(shape: Shape, tenant: str) -> None:
    """Refuse a table that nobody has said how to divide among tenants."""
    if tenant == DEFAULT_TENANT or is_open_to_tenants(shape):
        return
    place = f"[tables.{shape.name}] or its expose()"
    if shape.exposure is None:
        place = f"a new [tables.{shape.name}] or expose() that has operations = []"
    raise SaysoError(
        Code.DENIED,
        f"The tenant {tenant!r} cannot reach {shape.name}, which is neither scoped nor shared. "
        f'Add tenant_column = "COLUMN" to {place}, naming the column that holds the tenant. '
        "If every tenant may reach every row, add shared = true there.",
    )
