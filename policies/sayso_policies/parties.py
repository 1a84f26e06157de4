"""In whose names policy rules on an action, so that no agent gets further through another."""

from collections.abc import Mapping

from sayso_core.actions.catalog import BoundCall, matches
from sayso_core.models.agents import Agent
from sayso_core.state.records import Record


def authors(run: Record, named: Mapping[str, Agent], call: BoundCall) -> list[str | None]:
    """Return the run's agent, and each child that may use the action. All need `allow`."""
    found = [run.request.agent]
    for name in run.work.proposed.children:
        patterns = named[name].actions if name in named else None
        if patterns is None or matches(call.action.name, patterns):
            found.append(name)
    return found


def sponsors(run: Record) -> list[tuple[str, str]]:
    """Return the others whose rules restrict the run, each as an agent and a requester.

    They are the grantors, and an agent whose token names another agent.

    What policy forbids them it forbids the run, but what it allows them does not pass on.
    """
    principal = run.request.principal
    own = run.requester == principal.name
    found = [(name, name if own else run.requester) for name in principal.delegated_by]
    if principal.is_agent and principal.name != run.request.agent:
        found.append((principal.name, run.requester))
    return found
