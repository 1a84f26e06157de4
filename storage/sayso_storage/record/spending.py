"""What each budget's present window has used. A meter's row lock makes its count exact."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from sayso_core.oversight.control import Meter
from sayso_storage.database import Database

_COLUMNS = "ends_at, runs, tokens, cost, changed, calls, called_at, peak_tokens, peak_cost"


@dataclass
class Spent:
    ends_at: float
    runs: int = 0
    tokens: int = 0
    cost: float = 0
    rows: int = 0
    calls: int = 0  # This many model calls are in flight.
    called_at: float = 0
    peak_tokens: int | None = None  # The largest call so far used this many tokens.
    peak_cost: float | None = None
    now: float = 0

    def in_window(self, length: float) -> "Spent":
        if self.now < self.ends_at:
            return self
        self.ends_at = (self.now // length + 1) * length
        self.runs = self.tokens = self.rows = 0
        self.cost = 0
        return self


class Spending:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lock(self, connection: Connection, meter: Meter) -> Spent:
        (row,) = self._database.run(
            connection,
            f"""INSERT INTO sayso.spending (tenant, agent, length, ends_at)
                VALUES (:tenant, :agent, :window, 0)
                ON CONFLICT (tenant, agent, length) DO UPDATE SET length = excluded.length
                RETURNING {_COLUMNS}, $now""",
            tenant=meter.tenant,
            agent=meter.agent,
            window=meter.window,
        )
        return Spent(*row).in_window(meter.window)

    def save(self, connection: Connection, meter: Meter, spent: Spent) -> None:
        self._database.run(
            connection,
            f"""UPDATE sayso.spending SET ({_COLUMNS}) = (:ends_at, :runs, :tokens, :cost, :rows,
                    :calls, :called_at, :peak_tokens, :peak_cost)
                WHERE tenant = :tenant AND agent = :agent AND length = :window""",
            tenant=meter.tenant,
            agent=meter.agent,
            window=meter.window,
            **asdict(spent),
        )

    def rows_written(self, connection: Connection) -> int:
        """Read the database's count of written rows. Compare it only within one transaction."""
        return int(self._database.run(connection, self._database.driver.rows_written)[0][0])

    def of_tenant(self, tenant: str) -> dict[tuple[str, float], Spent]:
        """Return the tenant's spending by agent and window length."""
        found = self._database.read(
            f"SELECT agent, length, {_COLUMNS}, $now FROM sayso.spending WHERE tenant = :tenant",
            tenant=tenant,
        )
        return {(agent, length): Spent(*rest).in_window(length) for agent, length, *rest in found}
