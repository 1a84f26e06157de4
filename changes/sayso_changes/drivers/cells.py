"""The stand-ins that a captured row holds for values that were not fetched."""

import hashlib
from dataclasses import dataclass
from typing import Any

from sayso_changes.tables.stored import Image

LARGE = 8192  # A value of more bytes is kept as a digest, unless it changes.


@dataclass(frozen=True, slots=True)
class Digest:
    """A large value, known by its SHA-256."""

    hex: str


@dataclass(frozen=True, slots=True)
class Concealed:
    """A value that Sayso's role may not read, known by two keyed digests."""

    fine: str  # This leaves out stamps and the facts of the connection.
    coarse: str  # This also leaves out numbers and UUIDs.

    @property
    def is_stamp(self) -> bool:
        return not self.fine.strip("0")


def digest_of(value: str | bytes) -> Digest:
    data = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    return Digest(hashlib.sha256(data).hexdigest())


def same(one: Any, other: Any) -> bool:
    """Return whether two stored values are equal, though one may be known only by its digest."""
    if one == other:
        return True
    if type(other) is Digest:
        one, other = other, one
    return type(one) is Digest and isinstance(other, str | bytes) and digest_of(other) == one


def shrink(old: Image, new: Image) -> None:
    """Replace each large value that an update leaves alone by its digest."""
    for name, value in old.items():
        if isinstance(value, str | bytes) and len(value) > LARGE and value == new[name]:
            old[name] = new[name] = digest_of(value)
