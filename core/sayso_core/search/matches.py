"""A search as a tree of terms, which each database turns into its own full-text query."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Term:
    text: str  # It has only ASCII letters and digits, so it needs no quoting.
    is_prefix: bool = False


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Match", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Match", ...]


@dataclass(frozen=True, slots=True)
class Without:
    wanted: "Match"
    unwanted: "Match"


Match = Term | AllOf | AnyOf | Without


def all_of(*parts: Match) -> Match:
    return AllOf(parts)


def any_of(*parts: Match) -> Match:
    return AnyOf(parts)
