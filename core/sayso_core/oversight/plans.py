"""A plan: what a request would do, and how policy would rule on it."""

import hashlib
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from sayso_core.actions.calls import Call
from sayso_core.review.changes import Changes, ReviewedEffect, Row, Tally
from sayso_core.review.rulings import Requirement, Verdict
from sayso_core.review.summary import Summary
from sayso_core.state.runs import Result, Selection, Submission
from sayso_core.values import Input, JsonObject, Name, Value

LIFETIME = 600  # seconds

# "unknown" means that a policy asks what the action changes, and there was no rehearsal.
Forecast = Verdict | Literal["unknown"]


class PlanRequest(Input):
    intent: str | None = Field(None, pattern=r"\S")
    actions: tuple[Call, ...] | None = None
    rehearse: bool = False
    agent: Name | None = None
    conversation: Name | None = None
    selection: Selection | None = None
    context: JsonObject | str | None = None
    reason: str = Field(max_length=1000, pattern=r"\S")

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if self.intent is None and self.actions is None:
            raise ValueError("give an `intent` or a list of `actions`")
        return self

    def as_submission(self) -> Submission:
        return Submission(**{name: value for name, value in self if name != "rehearse"})


class PlannedAction(Value):
    id: str
    name: str
    arguments: JsonObject
    summary: str
    ruling: Forecast
    reason: str = ""
    previewed: bool = False


class Plan(Value):
    id: str = ""  # The id is the plan's digest.
    tenant: str
    operator: str
    intent: str | None = None
    explanation: str = ""
    expires_at: datetime
    rehearsed: bool = False
    # "answer" means that the model had no batch, only a `result`.
    verdict: Forecast | Literal["answer"]
    actions: tuple[PlannedAction, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    changes: Changes = ()
    summary: Summary | None = None  # A plan has this if there are too many changes to list.
    rows: tuple[Row, ...] = ()
    tallies: tuple[Tally, ...] = ()
    effects: tuple[ReviewedEffect, ...] = ()
    result: Result | None = None
    run_id: str  # The plan's one run will have this id.
    started: bool = False

    def named(self) -> Self:
        shown = self.model_dump_json(exclude={"id", "started"}, exclude_defaults=True)
        return self.model_copy(update={"id": hashlib.sha256(shown.encode()).hexdigest()})
