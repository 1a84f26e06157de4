"""Finding out how the app stores its dates. SQLite has no type for them, so only values tell."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from statistics import mode
from typing import NamedTuple

from sqlalchemy import Connection

from sayso_changes.schema.structure import Columns, Epoch, Field, Relation, quote
from sayso_changes.tables.epochs import epoch_of

_SAMPLE_ROWS = 1000
# A text is read only as the name of its form, since it may be badly encoded.
_NUMBER_OR_FORM = """CASE WHEN {0} IS NULL OR {0} < '' THEN {0}
    WHEN {0} NOT GLOB '????-??-??T*' THEN 'plain' WHEN {0} GLOB '*.???Z' THEN 'T.000Z'
    WHEN {0} GLOB '*Z' THEN 'TZ' WHEN {0} GLOB '*+00:00' THEN 'T+00:00' ELSE 'T' END"""


class _Form(NamedTuple):
    epoch: Epoch | None = None
    iso_ending: str | None = None


def with_stored_forms(
    connection: Connection, declared: Mapping[Relation, Columns]
) -> dict[str, Columns]:
    """A column with no values yet follows the others of its table, or else the other tables."""
    samples = {relation: _sample(connection, relation, each) for relation, each in declared.items()}
    usual = _agreed([form for sample in samples.values() for form in sample.values()])
    found = {}
    for relation, columns in declared.items():
        if dated := _dated(columns):
            sample = samples[relation]
            fallback = _agreed(sample.values()) if sample else usual
            fields = [
                _with_form(field, sample.get(field.name, fallback))
                if field.name in dated
                else field
                for field in columns.fields
            ]
            probe = None if sample or relation.view else _has_dates(relation, dated)
            columns = replace(columns, fields=fields, stamp=probe)
        found[relation.id] = columns
    return found


def _dated(columns: Columns) -> list[str]:
    return [field.name for field in columns.fields if field.kind in ("date", "datetime")]


def _sample(connection: Connection, relation: Relation, columns: Columns) -> dict[str, _Form]:
    """Return the commonest form in each date column that has values."""
    if relation.view or not (names := _dated(columns)):
        return {}
    listed = ", ".join(_NUMBER_OR_FORM.format(quote(name)) for name in names)
    rows = connection.exec_driver_sql(f"SELECT {listed} FROM {relation.sql} LIMIT {_SAMPLE_ROWS}")
    forms = {}
    for name, *values in zip(names, *rows, strict=True):
        texts = [value for value in values if isinstance(value, str)]
        numbers = [value for value in values if value and not isinstance(value, str)]
        if len(numbers) > len(texts):
            forms[name] = _Form(epoch=epoch_of(numbers))
        elif texts:
            forms[name] = _Form() if (text := mode(texts)) == "plain" else _Form(None, text[1:])
    return forms


def _has_dates(relation: Relation, dated: list[str]) -> str:
    """SQL that becomes true once a sample would have something to go by."""
    any_value = " OR ".join(f"{quote(name)} <> 0" for name in dated)
    sample = f"SELECT * FROM {relation.sql} LIMIT {_SAMPLE_ROWS}"
    return f"EXISTS (SELECT 1 FROM ({sample}) WHERE {any_value})"


def _agreed(forms: Collection[_Form]) -> _Form:
    distinct = {*forms} - {_Form(epoch="unknown")}
    return distinct.pop() if len(distinct) == 1 else _Form()


def _with_form(field: Field, form: _Form) -> Field:
    if form == _Form():
        return field
    zoned = field.kind == "datetime" and form.epoch is not None
    return replace(field, epoch=form.epoch, iso_ending=form.iso_ending, zoned=zoned)
