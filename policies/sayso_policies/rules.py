"""Policies written as data: `[[rules]]` in sayso.toml."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from sayso_core.actions.catalog import matches
from sayso_core.review.changes import Change
from sayso_core.review.rulings import Ruling, Step, Verdict, allow, confirm, deny
from sayso_core.values import Input, Seconds


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Patterns = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
Size = Annotated[Decimal, Field(ge=0)]


class Rule(Input):
    """A rule applies to an action that matches it and meets all of its conditions."""

    match: Patterns
    ruling: Annotated[Verdict, BeforeValidator(_lowered)]
    reason: str = ""
    quorum: PositiveInt = 1
    by: Annotated[str | tuple[str, ...], BeforeValidator(_lowered)] = "anyone"
    expires: Seconds = 600

    rows_over: NonNegativeInt | None = None
    rows_at_most: NonNegativeInt | None = None
    columns: Patterns | None = None  # At least one of these columns is written.
    only_columns: Patterns | None = None  # No other column is written.
    change_over: Size | None = None  # A number in `columns` moves by more than this.
    change_over_percent: Size | None = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.ruling != "confirm" and (
            odd := {"quorum", "by", "expires"} & self.model_fields_set
        ):
            raise ValueError(f'{min(odd)} only goes with ruling = "confirm"')
        if not self.columns and (self.change_over, self.change_over_percent) != (None, None):
            raise ValueError("change_over needs `columns`, to say which numbers it is about")
        self._verdict()
        return self

    def _verdict(self) -> Ruling:
        if self.ruling == "confirm":
            return confirm(quorum=self.quorum, by=self.by, expires=self.expires, reason=self.reason)
        if self.ruling == "deny":
            return deny(self.reason or f"a rule forbids {', '.join(self.match)}")
        return allow()

    def __call__(self, step: Step) -> Ruling | None:
        return (
            self._verdict() if self.names(step.name, step.aliases) and self._holds(step) else None
        )

    def names(self, name: str, aliases: Sequence[str]) -> bool:
        """A rule that restricts matches an action's aliases too. One that allows does not."""
        others = () if self.ruling == "allow" else aliases
        return any(matches(each, self.match) for each in (name, *others))

    def _holds(self, step: Step) -> bool:
        if self.rows_over is not None and step.row_count <= self.rows_over:
            return False
        if self.rows_at_most is not None and step.row_count > self.rows_at_most:
            return False
        if self.only_columns and (
            step.tallies
            or not all(matches(c, self.only_columns) for row in step.changes for c in _written(row))
        ):
            return False
        return not self.columns or any(
            matches(column, self.columns) and self._moves_enough(change, column)
            for change in step.changes
            for column in _written(change)
        )

    def _moves_enough(self, change: Change, column: str) -> bool:
        if (self.change_over, self.change_over_percent) == (None, None):
            return True
        if change.before is None or change.after is None:
            return False
        try:
            before = Decimal(str(change.before[column] or 0))
            moved = abs(Decimal(str(change.after[column] or 0)) - before)
            return moved > (self.change_over or 0) and (
                moved * 100 > abs(before) * (self.change_over_percent or 0)
            )
        except (InvalidOperation, KeyError):
            # A hidden or generated number may have moved any distance.
            return self.ruling != "allow"


def _written(change: Change) -> list[str]:
    return [*(change.after or change.before or ()), *change.hidden]
