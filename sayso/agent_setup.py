"""Putting together what the propose stage works with."""

from dataclasses import replace

from sayso.feature import Contributions
from sayso.options import Options
from sayso_core.agents import Agents
from sayso_core.catalog import Catalog
from sayso_storage.record.store import Store
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.local import Local


def assemble_agents(
    options: Options, given: Contributions, catalog: Catalog, store: Store
) -> Agents:
    return Agents(
        provider=Failover(options.provider or Local()),
        named={
            agent.name: replace(agent, provider=agent.provider and Failover(agent.provider))
            for agent in given.agents
        },
        contexts=tuple(given.contexts),
        http=options.http,
    )
