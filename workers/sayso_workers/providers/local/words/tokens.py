"""Splitting an intent into words, quoted values and marks, each knowing where it came from."""

import re
from collections.abc import Container
from typing import Literal, NamedTuple

from sayso_core.text.folding import fold_name

# A quoted value cannot hold its own opening mark, so an unclosed one is scanned only once.
_TOKEN = re.compile(
    r"""
      (?P<quoted>(?<!\w)(?:
          ["\u201c\u201e](?:[^"\u201c\u201d\u201e]|(?<=\\)")*+["\u201d\u201c]
        | ['\u2018](?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*+['\u2019]
        | \u00ab[^\u00ab\u00bb]*+\u00bb | `[^`]*+`
      )(?!\w))
    | (?P<mark>\r\n|[<>!=]=|<>|[-=]>|[\n\r,;:=<>!?()"\u201c\u201d\u2260\u2264\u2265\u2192])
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


class Text:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens: list[Token] = []
        self._names: dict[int, str] = {}
        for match in _TOKEN.finditer(source):
            text, (start, end) = match[0], match.span()
            if match.lastgroup == "quoted":
                self.tokens.append(Token("quoted", text[1:-1].replace('\\"', '"'), "", start, end))
            elif match.lastgroup == "mark":
                self.tokens.append(Token("mark", text, ";" if text.isspace() else text, start, end))
            else:
                self._add_word(text, start)
        # Capitals tell a value from grammar, unless every word has them.
        words = [token.text for token in self.tokens if token.kind == "word"]
        self.shouted = not any(word[0].islower() and word.isalpha() for word in words)

    def _add_word(self, text: str, start: int) -> None:
        initial = len(text) == 2 and text[0].isupper() and self._continues(start + 2)
        whole = initial or _ABBREVIATION.fullmatch(text)
        stem = text if whole else text.rstrip(".\u2026")
        owner = stem[:-2] if stem[-2:].lower() in ("'s", "\u2019s") else stem
        if owner:
            word = owner.lower().replace("\u2019", "'")
            self.tokens.append(Token("word", owner, word, start, start + len(owner)))
        if owner != stem:
            self.tokens.append(
                Token("word", stem[-2:], "'s", start + len(owner), start + len(stem))
            )
        if stem != text:
            self.tokens.append(Token("mark", ".", ".", start + len(stem), start + len(text)))

    def _continues(self, offset: int) -> bool:
        return self.source[offset + 1 : offset + 2].isupper()

    def __len__(self) -> int:
        return len(self.tokens)

    def word(self, at: int) -> str:
        return self.tokens[at].word if 0 <= at < len(self.tokens) else ""

    def name(self, at: int) -> str:
        """Return the token as part of a name, or nothing if it cannot be one."""
        if (name := self._names.get(at)) is None:
            can_be = at < len(self.tokens) and _NAME_LIKE.fullmatch(self.tokens[at].text[:200])
            name = self._names[at] = fold_name(self.tokens[at].word[:200]) if can_be else ""
        return name

    def quoted(self, at: int) -> str | None:
        if at < len(self.tokens) and self.tokens[at].kind == "quoted":
            return self.tokens[at].text
        return None

    def span(self, start: int, end: int) -> str:
        """These tokens as they were typed."""
        return self.source[self.tokens[start].start : self.tokens[end - 1].end]

    def offset(self, at: int) -> int:
        return self.tokens[at].start if at < len(self.tokens) else len(self.source)

    def joined(self, at: int) -> bool:
        """Return whether no space comes before this token."""
        return 0 < at < len(self.tokens) and self.tokens[at - 1].end == self.tokens[at].start

    def plain(self, at: int) -> bool:
        """Return whether this word could be grammar, as nothing marks it as a name."""
        if at >= len(self.tokens) or self.tokens[at].kind != "word":
            return False
        text = self.tokens[at].text
        return text.islower() and text.replace("'", "").replace("\u2019", "").isalpha()

    def skip(self, at: int, words: Container[str]) -> int:
        while self.word(at) in words:
            at += 1
        return at
