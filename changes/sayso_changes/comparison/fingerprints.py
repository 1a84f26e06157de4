"""Keyed digests of values, so that a parked review holds no hidden value."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

from sayso_changes.capture.tokens import in_utc
from sayso_changes.drivers.cells import Concealed, Digest, digest_of
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Field
from sayso_changes.tables.stored import Image, show
from sayso_core.access.signing import keyed_hash

_BYTES = 8
_LONG = 256  # A longer value may be known only by its digest, so the digest is what is used.


class Fingerprints:
    def __init__(self, secret: bytes, run_id: str) -> None:
        key = keyed_hash(secret, f"rows of {run_id}".encode())
        self._keyed = hashlib.blake2b(key=key, digest_size=_BYTES)

    def text(self, text: str) -> str:
        hasher = self._keyed.copy()
        hasher.update(text.encode(errors="surrogatepass"))
        return hasher.hexdigest()

    def stored(self, field: Field, value: Any) -> str:
        """Of a value that the batch found in place."""
        kind = type(value)
        if kind is Concealed:
            value = value.fine
        elif field.app_reader and kind is not Digest:  # The stored text can vary with a nonce.
            value = show(field, value)
        elif kind is str or kind is bytes:
            if len(value) > _LONG:
                value = digest_of(value)
            elif kind is str and field.kind != "text":
                value = in_utc(value)
        return self.text(repr(value))

    def written(self, field: Field, value: Any) -> str:
        """Of a value that the batch wrote, in which a trigger may have spelled out times."""
        if type(value) is str and not field.app_reader:
            return self.text(repr(in_utc(value)))
        return self.stored(field, value)

    def row(self, shape: Shape, names: Sequence[str], image: Image) -> str:
        """Return a fingerprint for each column, so that a new review can say which changed."""
        return "".join([self.stored(shape.fields[name], image[name]) for name in names])


def differing(names: Sequence[str], one: str, other: str) -> list[str]:
    """Return the columns in which two fingerprints of a row differ."""
    size = 2 * _BYTES
    places = range(0, len(one), size)
    return [n for n, at in zip(names, places, strict=True) if one[at:][:size] != other[at:][:size]]


def bound_columns(shape: Shape, filtered: Collection[str]) -> list[str]:
    """Return the columns that must stay as they are. One that chose the row is never ignored."""
    return [
        name
        for name, field in shape.fields.items()
        if not field.computed and (name not in shape.ignored or name in filtered)
    ]
