"""Holding every row that an action changes to the requester's scope."""

from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from sayso_changes.capture.entries import Entry
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.reading import Reader, key_chunks
from sayso_changes.capture.tokens import text_of
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image, Key, parse
from sayso_changes.transactions import Transactions
from sayso_core.access.identity import DEFAULT_TENANT
from sayso_core.errors import Code, SaysoError


def out_of_scope(action: str, verb: str, shape: Shape) -> SaysoError:
    what = f"{verb} a row of {shape.name} outside the requester's scope"
    return SaysoError(Code.DENIED, f"{action} would {what}.")


def check_scopes(
    transactions: Transactions, reader: Reader, action: str, entries: list[Entry], outcome: Outcome
) -> None:
    """A row must be in scope before and after. One that row security hides becomes a count."""
    by_shape: dict[Shape, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_shape[entry.shape].append(entry)
    for shape, own in by_shape.items():
        scope = reader.rows.scope(shape)  # This also refuses a table that the tenant cannot reach.
        secured = shape.id in reader.driver.row_security
        if scope and any(entry.concealed for entry in own):
            raise out_of_scope(action, "change", shape)
        if shape.tenant:
            _check_tenant(reader, action, shape, own)
        elif not shape.exposure:
            _check_unexposed(reader, shape, own)
        ruled = bool(shape.exposure and shape.exposure.rows)
        if ruled and not shape.key:
            raise SaysoError(
                Code.DENIED,
                f"{action} would change rows of {shape.name}, which has no primary key, so its "
                "`rows` scope cannot be checked.",
            )
        if ruled or secured:
            checked = outcome.in_scope[shape.id]
            _check_by_query(transactions, reader, action, own, scope if ruled else [], checked)
    if owned := [(e.shape, e.before, e.after) for e in entries if e.shape.tenant]:
        reader.rows.check_references(action, owned)


def _check_tenant(reader: Reader, action: str, shape: Shape, entries: list[Entry]) -> None:
    assert shape.tenant
    field, tenant = shape.fields[shape.tenant], reader.rows.tenant_value(shape)

    def foreign(image: Image | None) -> bool:
        if image is None:
            return False
        value = parse(field, image[field.name])
        value = field.app_reader(value) if field.app_reader else value
        return tenant is None or (value != tenant and str(value) != reader.ctx.tenant)

    for entry in entries:
        # What Sayso's own statement found was in scope by the database's own comparison.
        trusted = entry.before and entry.given is not None
        if not trusted and foreign(entry.before):
            raise out_of_scope(action, "change", shape)
        if (not trusted or field.name in entry.changed) and foreign(entry.after):
            raise out_of_scope(action, "put", shape)


def _check_unexposed(reader: Reader, shape: Shape, entries: list[Entry]) -> None:
    """A table that nobody exposed has no scope, so a tenant's action may only add rows to it."""
    tenant, own = reader.ctx.tenant, [entry for entry in entries if entry.source == "action"]
    if tenant == DEFAULT_TENANT or not own:
        return
    # An undo only reverts what its run was allowed to do.
    if not reader.ctx.inverse and any(map(_existed_before_the_batch, own)):
        check_reach(shape, tenant)
    images = [image for entry in own for image in (entry.before, entry.after) if image]
    columns = {each.tenant for each in reader.schema.exposed.values()}
    for name in filter(columns.__contains__, shape.fields):
        if any(text_of(image[name]) not in (None, tenant) for image in images):
            check_reach(shape, tenant)


def _existed_before_the_batch(entry: Entry) -> bool:
    return (entry.row.original if entry.row else entry.before) is not None


def _check_by_query(
    transactions: Transactions,
    reader: Reader,
    action: str,
    entries: list[Entry],
    scope: list[sa.ColumnElement[bool]],
    checked: set[Key],
) -> None:
    """`checked` holds the keys that earlier actions left in scope, and gains this action's."""
    shape = entries[0].shape
    if not scope:  # Row security has already judged what a statement wrote.
        checked |= {shape.key_of(e.after) for e in entries if e.after and e.source == "action"}
        entries = [e for e in entries if e.source != "action" and not e.concealed]
    if not shape.key:
        for entry in entries:
            entry.counted = True
        return
    # The batch's own transaction can no longer see how its rows were, and any other still does.
    earlier = {
        entry: shape.key_of(entry.before)
        for entry in entries
        if entry.before and entry.given is None and shape.key_of(entry.before) not in checked
    }
    was_inside: set[Key] = set()
    if earlier:
        with transactions.reading(reader.ctx) as outside:
            was_inside = _inside(outside, shape, earlier.values(), scope)
    later = {entry: shape.key_of(entry.after) for entry in entries if entry.after}
    is_inside = _inside(reader.connection, shape, later.values(), scope)
    checked |= is_inside
    for verb, keys, inside in (("change", earlier, was_inside), ("put", later, is_inside)):
        for entry in [entry for entry, key in keys.items() if key not in inside]:
            if scope:
                raise out_of_scope(action, verb, shape)
            entry.counted = entry.withheld = True


def _inside(
    connection: sa.Connection,
    shape: Shape,
    keys: Iterable[Key],
    scope: list[sa.ColumnElement[bool]],
) -> set[Key]:
    query = sa.select(shape.listing(shape.key)).select_from(shape.table).where(*scope)
    return {
        tuple(row)
        for chunk in key_chunks(shape, list(keys))
        for row in connection.execute(query.where(shape.among(shape.key, chunk)))
    }
