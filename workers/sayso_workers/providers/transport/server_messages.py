"""A model server's own error message, made safe to show."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sayso_core.text.redaction import REDACTED, Redactor, is_secret_key

_LONGEST = 400  # characters
_READ_AT_MOST = 4000  # characters
_QUOTED_WORDS = 4  # This many words in a row, all from the request, count as a quotation.
_WORD = re.compile(r"\w+")
_KEY_LIKE = re.compile(r"(?<![\w*-])(?=[\w*-]*[\d*])[\w*-]{16,}")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+")


@dataclass(frozen=True, slots=True)
class Sent:
    """The headers and body of a request, which an error message must not repeat."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes = field(default=b"", repr=False)

    def redact(self, message: str) -> str:
        keys = [
            value.removeprefix("Bearer ")
            for name, value in self.headers.items()
            if is_secret_key(name)
        ]
        text = Redactor(keys).text(message[:_READ_AT_MOST])
        text = _ADDRESS.sub(REDACTED, _KEY_LIKE.sub(REDACTED, text))
        text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
        text = self._without_quotations(text[: _LONGEST * 2])
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"

    def _without_quotations(self, text: str) -> str:
        request = " ".join(_WORD.findall(self.body.decode(errors="replace").replace("\\n", " ")))
        words = list(_WORD.finditer(text))
        spans: list[list[int]] = []
        for first in range(len(words) - _QUOTED_WORDS + 1):
            run = words[first : first + _QUOTED_WORDS]
            if " ".join(word[0] for word in run) not in request:
                continue
            if spans and run[0].start() <= spans[-1][1]:
                spans[-1][1] = run[-1].end()
            else:
                spans.append([run[0].start(), run[-1].end()])
        for start, end in reversed(spans):
            text = text[:start] + REDACTED + text[end:]
        return text
