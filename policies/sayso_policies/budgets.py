"""Which budgets a run draws on."""

from collections.abc import Sequence
from typing import Self

from pydantic import NonNegativeFloat, NonNegativeInt, model_validator

from sayso_core.actions.catalog import matches
from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.control import Meter
from sayso_core.values import Input, Seconds


class Budget(Input):
    """Each matching tenant has its own allowance. With `agent`, each matching agent has one."""

    tenant: str = "*"
    agent: str | None = None
    window: Seconds = 86400
    runs: NonNegativeInt | None = None
    tokens: NonNegativeInt | None = None
    cost: NonNegativeFloat | None = None
    rows: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if (self.runs, self.tokens, self.cost, self.rows) == (None,) * 4:
            raise ValueError("a budget needs at least one of runs, tokens, cost and rows")
        return self


def meters(budgets: Sequence[Budget], tenant: str, agents: Sequence[str]) -> list[Meter]:
    """Return the meters in a fixed order, since each is locked. The tightest limit holds."""
    limits: dict[tuple[str, float], dict[str, float]] = {}
    for budget in budgets:
        if not matches(tenant, [budget.tenant]):
            continue
        for agent in [""] if budget.agent is None else agents:
            if budget.agent is None or matches(agent, [budget.agent]):
                tightest = limits.setdefault((agent, budget.window), {})
                for name in ("runs", "tokens", "cost", "rows"):
                    if (limit := getattr(budget, name)) is not None:
                        tightest[name] = min(limit, tightest.get(name, limit))
    return [Meter(tenant, agent, window, limits[agent, window]) for agent, window in sorted(limits)]


def over_budget(meter: Meter, what: str) -> SaysoError:
    whose = f"agent {meter.agent}" if meter.agent else f"tenant {meter.tenant}"
    return SaysoError(
        Code.OVER_BUDGET,
        f"The budget of {whose} for {what} ({meter.limits[what]:g} every {meter.window:g} s) "
        "does not cover this run. Wait for the next window, or raise the budget.",
    )
