"""Lists that are too long to travel with their run, and so are kept in pages of JSON."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NoReturn, TypeVar, overload

from pydantic_core import core_schema

from sayso_core import exact_json
from sayso_core.errors import Code, SaysoError
from sayso_core.values import JsonObject

MAX_INLINE = 1000  # A review, receipt or plan with more changes than this is paged.
PAGE_ROWS = 500  # Larger pages outlive Python's young generations, and cost full collections.

_Item = TypeVar("_Item")
_BETWEEN_LINES = ",\n"


class Pages:
    """Texts that are kept compressed, so that 100,000 rows take a few megabytes."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._packed: list[bytes] = []
        for text in texts:
            self.append(text)

    def append(self, text: str) -> None:
        self._packed.append(zlib.compress(text.encode(), 1))

    def reverse(self) -> None:
        self._packed.reverse()

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[str]:
        return (zlib.decompress(packed).decode() for packed in self._packed)


def page_of(lines: Iterable[str]) -> str:
    """A page is a JSON array with one item on each line, so it can be split without parsing."""
    return f"[{_BETWEEN_LINES.join(lines)}]"


def lines_of(page: str) -> list[str]:
    return page[1:-1].split(_BETWEEN_LINES) if page != "[]" else []


def items_of(page: str) -> list[JsonObject]:
    items: list[JsonObject] = exact_json.loads_own(page)
    return items


def in_pages(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    rest = iter(items)
    while page := list(islice(rest, PAGE_ROWS)):
        yield page


def digest_of_lines(pages: Iterable[str]) -> str:
    """Return the SHA-256 of every item's JSON, each followed by a line feed."""
    digest = hashlib.sha256()
    for page in pages:
        if lines := lines_of(page):
            digest.update(("\n".join(lines) + "\n").encode())
    return digest.hexdigest()


def _out_of_reach() -> NoReturn:
    raise SaysoError(
        Code.TOO_LARGE,
        "There are too many changes to be listed here. Read the `summary` beside them, or page "
        "through them with client.changes(run).",
    )


class Paged(Sequence[_Item]):
    """It has the length of the whole list, and gives either all of its items or an error.

    Its JSON is its length. A program that expects a list fails on a number, where it could take
    an empty list or a null for "nothing changes".
    """

    def __init__(
        self,
        length: int,
        read: Callable[[], Iterator[_Item]] = _out_of_reach,
        pages: Iterable[str] = (),
    ) -> None:
        """A worker that holds the items as `pages` gives those too, since they are quicker."""
        self._length, self._read, self.pages = length, read, pages

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[_Item]:
        count = 0
        for item in self._read():
            count += 1
            yield item
        if count != self._length:
            raise SaysoError(Code.CONFLICT, f"Only {count} of {self._length} changes were found.")

    def __reversed__(self) -> Iterator[_Item]:
        return reversed(list(self))

    @overload
    def __getitem__(self, index: int) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[_Item]: ...
    def __getitem__(self, index: int | slice) -> _Item | list[_Item]:
        wanted = range(self._length)[index]
        if isinstance(wanted, int):
            return next(islice(self, wanted, None))
        if wanted.step < 0:
            return list(self)[index]
        return list(islice(self, wanted.start, wanted.stop, wanted.step))

    def __eq__(self, other: object) -> bool:
        """Whatever holds this also holds the digest of its items, which tells two apart."""
        return isinstance(other, Paged) and len(other) == self._length

    def __hash__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<{self._length} paged items>"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        length = core_schema.int_schema(strict=True, ge=0)
        from_length = core_schema.no_info_after_validator_function(cls, length)
        return core_schema.json_or_python_schema(
            from_length,
            core_schema.union_schema([core_schema.is_instance_schema(cls), from_length]),
            serialization=core_schema.plain_serializer_function_ser_schema(
                len, return_schema=length
            ),
        )
