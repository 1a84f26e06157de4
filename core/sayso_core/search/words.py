"""Splitting text into the words that a search compares, whatever their case or accents."""

import re
import unicodedata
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
    own, data = [value], list[Any]()
    for item in own:  # Each list grows as it is read, which is quicker than a call for each value.
        if isinstance(item, dict):
            for name, part in item.items():
                if name not in _BOOKKEEPING:
                    (data if name in DATA_FIELDS or type(part) is str else own).append(part)
        elif isinstance(item, (list, tuple)):
            own += item
        else:
            data.append(item)
    for item in data:
        if isinstance(item, str):
            texts.append(item)
        elif isinstance(item, dict):
            data += item.values()
        elif isinstance(item, (list, tuple)):
            data += item
        elif item is not None and not isinstance(item, bool):
            texts.append(str(item))
    return texts
