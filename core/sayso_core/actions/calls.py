"""A proposed use of an action. Whoever proposed it, it is only data."""

from pydantic import Field

from sayso_core.values import GivenJson, Input, Name


class Call(Input):
    id: Name | None = None  # Sayso numbers the calls a1, a2, ... unless the caller did.
    name: str = Field(max_length=200)
    arguments: GivenJson = Field(default_factory=dict)
    singular: bool = False  # The request meant one row, so several matches raise a question.
