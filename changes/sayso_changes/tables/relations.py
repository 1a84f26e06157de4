"""Following foreign keys from one exposed table to another, as `via` asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field, Link
from sayso_changes.tables.mistakes import wrong
from sayso_core.values import did_you_mean

MAX_STEPS = 5


@dataclass(frozen=True)
class Step:
    """One foreign key, followed towards the parent or towards the children."""

    name: str  # It tells this step from any other that leads to the same table.
    link: Link
    target: Shape
    to_many: bool

    @property
    def own(self) -> tuple[str, ...]:
        """The key's columns in the table that the step starts from."""
        return self.link.referred if self.to_many else self.link.columns

    @property
    def theirs(self) -> tuple[str, ...]:
        return self.link.columns if self.to_many else self.link.referred


Route = tuple[Step, ...]


def steps_from(schema: Schema, shape: Shape) -> list[Step]:
    """Return every step that may be taken.

    A hidden key is not followed, since that would reveal it.
    """
    return list({step.name: step for step in _all_steps(schema, shape)}.values())


def _all_steps(schema: Schema, shape: Shape) -> Iterator[Step]:
    for to_many, links in ((False, schema.outgoing), (True, schema.incoming)):
        for link in links.get(shape.id, ()):
            child, parent = schema.exposed.get(link.child), schema.exposed.get(link.parent)
            if child and parent and _shows(child, link.columns) and _shows(parent, link.referred):
                target = child if to_many else parent
                key = ",".join([n for n in link.columns if n != child.tenant] or link.columns)
                if "find" in target.options.operations:
                    yield Step(f"{child.name}.{key}" if to_many else key, link, target, to_many)


def _shows(shape: Shape, names: Sequence[str]) -> bool:
    return all(name in shape.visible or name == shape.tenant for name in names)


def route_for(schema: Schema, shape: Shape, place: str, via: Any) -> Route:
    if not (names := [via] if isinstance(via, str) else via):
        return ()
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise wrong(place, "must be a list of table names")
    if len(names) > MAX_STEPS:
        raise wrong(place, f"goes through at most {MAX_STEPS} tables")
    route = []
    for name in names:
        route.append(step := _step(schema, shape, place, name))
        shape = step.target
    return tuple(route)


def _step(schema: Schema, shape: Shape, place: str, name: str) -> Step:
    steps = steps_from(schema, shape)
    found = [step for step in steps if spelled(name, [step.name])] or [
        step for step in steps if spelled(name, [step.target.name, *step.target.options.aliases])
    ]
    if len(found) == 1:
        return found[0]
    if found:
        ways = " or ".join(f"{step.name!r} ({_meaning(shape, step)})" for step in found)
        raise wrong(place, f"{shape.name} has several keys to {name}. In its place, give {ways}.")
    related = ", ".join(dict.fromkeys(step.target.name for step in steps)) or "no other table"
    raise wrong(place, f"no foreign key joins {name[:80]!r} to {shape.name}, which has {related}.")


def _meaning(shape: Shape, step: Step) -> str:
    return f"the rows that point at this {shape.name}" if step.to_many else "the row it points at"


def names_of(schema: Schema, shape: Shape, route: Route) -> list[str]:
    """Return the route as `via`, with a table's name wherever that is enough."""
    names = []
    for step in route:
        ways = sum(other.target is step.target for other in steps_from(schema, shape))
        names.append(step.target.name if ways == 1 else step.name)
        shape = step.target
    return names


def end_of(shape: Shape, route: Route) -> Shape:
    return route[-1].target if route else shape


def field_of(shape: Shape, place: str, name: Any) -> Field:
    """Return a visible column. To name a hidden one is like naming one that does not exist."""
    if not isinstance(name, str):
        raise wrong(place, "must name a column")
    if (match := spelled(name, shape.visible)) is None:
        hint = did_you_mean(name, shape.visible)
        raise wrong(place, f"there is no column {name[:80]!r}.{hint}")
    return shape.visible[match]


def locate(schema: Schema, shape: Shape, place: str, via: Any, name: Any) -> tuple[Route, Field]:
    """Return the column that a name and its `via` mean.

    "customer.name" is short for one via customer.
    """
    route = route_for(schema, shape, f"{place}.via", via)
    end = end_of(shape, route)
    if isinstance(name, str) and "." in name and not spelled(name, end.visible):
        tables, _, name = name.rpartition(".")
        if not spelled(tables, [end.name]):
            further = [tables] if spelled(tables, schema.named) else tables.split(".")
            route = route_for(schema, shape, place, [*names_of(schema, shape, route), *further])
    return route, field_of(end_of(shape, route), place, name)
