"""Putting together what the propose stage works with."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from pydantic import BaseModel

from sayso.config.options import Options
from sayso.feature import Contributions
from sayso_core.actions.catalog import Action, Catalog
from sayso_core.actions.context import Context
from sayso_core.actions.signatures import action_from
from sayso_core.errors import Misconfigured, SaysoError
from sayso_core.models.agents import Agent, Agents
from sayso_core.models.answer_schemas import AnswerSchema
from sayso_core.values import did_you_mean
from sayso_storage.database import Database
from sayso_storage.record.memory import SqlMemory
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.lexical_index import LexicalIndex
from sayso_workers.providers.local import Local
from sayso_workers.providers.local.asking.suggestions import suggestions

log = logging.getLogger("sayso")


def assemble_agents(
    options: Options, given: Contributions, catalog: Catalog, database: Database
) -> Agents:
    named: dict[str, Agent] = {}
    for agent in given.agents:
        if agent.name in named:
            raise Misconfigured(f"Two agents are named {agent.name!r}. Rename one of them.")
        named[agent.name] = replace(agent, provider=agent.provider and Failover(agent.provider))
    for agent in named.values():
        _check(agent, named, catalog)
    try:
        TopologicalSorter({name: _helpers(agent) for name, agent in named.items()}).prepare()
    except CycleError as error:
        circle = " > ".join(reversed(error.args[1]))
        raise Misconfigured(f"An agent cannot work for itself: {circle}.") from None
    tools = {name: _tool(named[name]) for agent in named.values() for name in agent.children}
    Catalog([*catalog.actions, *tools.values()])  # A catalog refuses a name that is already taken.
    return Agents(
        provider=Failover(options.provider or Local()),
        index=options.index or LexicalIndex(),
        memory=options.memory or SqlMemory(database, options.limits.keep_conversations),
        suggest=suggestions,
        named=named,
        tools=tools,
        contexts=_contexts(given),
        input_guardrails=tuple(given.input_guardrails),
        output_guardrails=tuple(given.output_guardrails),
        transcriber=options.transcriber,
        http=options.http,
    )


def _helpers(agent: Agent) -> list[str]:
    return [*agent.children, *(name for stage in agent.stages for name in stage)]


def _check(agent: Agent, named: Mapping[str, Agent], catalog: Catalog) -> None:
    whose = f"The agent {agent.name!r}"
    for name in _helpers(agent):
        if name not in named:
            raise Misconfigured(f"{whose} needs an agent {name!r}.{did_you_mean(name, named)}")
    for pattern in agent.actions or ():
        if not catalog.narrowed([pattern]).actions:
            hint = did_you_mean(pattern, (action.name for action in catalog.actions))
            log.warning("%s lists %r, which matches no action.%s", whose, pattern, hint)
    answer = agent.answer
    if isinstance(answer, type) and issubclass(answer, BaseModel):
        answer = answer.model_json_schema()
    if not isinstance(answer, dict | None):
        raise Misconfigured(f"{whose} needs a pydantic model or a JSON Schema as its `answer`.")
    try:
        AnswerSchema(answer or {})
    except SaysoError as error:
        raise Misconfigured(f"{whose}: {error.message}") from None


def _tool(agent: Agent) -> Action:
    def hand_over(ctx: Context, task: str) -> None:
        """Hand a task to this agent. It sees nothing else, so say all that it needs to know."""

    action = action_from(hand_over, kind="read", name=f"ask_{agent.name}")
    return replace(action, description=f"{agent.description}\n{action.description}".strip())


def _contexts(given: Contributions) -> Catalog | None:
    """A context function is a look-up that takes no arguments."""
    actions: dict[str, Action] = {}
    for function in given.contexts:
        name = function.__name__.strip("<>")
        name += f"_{len(actions) + 1}" * (name in actions)
        actions[name] = action_from(function, kind="read", name=name)
        if actions[name].parameters.get("required"):
            raise Misconfigured(f"The context function {name} must take only `ctx`.")
    return Catalog(actions.values()) if actions else None
