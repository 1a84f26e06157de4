"""Comparing text whatever its letter case and accents."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal

Extent = Literal["whole", "start", "anywhere"]

_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"[\W_]+")
_COMMON_ACCENTS = [chr(code) for code in range(0x300, 0x332)]
# Unicode does not decompose these letters, although people type them as plain ones.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | {"\u2018": "'", "\u2019": "'"}
)
_LATIN_GREEK_CYRILLIC = (range(0x41, 0x530), range(0x1E00, 0x2000), range(0x2018, 0x201A))
_PIECE = re.compile("ss|ae|oe|.", re.DOTALL)  # These pairs can also be written as one letter.


def fold(text: str) -> str:
    """Drop the text's case and accents, so that "Gonçalves" becomes "goncalves"."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def fold_name(name: str) -> str:
    """Drop a name's separators too, so that "Unit price" and "unit_price" become "unitprice"."""
    plain = name.lower() if name.isascii() else unicodedata.normalize("NFKD", fold(name))
    return plain if plain.isalnum() else _SEPARATORS.sub("", plain)


def pattern_for(text: str, extent: Extent, one_of: Callable[[Iterable[str]], str]) -> str:
    """Return a regular expression for every spelling that folds to the same as this text.

    `one_of` writes an atom that matches any one of some characters, or "" if there can be none.
    """
    accent = one_of(_COMMON_ACCENTS)

    def spelled(piece: str) -> str:
        letters = {piece, piece.upper(), *_spellings().get(piece, ())}
        atom = one_of(sorted(letter for letter in letters if len(letter) == 1))
        if len(piece) > 1:
            return f"(?:{'|'.join(filter(None, [''.join(map(spelled, piece)), atom]))})"
        return (atom or re.escape(piece)) + (f"{accent}*" if accent and piece.isalpha() else "")

    pattern = "".join(map(spelled, _PIECE.findall(fold(text))))
    if not text.isascii():  # A rare letter, such as a ligature, must still match itself.
        pattern = f"(?:{pattern}|{re.escape(text)})"
    return {"whole": rf"\A{pattern}\Z", "start": rf"\A{pattern}", "anywhere": pattern}[extent]


def character_class(letters: Iterable[str]) -> str:
    escaped = "".join(map(re.escape, letters))
    return f"[{escaped}]" if escaped else ""


@cache
def _spellings() -> dict[str, list[str]]:
    found = defaultdict(list)
    for block in _LATIN_GREEK_CYRILLIC:
        for letter in map(chr, block):
            found[fold(letter)].append(letter)
    return found
