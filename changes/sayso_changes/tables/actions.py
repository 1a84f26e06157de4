"""The find, create, update and delete actions of an exposed table, as the catalog lists them."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema, parents
from sayso_changes.schema.structure import Field, Link
from sayso_changes.tables import arguments, tool_schemas
from sayso_changes.tables.relations import steps_from
from sayso_changes.tables.summaries import summarize
from sayso_core.actions.catalog import Action, Arguments
from sayso_core.actions.tables import ColumnInfo, Operation, TableInfo
from sayso_core.values import JsonObject


@dataclass(frozen=True)
class TableOffer:
    """Everything that a table's actions are made from."""

    info: TableInfo
    fields: dict[str, Field]  # Only visible columns are here.
    related: tuple[str, ...]  # `via` reaches these tables in one step.
    creatable: frozenset[str]  # A batch can add a row to these parent tables.
    meaning: str  # An approval also depends on this, and is void if it changes.


def offer_for(schema: Schema, shape: Shape) -> TableOffer:
    parent_shapes = (schema.exposed.get(link.parent) for link in schema.outgoing.get(shape.id, ()))
    types = [(name, field.declared) for name, field in shape.visible.items()]
    return TableOffer(
        info=_info(schema, shape),
        fields=shape.visible,
        related=tuple(dict.fromkeys(step.target.name for step in steps_from(schema, shape))),
        creatable=frozenset(
            p.name for p in parent_shapes if p and "create" in p.options.operations
        ),
        meaning=json.dumps([shape.id, types, shape.key, shape.tenant, sorted(shape.ignored)]),
    )


def table_actions(schema: Schema, shape: Shape) -> list[Action]:
    """Return the actions for a schema that is not going to change."""
    offer = offer_for(schema, shape)
    return actions_for(offer, partial(arguments.validate, schema, shape, offer.info))


def actions_for(
    offer: TableOffer, validate: Callable[[Operation, JsonObject], Arguments]
) -> list[Action]:
    info = offer.info
    return [
        Action(
            name=f"{operation}_{info.name}",
            description=tool_schemas.describe(info, operation, offer.related, offer.creatable),
            kind="read" if operation == "find" else "write",
            parameters=tool_schemas.parameters(offer.fields, info, operation, offer.creatable),
            validate=partial(validate, operation),
            summarize=partial(summarize, operation, info.name),
            version=hashlib.sha256(f"{operation}{offer.meaning}".encode()).hexdigest()[:16],
            preview=operation != "find",
            aliases=tuple(f"{operation}_{alias}" for alias in info.aliases if alias != info.name),
            table=info,
            operation=operation,
        )
        for operation in info.operations
    ]


def _info(schema: Schema, shape: Shape) -> TableInfo:
    references = {
        column: schema.exposed[parent].name
        for column, parent in parents(_within_tenant(schema, shape)).items()
        if parent in schema.exposed and schema.exposed[parent].options.operations
    }
    operations = tuple(dict.fromkeys(shape.options.operations))
    key = [name for name in shape.key if name != shape.tenant] or shape.key
    return TableInfo(
        shape.name,
        tuple(_column_info(shape, f, references.get(name)) for name, f in shape.visible.items()),
        tuple(name for name in key if name in shape.visible),
        operations if shape.key or not operations else ("find",),
        shape.options.aliases,
        shape.label,
        next((name for name in shape.key if name not in key and name in shape.visible), None),
    )


def _column_info(shape: Shape, field: Field, references: str | None) -> ColumnInfo:
    assert field.kind
    writable = not (field.computed or field.identity)
    # Whether a trigger fills a column shows only by trying, so then the database is left to object.
    filled = field.default or field.name == shape.tenant or shape.relation.fills_columns
    required = writable and not (field.nullable or filled)
    return ColumnInfo(
        field.name, field.kind, field.nullable, required, writable, field.choices, references
    )


def _within_tenant(schema: Schema, shape: Shape) -> Iterator[Link]:
    """Yield the table's foreign keys without the tenant's column, which nobody has to name."""
    for link in schema.outgoing.get(shape.id, ()):
        parent = schema.exposed.get(link.parent)
        shared = shape.tenant, parent and parent.tenant
        pairs = [pair for pair in zip(link.columns, link.referred, strict=True) if pair != shared]
        if len(pairs) == 1 < len(link.columns):
            link = replace(link, columns=pairs[0][:1], referred=pairs[0][1:])
        yield link
