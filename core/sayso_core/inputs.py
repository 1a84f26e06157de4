"""The bodies and queries of operations. Larger ones, such as `Submission`, live with their subject.

A field named `requester` always names the person whom the caller acts for. A query is a `Value`,
because unknown parameters in a URL are ignored.
"""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.overview import Window
from sayso_core.search.filters import RowFilter, TimeFilter
from sayso_core.state.runs import State
from sayso_core.values import Input, Name, Value, problems

Model = TypeVar("Model", bound=BaseModel)

Reason = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"\S")]
Cursor = Annotated[str | None, Field(max_length=100)]
Offset = Annotated[str | None, Field(pattern=r"^[0-9]{1,7}$")]  # It is the `next` of a page.
Settlement = Literal["done", "retry", "skip"]


def checked(model: type[Model], /, **fields: Any) -> Model:
    """Build a model from a caller's arguments. None stands for a field's default."""
    try:
        return model.model_validate({name: v for name, v in fields.items() if v is not None})
    except ValidationError as error:
        raise SaysoError(Code.INVALID_REQUEST, problems(error)) from None


class Reasoned(Input):
    """Every POST carries at least a reason."""

    reason: Reason


class OnBehalf(Reasoned):
    requester: Name | None = None
    conversation: Name | None = None


class Settle(Reasoned):
    outcome: Settlement


class Steering(Input):
    text: str = Field(pattern=r"\S")  # The text is its own reason.
    requester: Name | None = None


class Forgetting(Reasoned):
    requester: Name | None = None


class Switch(Reasoned):
    agent: Name | None = None
    force: bool = False  # With it, an unknown name is halted, and a needless restore succeeds.


class Answering(Input):
    choice: int | None = Field(None, ge=1)  # The first choice is 1.
    text: str | None = Field(None, pattern=r"\S")
    requester: Name | None = None

    @model_validator(mode="after")
    def _answers_once(self) -> Self:
        if (self.choice is None) == (self.text is None):
            raise ValueError("give either `choice` or `text`")
        return self


class RunQuery(Value):
    wait: float = Field(0, ge=0, allow_inf_nan=False)
    until_ended: bool = False
    requester: Name | None = None
    conversation: Name | None = None


class RunsQuery(RowFilter, TimeFilter):
    q: str | None = Field(None, max_length=200)
    person: Name | None = None  # They asked for the run, decided on it, or are its agent.
    mine: bool = False
    in_conversation: Name | None = None
    kind: Literal["change", "lookup"] | None = None
    state: State | None = None
    decidable: bool = False
    after: Cursor = None
    limit: int = Field(50, ge=1, le=200)
    requester: Name | None = None
    conversation: Name | None = None


class ChangesQuery(RowFilter):
    of: Literal["review", "receipt"] | None = None  # The default is the receipt, if there is one.
    q: str | None = Field(None, max_length=200)  # Each word must be in the key, label or a value.
    group: str | None = Field(None, pattern=r"^g[0-9]{1,6}$")  # This is one of the summary's.
    after: str | None = Field(None, pattern=r"^[0-9]{1,9}(-[0-9]{1,9}){1,2}$")
    limit: int = Field(100, ge=1, le=1000)
    requester: Name | None = None
    conversation: Name | None = None


class EventsQuery(Value):
    after: int = Field(0, ge=0)
    requester: Name | None = None


class RequesterQuery(Value):
    requester: Name | None = None


class ActingQuery(RequesterQuery):
    conversation: Name | None = None


class AgentQuery(Value):
    agent: Name | None = None


class InventoryQuery(AgentQuery):
    after: Offset = None


class SnapshotQuery(Value):
    after: Offset = None


class FleetQuery(Value):
    window: Window = "24h"


class PageQuery(Value):
    after: Cursor = None
