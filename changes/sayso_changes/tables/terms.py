"""A validated find: the values that it shows, groups by and sorts by."""

from dataclasses import dataclass, field, replace

from sayso_changes.schema.structure import Field
from sayso_changes.tables.relations import Route
from sayso_core.actions.tables import Period
from sayso_core.values import JsonObject


@dataclass(frozen=True)
class Term:
    """A value in a find's records: a column of some table, or a measure of one."""

    route: Route
    source: Field | None  # This is None for a count of rows.
    name: str = field(compare=False)
    period: Period | None = None
    op: str | None = None

    @property
    def result(self) -> Field:
        """The type of its values."""
        source = self.source
        if source is None or self.op in ("count", "count_distinct"):
            return Field(self.name, "integer", size=64, derived=True)
        if self.period:
            return Field(self.name, "text", "TEXT")
        if self.op is None:
            return source
        if source.money or (self.op == "avg" and source.kind == "integer"):
            source = Field(self.name, "decimal")
        size = None if self.op in ("sum", "avg") else source.size
        return replace(source, name=self.name, size=size, nullable=True, derived=True)

    @property
    def multiplies_rows(self) -> bool:
        return any(step.to_many for step in self.route)


@dataclass
class Query:
    shown: list[Term]  # Each record holds these, in this order.
    groups: list[Term]
    measures: list[Term]
    per_row: bool  # Each row is a group of its own, with measures of its related rows.
    chosen: bool  # The caller named the columns.
    having: list[JsonObject] = field(default_factory=list)
    # Each term comes with whether it descends.
    order: list[tuple[Term, bool]] = field(default_factory=list)

    @property
    def grouped(self) -> bool:
        return bool(self.groups or self.measures)
