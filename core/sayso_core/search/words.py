"""Splitting text into the words that a search compares, whatever their case or accents."""

import re
import unicodedata
from collections.abc import Iterable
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


def texts_in(value: Any) -> list[str]:
    """Return the text of every value in stored JSON that a person might search for."""
    texts: list[str] = []
    _collect([value], False, texts)
    return texts


def _collect(values: Iterable[Any], is_data: bool, texts: list[str]) -> None:
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict):
            if is_data:
                _collect(value.values(), True, texts)
                continue
            for name, part in value.items():
                if name not in _BOOKKEEPING:
                    _collect((part,), name in DATA_FIELDS, texts)
        elif isinstance(value, (list, tuple)):
            _collect(value, is_data, texts)
        elif value is not None and not isinstance(value, bool):
            texts.append(str(value))
