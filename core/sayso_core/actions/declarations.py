"""An action or look-up that is declared as SQL, and the place where it was written."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError

from sayso_core.errors import Misconfigured
from sayso_core.values import Input, problems

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # Every provider accepts such a tool's name.


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class SqlOptions(Input):
    description: str = ""
    parameters: dict[str, str] = Field(default_factory=dict)  # Each is a type or a table's name.
    sql: Annotated[tuple[str, ...], BeforeValidator(_as_list)]
    aliases: tuple[str, ...] = ()
    summary: str | None = None


class LookupOptions(SqlOptions):
    page_size: int = Field(50, ge=1, le=1000)


@dataclass(frozen=True)
class Origin:
    file: str
    line: int  # The declaration starts on this line.
    text: str = ""  # This is the declaration as the file spells it, if that is known.

    def place(self, *clues: str) -> str:
        """Return the file and line of the last clue, looking for each after the one before."""
        start = end = 0
        for clue in filter(None, clues):
            whole_words = re.compile(rf"(?<!\w){re.escape(clue)}(?!\w)", re.IGNORECASE)
            if match := whole_words.search(self.text, end):
                start, end = match.start(), match.start() + 1
        line = self.line + self.text.count("\n", 0, start)
        return f"{self.file}, line {line}"


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: Literal["write", "read"]
    options: SqlOptions
    origin: Origin

    @classmethod
    def checked(cls, name: str, kind: Literal["write", "read"], given: Any, origin: Origin) -> Self:
        try:
            options = (LookupOptions if kind == "read" else SqlOptions).model_validate(given)
        except ValidationError as error:
            place = origin.place(*map(str, error.errors()[0]["loc"]))
            raise Misconfigured(f"{place}: {name}: {problems(error)}") from None
        declaration = cls(name, kind, options, origin)
        if not _NAME.fullmatch(name):
            raise declaration.mistake("a name has up to 64 letters, digits and underscores.")
        return declaration

    def mistake(self, what: str, *clues: str) -> Misconfigured:
        return Misconfigured(f"{self.origin.place(*clues)}: {self.name}: {what}")
