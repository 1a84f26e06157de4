"""Splitting declared SQL into statements, and finding their parameters.

What a statement means is left to the database. This module only tells code from quoted text.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

# A database's own pattern matches `space`, `quoted` names and `text`. This matches the rest.
_CODE = r"(?P<parameter>(?<![:\w]):[^\W\d]\w*) | (?P<word>[^\W\d][\w$]*) | (?P<other>\$\d+ | .)"


class Token(NamedTuple):
    kind: str
    text: str

    @property
    def name(self) -> str:
        """The identifier that it is, in lower case, or nothing."""
        if self.kind == "quoted":
            return self.text[1:-1].replace('""', '"').casefold()
        return self.text.casefold() if self.kind == "word" else ""


@dataclass(frozen=True)
class Statement:
    tokens: tuple[Token, ...]

    @classmethod
    def all_in(cls, sql: str, quoting: str) -> Iterator[Self]:
        tokens: list[Token] = []
        for token in (*_tokens(sql, quoting), Token("other", ";")):
            if token.text == ";":
                if tokens:
                    yield cls(tuple(tokens))
                tokens = []
            elif tokens or token.kind != "space":
                tokens.append(token)

    @property
    def verb(self) -> str:
        return next((token.text.upper() for token in self.tokens if token.kind == "word"), "")

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(t.text[1:] for t in self.tokens if t.kind == "parameter"))

    @property
    def names(self) -> set[str]:
        return {token.name for token in self.tokens} - {""}

    @property
    def joined_by(self) -> set[str]:
        """The columns in its USING lists."""
        found, inside = set(), False
        for before, token in pairwise(t for t in self.tokens if t.kind != "space"):
            inside = token.text != ")" and (inside or (before.name, token.text) == ("using", "("))
            if inside:
                found.add(token.name)
        return found

    @property
    def opening(self) -> str:
        """As much of its first line as a TOML or Python file is sure to spell the same way."""
        return re.split(r"""["'\\\r\n\t]""", self.render(lambda name: f":{name}"))[0].strip()

    def render(
        self, mark: Callable[[str], str], plain: Callable[[Token], str] | None = None
    ) -> str:
        """Return the SQL, passing each parameter to `mark` and other tokens to `plain`."""
        return "".join(
            mark(t.text[1:]) if t.kind == "parameter" else plain(t) if plain else t.text
            for t in self.tokens
        )

    def within(self, before: str, after: str) -> "Statement":
        """The line break ends any comment that the statement ends in."""
        return Statement((Token("other", before), *self.tokens, Token("other", f"\n{after}")))

    def unqualified(self, tables: Collection[tuple[str, str]]) -> "Statement":
        """Take the schema off these tables, which are given as a schema and a name."""
        folded = {(schema.casefold(), name.casefold()) for schema, name in tables}
        kept: list[Token] = []
        for token in self.tokens:
            if len(kept) > 1 and kept[-1].text == "." and (kept[-2].name, token.name) in folded:
                del kept[-2:]
            kept.append(token)
        return Statement(tuple(kept))


def _tokens(sql: str, quoting: str) -> Iterator[Token]:
    for match in re.finditer(f"{quoting} | {_CODE}", sql, re.VERBOSE | re.DOTALL):
        yield Token(str(match.lastgroup), match[0])
