import pytest

from sayso import Context, allow
from sayso_runs.control.health import readings
from tests.support.shop import Gate, call, record

# For what takes several processes, or a transaction open beside another.
on_a_fleet = pytest.mark.parametrize("backend", ["fleet"])


def allowing(shop, *actions, **options):
    app = shop.app(**options)
    app.policy(lambda step: allow())
    for action in actions:
        app.action(action)
    return app


class Held(Gate):
    """An action that writes a line and then waits at the gate. `calls` counts its starts."""

    def __init__(self):
        super().__init__()
        self.calls = 0

        def held(ctx: Context) -> None:
            self.calls += 1
            record(ctx, "held")
            self()

        self.action, self.batch = held, [call("held")]


def reading(app, series):
    return readings(app.runtime).get(f"sayso_{series}", 0)


def stored(shop, run, columns):
    return shop.sql(f"SELECT {columns} FROM sayso.runs WHERE id = :id", id=run.id)[0]
