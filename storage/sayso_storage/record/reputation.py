"""Daily counts of how each agent's actions were received."""

from collections import defaultdict
from collections.abc import Iterable

from sayso_storage.database import Database, as_json

# Each day is its age, and its counts of good and bad outcomes.
Days = list[tuple[float, float, float]]


class Reputations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, tenant: str, agent: str, actions: Iterable[str], good: int, bad: int) -> None:
        self._database.write(
            """INSERT INTO sayso.reputation (tenant, agent, action, day, good, bad)
               SELECT :tenant, :agent, action, CAST($now / 86400 AS integer), :good, :bad
               FROM $rows(:actions, action text) WHERE true
               ON CONFLICT (tenant, agent, action, day) DO UPDATE SET
                   good = sayso.reputation.good + excluded.good,
                   bad = sayso.reputation.bad + excluded.bad""",
            tenant=tenant,
            agent=agent,
            actions=as_json([{"action": action} for action in sorted(set(actions))]),
            good=good,
            bad=bad,
        )

    def days(self, tenant: str, agent: str | None = None) -> dict[tuple[str, str], Days]:
        """Return the daily counts by agent and action."""
        found = self._database.read(
            """SELECT agent, action, CAST($now / 86400 AS integer) - day, good, bad
               FROM sayso.reputation WHERE tenant = :tenant AND :agent IN ('', agent)""",
            tenant=tenant,
            agent=agent or "",
        )
        days: defaultdict[tuple[str, str], Days] = defaultdict(list)
        for name, action, age, good, bad in found:
            days[name, action].append((age, good, bad))
        return dict(days)
