"""Validating the arguments of table actions."""

from collections.abc import Callable
from typing import Any, get_args

from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.structure import Field
from sayso_changes.tables.coercion import for_comparing, for_writing
from sayso_changes.tables.filters import MOST_VALUES
from sayso_changes.tables.stored import jsonable
from sayso_core.actions.catalog import Arguments
from sayso_core.actions.tables import Operation, Operator, TableInfo
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.values import JsonObject, did_you_mean

OPERATORS: tuple[str, ...] = get_args(Operator)
PARAMETERS: dict[Operation, tuple[str, ...]] = {
    "find": ("where", "order_by", "limit"),
    "create": ("values",),
    "update": ("where", "set"),
    "delete": ("where",),
}
NEW = "$new"  # in a foreign key: the row that the batch created last in the table it refers to
DEFAULT_LIMIT, LARGEST_LIMIT = 50, 1000
_MOST_CONDITIONS, _LONGEST_PATTERN = 25, 1000
_TEXT = Field("", "text", "TEXT")


class Validator:
    def __init__(self, shape: Shape, info: TableInfo, operation: Operation) -> None:
        self._shape, self._operation = shape, operation
        self._columns = {column.name: column for column in info.columns}
        self._readers: dict[str, Callable[[Any], Any]] = {
            "where": self._where,
            "order_by": self._order_by,
            "limit": self._limit,
            "values": self._values,
            "set": self._set,
        }

    def __call__(self, given: JsonObject) -> Arguments:
        expected = PARAMETERS[self._operation]
        for name in given:
            if name not in expected:
                hint = did_you_mean(name, expected) or f" It takes {', '.join(expected)}."
                raise self._wrong(name, f"there is no such argument.{hint}")
        values = {name: self._readers[name](given.get(name)) for name in expected}
        return Arguments(values, values, jsonable(values))

    def _wrong(self, place: str, problem: str) -> SaysoError:
        action = f"{self._operation}_{self._shape.name}"
        return SaysoError(Code.INVALID_ARGUMENTS, f"{action}: {place[:100]}: {problem}")

    def _field(self, place: str, name: Any) -> Field:
        if not isinstance(name, str):
            raise self._wrong(place, "must name a column")
        if (match := spelled(name, self._columns)) is None:
            hint = did_you_mean(name, self._columns)
            raise self._wrong(place, f"there is no column {name[:80]!r}.{hint}")
        return self._shape.fields[match]

    def _where(self, where: Any) -> list[JsonObject]:
        if where is None:
            return []
        if not isinstance(where, list) or len(where) > _MOST_CONDITIONS:
            problem = f"must be a list of at most {_MOST_CONDITIONS} {{column, op, value}}"
            raise self._wrong("where", problem)
        return [self._condition(f"where.{place}", each) for place, each in enumerate(where)]

    def _condition(self, place: str, given: Any) -> JsonObject:
        if not isinstance(given, dict) or not given.keys() <= {"column", "op", "value"}:
            raise self._wrong(place, "must be an object with column, op and value")
        field = self._field(f"{place}.column", given.get("column"))
        op, value = str(given.get("op", "eq")).lower(), given.get("value")
        if op not in OPERATORS:
            raise self._wrong(f"{place}.op", f"must be one of {', '.join(OPERATORS)}")
        if op in ("is_null", "not_null"):
            if value not in (None, True, ""):
                raise self._wrong(f"{place}.value", f"{op} takes no value")
            return {"column": field.name, "op": op}
        if value is None:
            problem = f"{op} needs a value; to match null, use is_null or not_null"
            raise self._wrong(f"{place}.value", problem)
        try:
            return {"column": field.name, "op": op, "value": _operand(field, op, value)}
        except ValueError as error:
            raise self._wrong(f"{place}.value", f"{field.name} {error}") from None

    def _order_by(self, given: Any) -> list[str]:
        terms = given.split(",") if isinstance(given, str) and given not in self._columns else given
        terms = terms if isinstance(terms, list) else [] if terms is None else [terms]
        if len(terms) > _MOST_CONDITIONS:
            raise self._wrong("order_by", f"takes at most {_MOST_CONDITIONS} columns")
        return [self._term(term) for term in terms if term != ""]

    def _term(self, term: Any) -> str:
        """Reads "total", "-total", "total desc" and {"column": "total", "direction": "desc"}."""
        if isinstance(term, dict) and term.keys() <= {"column", "direction", "descending", "desc"}:
            flagged = term.get("descending") or term.get("desc")
            term = f"{term.get('column')} {term.get('direction') or ('desc' if flagged else 'asc')}"
        descending = False
        if isinstance(term, str) and not spelled(term := term.strip(), self._columns):
            name, _, direction = term.rpartition(" ")
            if direction.lower() in ("asc", "ascending", "desc", "descending"):
                term, descending = name.strip(), direction.lower().startswith("desc")
            elif term.startswith("-"):
                term, descending = term[1:], True
        field = self._field("order_by", term)
        if field.kind == "json":
            raise self._wrong("order_by", f"{field.name} holds JSON, which has no order")
        return f"-{field.name}" if descending else field.name

    def _limit(self, given: Any) -> int:
        if given is None:
            return DEFAULT_LIMIT
        text = str(given).removesuffix(".0")
        if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= LARGEST_LIMIT):
            raise self._wrong("limit", f"must be a whole number from 1 to {LARGEST_LIMIT}")
        return int(text)

    def _set(self, given: Any) -> JsonObject:
        if not given:
            raise self._wrong("set", "must give at least one column and its new value")
        return self._assignments("set", given)

    def _values(self, given: Any) -> JsonObject:
        values = self._assignments("values", {} if given is None else given)
        missing = [c for c in self._columns.values() if c.required and c.name not in values]
        if missing:
            names = [f"{c.name} ({', '.join(c.choices)})" if c.choices else c.name for c in missing]
            listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            raise Ask(f"What should {listed} be for the new {self._shape.name}?")
        return values

    def _assignments(self, place: str, given: Any) -> JsonObject:
        if not isinstance(given, dict):
            raise self._wrong(place, "must map columns to values")
        values = {}
        for name, value in given.items():
            field = self._field(place, name)
            if value is None and place == "values" and not field.nullable:
                continue  # as good as left out: the default applies, or Sayso asks
            if field.name in values:
                raise self._wrong(f"{place}.{field.name}", "is given twice")
            if not self._columns[field.name].writable:
                raise self._wrong(f"{place}.{field.name}", "is generated, and cannot be written")
            try:
                refers = value == NEW and self._columns[field.name].references
                values[field.name] = NEW if refers else for_writing(field, value)
            except ValueError as error:
                raise self._wrong(f"{place}.{field.name}", str(error)) from None
        return values


def _operand(field: Field, op: str, value: Any) -> Any:
    if op == "in":
        if not isinstance(value, list) or not 0 < len(value) <= MOST_VALUES or None in value:
            raise ValueError(f"needs a list of 1 to {MOST_VALUES} values for in, none of them null")
        return [for_comparing(field, item) for item in value]
    if op == "contains" and field.item:
        return for_comparing(field.item, value)
    if op in ("contains", "starts_with"):
        text = for_comparing(_TEXT, value)
        if not 0 < len(text) <= _LONGEST_PATTERN:
            raise ValueError(f"needs 1 to {_LONGEST_PATTERN} characters for {op}")
        return text
    if field.kind == "json" and op not in ("eq", "ne"):
        raise ValueError("holds JSON, which has no order")
    return for_comparing(field, value)
