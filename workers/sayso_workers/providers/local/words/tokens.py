"""Splitting an intent into words, quoted values and marks, each knowing where it came from."""

import re
from collections.abc import Container
from typing import Literal, NamedTuple

from sayso_core.text.folding import fold_name

# A quoted value cannot hold its own opening mark, so an unclosed one is scanned only once.
# A simple word, as most are, has nothing to strip or fold.
_TOKEN = re.compile(
    r"""
      (?P<quoted>(?<!\w)(?:
          ["\u201c\u201e](?:[^"\u201c\u201d\u201e]|(?<=\\)")*+["\u201d\u201c]
        | ['\u2018](?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*+['\u2019]
        | \u00ab[^\u00ab\u00bb]*+\u00bb | `[^`]*+`
      )(?!\w))
    | (?P<mark>\r\n|[<>!=]=|<>|[-=]>|[\n\r,;:=<>!?()"\u201c\u201d\u2260\u2264\u2265\u2192])
    | (?P<simple>[a-z0-9]{1,200}+(?![^\s,;]))
    | (?P<word>[a-zA-Z]{2,10}://[^\s"]*[^\s".,;!?)]
        | (?:[^\s,;:=<>!?()"\u201c\u201d\u2260\u2264\u2265\u2192\ufeff-]|-(?!>)|(?<=\d):(?=\d))++)
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?i:inc|ltd|co|corp|jr|sr|st|ave?|rd|blvd|dr|mrs?|ms|prof|vol|apt|ste|feat|bros|vs)\."
    r"|(?:[^\W\d]\.){2,6}"
)
_NAME_LIKE = re.compile(r"\w[\w.'-]*")


class Token(NamedTuple):
    kind: Literal["word", "quoted", "mark"]
    text: str  # A quoted value has no quotes here.
    # This is the text in lower case. It is empty if quoted, so that it is never read as grammar.
    word: str
    start: int
    end: int
    name: str = ""  # This is the token as part of a name, or nothing if it cannot be one.
    plain: bool = False  # The word could be grammar, as nothing marks it as a name.


_NO_TOKEN = Token("mark", "", "", 0, 0)


def _word(text: str, word: str, start: int) -> Token:
    name = fold_name(word[:200]) if _NAME_LIKE.fullmatch(text[:200]) else ""
    plain = text.islower() and text.replace("'", "").replace("\u2019", "").isalpha()
    return Token("word", text, word, start, start + len(text), name, plain)


class Text:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens: list[Token] = []
        add = self.tokens.append
        for match in _TOKEN.finditer(source):
            kind, text, (start, end) = match.lastgroup, match[0], match.span()
            if kind == "simple":
                add(Token("word", text, text, start, end, text, text.isalpha()))
            elif kind == "quoted":
                add(Token("quoted", text[1:-1].replace('\\"', '"'), "", start, end))
            elif kind == "mark":
                add(Token("mark", text, ";" if text.isspace() else text, start, end))
            else:
                self._add_word(text, start)
        self.words = [token.word for token in self.tokens]
        self._by_place = dict(enumerate(self.tokens))
        # Capitals tell a value from grammar, unless every word has them.
        words = (token.text for token in self.tokens if token.kind == "word")
        self.shouted = not any(word[0].islower() and word.isalpha() for word in words)

    def _add_word(self, text: str, start: int) -> None:
        initial = len(text) == 2 and text[0].isupper() and self._continues(start + 2)
        whole = initial or _ABBREVIATION.fullmatch(text)
        stem = text if whole else text.rstrip(".\u2026")
        owner = stem[:-2] if stem[-2:].lower() in ("'s", "\u2019s") else stem
        if owner:
            self.tokens.append(_word(owner, owner.lower().replace("\u2019", "'"), start))
        if owner != stem:
            self.tokens.append(_word(stem[-2:], "'s", start + len(owner)))
        if stem != text:
            self.tokens.append(Token("mark", ".", ".", start + len(stem), start + len(text)))

    def _continues(self, offset: int) -> bool:
        return self.source[offset + 1 : offset + 2].isupper()

    def __len__(self) -> int:
        return len(self.tokens)

    def token(self, at: int) -> Token:
        """Outside the text, this is an empty mark."""
        return self._by_place.get(at, _NO_TOKEN)

    def word(self, at: int) -> str:
        return self._by_place.get(at, _NO_TOKEN).word

    def name(self, at: int) -> str:
        return self._by_place.get(at, _NO_TOKEN).name

    def plain(self, at: int) -> bool:
        return self._by_place.get(at, _NO_TOKEN).plain

    def quoted(self, at: int) -> str | None:
        token = self._by_place.get(at, _NO_TOKEN)
        return token.text if token.kind == "quoted" else None

    def span(self, start: int, end: int) -> str:
        """These tokens as they were typed."""
        return self.source[self.tokens[start].start : self.tokens[end - 1].end]

    def offset(self, at: int) -> int:
        return self.tokens[at].start if at < len(self.tokens) else len(self.source)

    def joined(self, at: int) -> bool:
        """Return whether no space comes before this token."""
        return 0 < at < len(self.tokens) and self.tokens[at - 1].end == self.tokens[at].start

    def skip(self, at: int, words: Container[str]) -> int:
        while self.word(at) in words:
            at += 1
        return at
