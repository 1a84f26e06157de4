"""Splitting text into the words that a search compares, whatever their case or accents."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from sayso_core.review.changes import DATA_FIELDS
from sayso_core.text.folding import fold

# Chinese and Japanese put no spaces between words, so each character counts as one.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")

# These fields are Sayso's own bookkeeping, which nobody searches for.
_BOOKKEEPING = frozenset(
    {
        "id", "run_id", "tenant", "action", "cause", "generation", "quorum", "requirements",
        "ruling", "seal", "at", "expires_at", "committed_at", "side",
    }
)  # fmt: skip


def folded(text: str) -> str:
    """Return the text in lower case and without accents."""
    return text.lower() if text.isascii() else fold(unicodedata.normalize("NFKC", text))


def words_of(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD).findall(folded(text))


def texts_in(value: Any, *, is_data: bool = False) -> Iterator[str]:
    """Yield the text of every value in stored JSON that a person might search for."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for name, part in value.items():
            if is_data or name not in _BOOKKEEPING:
                yield from texts_in(part, is_data=is_data or name in DATA_FIELDS)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from texts_in(part, is_data=is_data)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
