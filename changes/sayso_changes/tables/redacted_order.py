"""Keeping the order of a find's records from telling anything about a redacted secret.

A value that holds a secret sorts last, as a null does.
"""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import Expression
from sayso_changes.tables.redacted_values import (
    as_shown,
    as_text,
    holds_a_secret,
    is_suspect,
    streamed,
)
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.terms import Term
from sayso_core.values import JsonObject

Secrets = dict[Term, list[str]]  # Each term comes with its values that hold a secret.


def show_no_secret(
    records: Sequence[JsonObject], shown: Sequence[Term], terms: Collection[Term]
) -> bool:
    """Return whether the records prove that none of them has a secret in these terms."""
    own = [term for term in shown if term in terms]
    values = ((term.result, record[term.name]) for term in own for record in records)
    return {*own} == {*terms} and all(as_shown(field, value) == value for field, value in values)


def secrets_in_front(
    rows: Rows, ordered: sa.Select[Any], columns: dict[Term, Expression], needed: int
) -> Secrets:
    """Return the secrets that the stored order puts before the first `needed` other rows.

    Those further on can only move further back, so they need not be known.
    """
    texts = [sa.case((is_suspect(rows, t.result, c), as_text(c))) for t, c in columns.items()]
    limit = needed
    while True:
        secrets: dict[Term, set[str]] = {term: set() for term in columns}
        read = clean = 0
        for row in streamed(rows, ordered.with_only_columns(*texts).limit(limit)):
            pairs = zip(columns, row, strict=True)
            held = [(t, text) for t, text in pairs if text and holds_a_secret(t.result, text)]
            for term, text in held:
                secrets[term].add(text)
            read, clean = read + 1, clean + (not held)
        if clean >= needed or read < limit:
            return {term: [*found] for term, found in secrets.items() if found}
        limit *= 8
