"""Working out which table and row a caller means."""

from sayso_core.actions.tables import TableInfo
from sayso_core.errors import Code, SaysoError
from sayso_core.review.row_keys import parse_key
from sayso_core.values import did_you_mean
from sayso_runs.runtime import Runtime
from sayso_storage.record.changes import Rows


def exposed_tables(runtime: Runtime) -> dict[str, TableInfo]:
    return {action.table.name: action.table for action in runtime.catalog.actions if action.table}


def rows_named(runtime: Runtime, tenant: str, table: str, key: str | None) -> Rows:
    """A table that is no longer exposed is still known, if the record holds a change to it."""
    exposed = exposed_tables(runtime)
    spellings = [name for name in exposed if name.casefold() == table.casefold()]
    name = spellings[0] if len(spellings) == 1 else table
    columns = (
        exposed[name].key if name in exposed else runtime.store.changes.key_columns(tenant, name)
    )
    if columns is None:
        hint = did_you_mean(table, exposed)
        raise SaysoError(Code.NOT_FOUND, f"Sayso knows no table {table!r}.{hint}")
    if key is None:
        return Rows(tenant, name)
    if not columns:
        raise SaysoError(Code.INVALID_REQUEST, f"{name} has no primary key to name a row by.")
    if name not in exposed or not (tenant_key := exposed[name].tenant_key):
        return Rows(tenant, name, parse_key(name, columns, key))
    # A change's key holds the tenant's column, which a person need not type.
    try:
        return Rows(tenant, name, parse_key(name, (tenant_key, *columns), key))
    except SaysoError:
        return Rows(tenant, name, {tenant_key: tenant, **parse_key(name, columns, key)})
