"""Validating what a find asks for: its columns, groups, measures and order."""

from dataclasses import replace
from typing import Any, get_args

from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field
from sayso_changes.tables.conditions import GROUPS, Conditions, OnRead, group_in
from sayso_changes.tables.mistakes import (
    list_of,
    object_with,
    refuse_comparing,
    refuse_secret,
    wrong,
)
from sayso_changes.tables.relations import Route, locate, names_of, route_for
from sayso_changes.tables.terms import Query, Term
from sayso_core.actions.tables import Period
from sayso_core.values import JsonObject, did_you_mean

MEASURES = ("count", "count_distinct", "sum", "avg", "min", "max")
_MAX_COLUMNS, _MAX_GROUPINGS, _MAX_MEASURES, _MAX_ORDERINGS = 200, 10, 20, 25
_MAX_TABLES = 10  # One find may join this many.
_LONGEST_NAME = 100
_WITHOUT_EXTREMES = ("json", "array", "bytes", "boolean", "uuid", "other")
_ORDER_KEYS = ("column", "measure", "via", "direction", "descending", "desc")


class QueryReader:
    def __init__(
        self, schema: Schema, shape: Shape, conditions: Conditions, on_read: OnRead
    ) -> None:
        self._schema, self._shape = schema, shape
        self._conditions, self._on_read = conditions, on_read

    def read(self, given: JsonObject) -> tuple[Query, JsonObject]:
        """Return the query, and its arguments in their one spelling."""
        measures = [self._measure(*item) for item in _items(given, "measures", _MAX_MEASURES)]
        groups = [self._column(*item) for item in _items(given, "group_by", _MAX_GROUPINGS)]
        named = [term.name for term in (*measures, *groups)]
        columns = [
            self._column(place, item)
            for place, item in _items(given, "columns", _MAX_COLUMNS)
            if item not in named
        ]
        query = self._query(columns, groups, measures)
        if given.get("having") and not query.grouped:
            raise wrong("having", "needs measures or group_by; to choose rows, use where")
        query.having = self._having(query, "having", given.get("having") or [], 0)
        query.order = [self._ordering(query, term) for term in self._order_terms(given)]

        terms = [*query.shown, *(term for term, _ in query.order)]
        if len({t.route[: n + 1] for t in terms for n in range(len(t.route))}) > _MAX_TABLES:
            raise wrong("via", f"a find joins at most {_MAX_TABLES} tables")
        lists = {"columns": columns, "group_by": groups, "measures": measures}
        written: JsonObject = {
            key: [*map(self._written, each)] for key, each in lists.items() if each
        }
        written |= {"having": query.having} if query.having else {}
        order = [f"-{term.name}" if descends else term.name for term, descends in query.order]
        return query, written | {"order_by": order}

    def _query(self, columns: list[Term], groups: list[Term], measures: list[Term]) -> Query:
        shape = self._shape
        loose = [term for term in columns if term not in groups]
        per_row = bool(loose and (groups or measures))
        own = {
            term.source.name for term in groups if term.source and not (term.route or term.period)
        }
        by_key = bool(shape.key) and own | {shape.tenant} >= {*shape.key}
        if per_row and not (by_key if groups else any(term.route for term in measures)):
            raise wrong("columns", f"{loose[0].name} differs within a group; put it in group_by")
        shown = [*groups, *loose, *measures]
        names = [term.name for term in shown]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise wrong("as", f"two values would both be named {twice!r}; give one another name")
        shown = shown or [Term((), each, name) for name, each in shape.visible.items()]
        return Query(
            shown, [*groups, *loose] if per_row else groups, measures, per_row, bool(columns)
        )

    def _column(self, place: str, given: Any) -> Term:
        given = given if isinstance(given, dict) else {"column": given}
        given = object_with(place, given, ("column", "via", "period", "as"))
        route, source = self._locate(place, given)
        if (period := given.get("period")) and period not in get_args(Period):
            raise wrong(f"{place}.period", f"must be one of {', '.join(get_args(Period))}")
        if period and (source.kind not in ("date", "datetime") or source.epoch == "unknown"):
            raise wrong(f"{place}.period", f"{source.name} does not hold dates")
        if "as" in given:
            refuse_secret(place, source)
        name = ".".join([*self._via(route), source.name])
        self._on_read(route, {"columns": [source.name]})
        return Term(route, source, _name(place, given, name), period or None)

    def _measure(self, place: str, given: Any) -> Term:
        given = object_with(place, given, ("op", "column", "via", "as"))
        if (op := str(given.get("op")).lower()) not in MEASURES:
            raise wrong(f"{place}.op", f"must be one of {', '.join(MEASURES)}")
        if op == "count" and given.get("column", "*") in ("*", ""):
            route = route_for(self._schema, self._shape, f"{place}.via", given.get("via"))
            self._on_read(route, {"measures": [{"op": op}]})
            return Term(
                route, None, _name(place, given, "_".join([op, *self._via(route)[-1:]])), op=op
            )
        route, source = self._locate(place, given)
        if op in ("sum", "avg") and not (
            source.numeric or source.untyped or source.kind == "interval"
        ):
            raise wrong(place, f"{op} needs numbers, which {source.name} does not hold")
        if op in ("min", "max") and source.kind in _WITHOUT_EXTREMES and not source.money:
            raise wrong(place, f"{source.name} has no {op}")
        if not op.startswith("count"):
            refuse_secret(place, source)
            if source.app_reader:
                raise wrong(place, f"{source.name} is stored in a form that only the app knows")
        if source.untyped and op in ("sum", "avg"):
            source = replace(source, kind="number")
        self._on_read(route, {"measures": [{"op": op, "column": source.name}]})
        return Term(route, source, _name(place, given, f"{op}_{source.name}"), op=op)

    def _having(self, query: Query, place: str, given: Any, depth: int) -> list[JsonObject]:
        tests: list[JsonObject] = []
        for index, item in enumerate(self._conditions.listed(place, given, depth)):
            here = f"{place}.{index}"
            item = object_with(here, item, ("column", "measure", "via", "op", "value", *GROUPS))
            if group := group_in(here, item):
                tests.append(
                    {group: self._having(query, f"{here}.{group}", item[group], depth + 1)}
                )
                continue
            term = self._shown_term(query, here, item)
            test = self._conditions.comparison(self._shape, here, term.result, item)
            tests.append(test | {"column": term.name})
        return tests

    def _order_terms(self, given: JsonObject) -> list[Any]:
        terms = given.get("order_by")
        if isinstance(terms, str) and terms not in self._shape.visible:
            terms = terms.split(",")
        return [term for term in list_of("order_by", terms, _MAX_ORDERINGS) if term != ""]

    def _ordering(self, query: Query, given: Any) -> tuple[Term, bool]:
        """Reads "total", "-total", "total desc" and {"column": "total", "direction": "desc"}."""
        given = given if isinstance(given, dict) else {"column": given}
        given = object_with("order_by", given, _ORDER_KEYS)
        name, direction = given.get("measure", given.get("column")), str(given.get("direction"))
        known = [*self._shape.visible, *(term.name for term in query.shown)]
        if isinstance(name, str) and not spelled(name := name.strip(), known):
            start, _, word = name.rpartition(" ")
            if word.lower() in ("asc", "ascending", "desc", "descending"):
                name, direction = start.strip(), word
            elif name.startswith("-"):
                name, direction = name[1:], "desc"
        flagged = given.get("descending") or given.get("desc")
        subject = {"column": name, "via": given.get("via")}
        if query.grouped and not query.per_row:
            term = self._shown_term(query, "order_by", subject)
        else:
            term = _named(query, subject) or self._column("order_by", subject)
        if term.multiplies_rows and term not in query.shown:
            raise wrong("order_by", f"a row has many values of {term.name}; order by a measure")
        if term.result.kind == "json":
            raise wrong("order_by", f"{term.name} holds JSON, which has no order")
        if not term.op:
            refuse_comparing("order_by", term.result)
        return term, bool(flagged) or direction.lower().startswith("desc")

    def _shown_term(self, query: Query, place: str, given: JsonObject) -> Term:
        """Return the measure or grouping that a name means."""
        if term := _named(query, given):
            return term
        name, names = str(given.get("measure", given.get("column"))), [t.name for t in query.shown]
        if given.get("via") or spelled(name, self._shape.visible):
            located = self._locate(place, given)
            for term in query.groups:
                if (term.route, term.source) == located:
                    return term
        hint = did_you_mean(name, names) or f" It has {', '.join(names)}."
        raise wrong(place, f"{name[:80]!r} is not one of this find's measures or groups.{hint}")

    def _locate(self, place: str, given: JsonObject) -> tuple[Route, Field]:
        return locate(self._schema, self._shape, place, given.get("via"), given.get("column"))

    def _via(self, route: Route) -> list[str]:
        return names_of(self._schema, self._shape, route)

    def _written(self, term: Term) -> str | JsonObject:
        column = term.source and term.source.name
        if term.name == column and not (term.route or term.op or term.period):
            return term.name
        parts = {
            "op": term.op,
            "column": column,
            "via": self._via(term.route),
            "period": term.period,
        }
        return {key: part for key, part in parts.items() if part} | {"as": term.name}


def _items(given: JsonObject, argument: str, most: int) -> list[tuple[str, Any]]:
    items = list_of(argument, given.get(argument), most)
    return [(f"{argument}.{index}", item) for index, item in enumerate(items)]


def _name(place: str, given: JsonObject, default: str) -> str:
    name = given.get("as") or default
    if "as" in given and not (isinstance(name, str) and len(name) <= _LONGEST_NAME):
        raise wrong(f"{place}.as", f"must be a name of at most {_LONGEST_NAME} characters")
    return str(name)


def _named(query: Query, given: JsonObject) -> Term | None:
    name, terms = given.get("measure", given.get("column")), {t.name: t for t in query.shown}
    if given.get("via") or not isinstance(name, str):
        return None
    return terms.get(spelled(name, terms) or "")
