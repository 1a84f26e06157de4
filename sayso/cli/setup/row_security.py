"""What `sayso doctor` says about row-security policies."""

from collections import defaultdict
from collections.abc import Iterator

from sayso.installation import listed
from sayso_changes.drivers.postgres.row_security import secured_tables
from sayso_changes.transactions import Transactions

_VALUE = "SELECT current_setting(:name, true)"


def problems(transactions: Transactions, *, has_hooks: bool) -> Iterator[str]:
    """Yield each reason why the policies would show a run no rows, or all of them."""
    with transactions.inspecting() as connection:
        tables = secured_tables(connection)
        names = {name for table in tables for name in table.settings}
        run = transactions.database.run
        given = {name for name in names if run(connection, _VALUE, name=name)[0][0]}
    given |= {*transactions.options.settings, "sayso.run_id"}
    waiting: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for table in tables:
        if table.enforced and (unset := table.settings - given):
            waiting[tuple(sorted(unset))].append(table.name)
    for settings, unserved in waiting.items():
        unless = " Ignore this if @app.on_transaction sets it." if has_hooks else ""
        yield (
            f"Row security on {listed(unserved)} reads {' and '.join(settings)}, which [database] "
            "does not set, so runs may see no rows. Add a line such as "
            f'settings = {{ "{settings[0]}" = "{{tenant}}" }}.{unless}'
        )
    if bypassed := [table.name for table in tables if not table.enforced]:
        unless = " Ignore this if @app.on_transaction sets the role." if has_hooks else ""
        yield (
            f"Row security on {listed(bypassed)} does not hold for Sayso's role, which owns the "
            f"table or bypasses policies. Name a role that it holds for as [database] role.{unless}"
        )
