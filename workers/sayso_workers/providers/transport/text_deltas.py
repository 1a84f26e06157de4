"""Text that arrives in pieces."""

import codecs
from collections.abc import Callable


class TextDeltas:
    """Joins the pieces, even two that each hold half of a surrogate pair."""

    def __init__(self, on_text: Callable[[str], None] | None = None) -> None:
        self._on_text = on_text
        self._pieces: list[str] = []
        self._utf16 = codecs.getincrementaldecoder("utf-16-le")()

    def add(self, piece: str) -> str:
        """Return the whole characters that this piece adds."""
        if text := self._utf16.decode(piece.encode("utf-16-le", "surrogatepass")):
            self._pieces.append(text)
            if self._on_text:
                self._on_text(text)
        return text

    def ends_with(self, character: str) -> bool:
        return bool(self._pieces) and self._pieces[-1].rstrip().endswith(character)

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def __str__(self) -> str:
        return "".join(self._pieces)
