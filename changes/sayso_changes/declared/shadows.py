"""Keeping a declared look-up away from hidden columns and from rows outside a scope.

A table with either is shadowed: a common table expression of the same name holds only what the
requester may see. The database is then asked what the query would still reach if the shadows were
empty. If that is anything hidden or scoped, the look-up is refused.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sayso_changes.declared.checks import Checker
from sayso_changes.declared.statements import Statement
from sayso_changes.drivers.analyzer import Analysis, Rejected
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Field, quote


@dataclass(frozen=True)
class Shadow:
    shape: Shape
    columns: tuple[str, ...]


@dataclass(frozen=True)
class SafeQuery:
    statement: Statement
    casts: Mapping[str, str | None]
    shadows: Sequence[Shadow]
    tables: Sequence[Shape]  # The requester's tenant must be able to reach each of these.
    outputs: Sequence[Field]

    def over(self, sources: Sequence[str]) -> Statement:
        """Return the query with its shadows filled by these, and its columns numbered."""
        numbered = ", ".join(map(output, range(len(self.outputs))))
        result = f"sayso_result ({numbered}) AS NOT MATERIALIZED ("
        opening = ", ".join([*_definitions(self.shadows, sources), result])
        return self.statement.within(f"WITH {opening}", ") SELECT * FROM sayso_result")


def output(place: int) -> str:
    return f"output_{place}"


def safe_query(checker: Checker) -> SafeQuery:
    """Check a look-up, and work out how it must be run."""
    (analysis,) = checker.check()
    return _Shadowing(checker).safe_query(analysis)


class _Shadowing:
    def __init__(self, checker: Checker) -> None:
        self._checker, self._analyzer = checker, checker.analyzer
        self._connection, self._schema = checker.analyzer.connection, checker.analyzer.schema
        (self._statement,) = checker.statements

    def safe_query(self, analysis: Analysis) -> SafeQuery:
        shapes = {id: self._schema.shape(self._connection, id) for id in analysis.reads}
        hidden = self._hidden_columns(shapes)
        shadows = [
            Shadow(shape, tuple(name for name in shape.fields if name not in hidden[id]))
            for id, shape in shapes.items()
            if shape.relation.name.casefold() in self._statement.names
            # An exposed view stands for itself, as it does in a find, whatever it is made from.
            if shape.scoped
            or analysis.reads[id] & hidden[id]
            or (shape.relation.view and shape.exposure)
        ]
        shadowed = [shadow.shape for shadow in shadows]
        for shape in shadowed:
            self._refuse_by_name(shape, analysis.reads[shape.id] & hidden[shape.id])
        relations = (shape.relation for shape in shadowed)
        statement = self._statement.unqualified([(r.schema or "main", r.name) for r in relations])
        emptied = self._emptied(statement, shadows)
        rest = self._analyze(emptied, shadows) if shadows else analysis
        tables = [shape for id, shape in shapes.items() if id in rest.reads]
        for shape in tables:
            columns = rest.reads[shape.id]
            # SQLite lists each view that a query names, even if its shadow is what is read.
            if columns or not (shape.relation.view and shape in shadowed):
                self._refuse_unshadowed(shape, columns & hidden[shape.id])
        self._refuse_opaque(rest.opaque)
        outputs = self._analyzer.outputs(emptied, rest.casts)
        return SafeQuery(statement, rest.casts, shadows, [*shadowed, *tables], outputs)

    def _hidden_columns(self, shapes: Mapping[str, Shape]) -> dict[str, set[str]]:
        """A table that is not exposed is judged as if it were, with no `columns`."""
        hidden = {id: set(shape.hidden) for id, shape in shapes.items()}
        unexposed = {id: s for id, s in shapes.items() if not (s.exposure or s.relation.own)}
        if unexposed:
            assessor = self._schema.assessor(self._connection, self._schema.exposed | unexposed)
            for id in unexposed:
                hidden[id].update(assessor.withheld(id))
        return hidden

    def _emptied(self, statement: Statement, shadows: Sequence[Shadow]) -> Statement:
        if not shadows:
            return statement
        nulls = (
            ", ".join(self._analyzer.null(shadow.shape.fields[name]) for name in shadow.columns)
            for shadow in shadows
        )
        opening = ", ".join(_definitions(shadows, [f"SELECT {each}" for each in nulls]))
        return statement.within(f"WITH {opening} SELECT * FROM (", ") AS sayso_result")

    def _analyze(self, emptied: Statement, shadows: Sequence[Shadow]) -> Analysis:
        try:
            return self._analyzer.analyze(emptied, self._checker.parameters.fields)
        except Rejected as error:
            names = " and ".join(shadow.shape.name for shadow in shadows)
            raise self._checker.mistake(
                f"it is given only the visible rows and columns of {names}, as if through a view, "
                f"and then the database says: {error}.",
                near=error.near,
            ) from None

    def _refuse_by_name(self, shape: Shape, hidden: Collection[str]) -> None:
        """Behind a shadow, a hidden column's name could come to mean another table's column."""
        names = self._statement.names
        for column in sorted(hidden):
            if column.casefold() in names or "natural" in names:
                raise self._checker.mistake(
                    f"it uses {shape.name}.{column}, which is hidden. A look-up may not return, "
                    f"filter, join or sort by it. To show it, list it in the `columns` of "
                    f"[tables.{shape.name}].",
                    near=column,
                )

    def _refuse_unshadowed(self, shape: Shape, hidden: Collection[str]) -> None:
        remedy = "Query the table itself, or expose the view with its own `columns` and scope."
        if shape.relation.own:
            what = f"it reads {shape.name}, which is one of Sayso's own tables."
        elif hidden:
            what = f"it reads the hidden column {shape.name}.{min(hidden)} through a view. {remedy}"
        elif shape.scoped:
            what = f"it reads {shape.name} through a view, which ignores its row scope. {remedy}"
        elif child := self._guarded_child(shape):
            what = f"it reads {child.name} through its parent, which is not exposed. Expose that."
        else:
            return
        raise self._checker.mistake(what, near=shape.relation.name)

    def _guarded_child(self, shape: Shape) -> Shape | None:
        children = (s for s in self._guarded if shape.id in self._schema.lineage(s.id)[1:])
        return None if shape.exposure else next(children, None)

    def _refuse_opaque(self, opaque: Sequence[str]) -> None:
        if opaque and self._guarded:
            raise self._checker.mistake(
                f"it uses {opaque[0]}, which could reach hidden columns or other tenants' rows "
                "unseen. Write out its SQL in the look-up, or expose a view that uses it.",
                near=opaque[0].rpartition(" ")[2],
            )

    @property
    def _guarded(self) -> list[Shape]:
        return [s for s in self._schema.exposed.values() if s.hidden or s.scoped or s.divided]


def _definitions(shadows: Sequence[Shadow], sources: Sequence[str]) -> list[str]:
    """NOT MATERIALIZED lets the query use the table's indexes."""
    return [
        f"{quote(shadow.shape.relation.name)} ({', '.join(map(quote, shadow.columns))}) "
        f"AS NOT MATERIALIZED ({source})"
        for shadow, source in zip(shadows, sources, strict=True)
    ]
