"""The steps of an inverse, and how they are stored."""

from dataclasses import dataclass
from typing import Any, Self

from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.stored import Image, Key, pack, unpack
from sayso_core.values import JsonObject

INVERSE_VERSION = 2  # The first had no steps for triggers, and reads as this one does.


@dataclass(slots=True)
class Step:
    """How one row is to be put back."""

    shape: Shape
    now: Image | None  # This is the row as the batch left it.
    then: Image | None
    follows: bool = False  # A cascade will put it back.
    counted: bool = False
    by_trigger: bool = False
    totals: tuple[str, ...] = ()  # Triggers moved these numbers, and should move them back.
    counters: tuple[str, ...] = ()  # These totals gave the batch's own rows their numbers.
    in_use: tuple[str, ...] = ()  # These counters numbered a row that an undo leaves in place.

    @property
    def changed(self) -> list[str]:
        now, then = self.now or {}, self.then or {}
        return [name for name in then if name not in now or now[name] != then[name]]

    def key(self, image: Image | None) -> tuple[str, Key]:
        return self.shape.id, self.shape.key_of(image or {})

    def stored(self) -> JsonObject:
        then = self.then and {name: self.then[name] for name in self.changed}
        flags = {name: getattr(self, name) for name in _FLAGS if getattr(self, name)}
        return {"table": self.shape.id, "from": packed(self.now), "to": packed(then), **flags}

    @classmethod
    def read(cls, shape: Shape, stored: JsonObject) -> Self:
        now, then = _unpacked(stored["from"]), _unpacked(stored["to"])
        flags = {name: stored[name] for name in _FLAGS if name in stored}
        return cls(shape, now, None if then is None else (now or {}) | then, **flags)


_AS_THEY_ARE = frozenset({str, int, type(None)})
_FLAGS = ("follows", "counted", "by_trigger", "totals", "counters", "in_use")


def packed(image: Image | None) -> JsonObject | None:
    if image and _AS_THEY_ARE.issuperset(map(type, image.values())):
        return image
    return image and {
        name: {"digest": value.hex} if type(value) is Digest else pack(value)
        for name, value in image.items()
    }


def _unpacked(stored: JsonObject | None) -> Image | None:
    return stored and {name: _value(value) for name, value in stored.items()}


def _value(stored: Any) -> Any:
    return (
        Digest(stored["digest"])
        if isinstance(stored, dict) and "digest" in stored
        else unpack(stored)
    )
