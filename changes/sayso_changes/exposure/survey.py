"""What `sayso init` and `sayso doctor` are told about a database's tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from sayso_changes.exposure.assessment import Assessment
from sayso_changes.exposure.judge import Level
from sayso_changes.exposure.names import words
from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.snapshot import Schema
from sayso_core.errors import Misconfigured
from sayso_core.values import did_you_mean

# The first of these that a database uses is taken for its word for a tenant.
_TENANT_WORDS = ("tenant", "organization", "organisation", "org", "workspace", "account", "company")


@dataclass(frozen=True)
class Surveyed:
    shape: Shape
    assessment: Assessment
    tenant_column: str | None = None  # This is a guess, for a person to confirm.
    problem: str = ""  # This says why the table cannot be read, if it cannot.


def survey(connection: Connection, names: Sequence[str] = ()) -> list[Surveyed]:
    """Assess the named tables, or all but Sayso's own. Partitions are left to their parents."""
    schema = Schema(connection, ())
    known = sorted(
        id
        for id, relation in schema.relations.items()
        if not relation.own
        and (relation.parent is None or schema.relations[relation.parent].inherited)
    )
    ids = []
    for name in names or known:
        if (id := spelled(name, known)) is None:
            raise Misconfigured(f"The database has no table {name!r}.{did_you_mean(name, known)}")
        ids.append(id)
    found = schema.driver.columns(connection, [schema.relations[id] for id in ids])
    shapes = {id: Shape(schema.relations[id], found[id], None, schema.driver) for id in ids}
    assessor, tenants = schema.assessor(connection, shapes), _tenant_columns([*shapes.values()])
    return [
        Surveyed(shape, assessor.assess(id, Level.PRIVATE), tenants.get(id), found[id].problem)
        for id, shape in shapes.items()
    ]


def _tenant_columns(shapes: Sequence[Shape]) -> dict[str, str]:
    """By table, the column that seems to say which tenant a row belongs to."""
    uses = Counter(words(name) for shape in shapes for name in shape.fields)
    for word in _TENANT_WORDS:
        # A few tables with an account_id are ordinary. Many of them suggest tenants.
        spellings = {"tenant", "tenant_id"} if word == "tenant" else {f"{word}_id"}
        needed = 1 if word == "tenant" else max(2, len(shapes) // 3)
        if sum(uses[each] for each in spellings) < needed:
            continue
        found = {s.id: name for s in shapes for name in s.fields if words(name) in spellings}
        own_names = (word, f"{word}s", f"{word[:-1]}ies")
        owners = (s for s in shapes if words(s.relation.name) in own_names and len(s.key) == 1)
        return {shape.id: shape.key[0] for shape in owners} | found
    return {}
