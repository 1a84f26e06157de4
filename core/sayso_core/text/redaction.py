"""Keeping secrets out of everything but the action that needs them."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any

from pydantic import SecretStr

from sayso_core.values import PLAIN

REDACTED = "[redacted]"

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SECRET_KEY = re.compile(
    r"pass_?(word|wd|phrase|code)|(^|_)(pwd|secrets?|cookies?|authorization|credentials?)(_|$)"
    r"|(token|secret)(_(hash|value|digest|key))?$|(api|access|private|signing|secret)_?keys?(_|$)"
)
# A column such as password_changed_at speaks of a secret without holding it.
_ABOUT_A_SECRET = re.compile(
    r"_(at|on|date|count|required|enabled|type|length|consent|name|status|attempts|expires|expiry)$"
    r"|(?<!secret)_ids?$"
)

_LABEL = r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|cookie|(?:api|access|private)[ _-]?key)"
_QUOTED = r"\"(?P<double>[^\"\n]{1,500})\"|'(?P<single>[^'\n]{1,500})'"
_PLAIN_WORD = r"(?:null|not|empty|the|an?|be|expired|wrong|invalid|missing|required)(?![^\s,;.])"
_CAPITALISED_WORD = r"[A-Z][a-z]+(?![\w.~+/=-]*[\w=])"  # as in "Ring Bearer Pillow"
# With only a space after its label, a short value is a key or a size: "token 5", "Cookie 12-pack".
_LONG_ENOUGH = r"(?:(?<=word\ |code\ |.pwd\ |sswd\ )|(?<!cookie\ )[^\s,;]{6}|[^\s,;]{10})"
# Every repeat is bounded or ends its branch, so matching stays linear.
_SECRET_TEXT = re.compile(
    rf"""
      (?P<pem>-----BEGIN[A-Z ]{{0,30}}PRIVATE\ KEY----- [A-Za-z0-9+/=\s]*
              (?:-----END[A-Z ]{{0,40}}-----)?)
    | \b(?i:bearer|authorization:\ ?basic)\ +(?!{_CAPITALISED_WORD})
      (?P<bearer>[\w.~+/=-]{{5,}}[\w=])
    | ://[^\s:/@]{{0,100}}:(?P<url>[^\s/]{{1,200}})@
    | \b(?P<shaped>
          [spr]k[-_](?:live|test|proj|ant)[-_][\w-]{{6,}} | sk-[\w-]{{12,}} | sayso_[\w-]{{50,}}
        | gh[pousr]_\w{{20,}} | github_pat_\w{{20,}} | glpat-[\w-]{{16,}} | xox[a-z]-[\w-]{{10,}}
        | (?:AKIA|ASIA)[A-Z0-9]{{16}} | AIza[\w-]{{30,}} | hf_[A-Za-z0-9]{{30,}}
        | whsec_[\w+/=]{{16,}} | eyJ[\w-]{{5,500}}\.[\w-]{{5,}}+(?:\.[\w-]*)?
      )
    | (?i:{_LABEL}(?:_hash|_key)?["']?
        (?: \ {{0,3}}[:=]\ {{0,3}}
          | (?:\ (?:of|for|on)(?:\ [^\s,;]{{1,60}}){{1,4}}?)?\ (?:is|to|as|=):?\ (?:now\ )?
          | \ (?=["']|(?={_LONG_ENOUGH})[^\s,;]{{0,40}}[\d!@#$%^&*])
        )
        (?!bearer\ |["']?\[redacted|{_PLAIN_WORD})
      )
      (?:{_QUOTED}|(?P<bare>[^\s"']*[^\s,;."']))
    """,
    re.VERBOSE,
)
_MAY_HOLD_SECRET = re.compile(
    r"pass|pwd|secret|token|cookie|key|bearer|basic|://|[srp]k[-_]|sayso_|gh._|github_|glpat|xox"
    r"|akia|asia|aiza|hf_|whsec_|eyj"
)
_PLACEHOLDER = re.compile(r"\[redacted-(\d{1,4})\]")
_SHORTEST_SECRET = 4  # anything shorter would match inside ordinary words


@lru_cache(maxsize=4096)
def is_secret_key(key: str) -> bool:
    words = _WORD_BOUNDARY.sub("_", key).lower()
    return bool(_SECRET_KEY.search(words)) and not _ABOUT_A_SECRET.search(words)


def _replace_secrets(text: str, replacement: Callable[[str], str]) -> str:
    if not _MAY_HOLD_SECRET.search(text.lower()):
        return text

    def replace(match: re.Match[str]) -> str:
        start, end = match.span(match.lastgroup or 0)
        return text[match.start() : start] + replacement(text[start:end]) + text[end : match.end()]

    return _SECRET_TEXT.sub(replace, text)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(item, change) for item in value]
    return value


def _secret_keys_of(value: dict[Any, Any], hidden: Collection[str]) -> list[Any]:
    keys = [key for key in value if is_secret_key(str(key)) or key in hidden]
    if isinstance(column := value.get("column"), str) and is_secret_key(column):
        keys.append("value")  # a filter of a table action
    if not keys:
        return keys
    # A flag such as has_password is no secret, and a review must show which way it goes.
    return [
        key
        for key in keys
        if value.get(key) is not None and (key in hidden or not isinstance(value[key], bool))
    ]


class Figure(str):
    """A hidden number or date: a secret in an error's text, but a coincidence in another row."""


class Redactor:
    """Redacts by key, shape and value: a secret seen once is caught wherever it is copied."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # by how a secret starts
        for secret in known:
            self._remember(secret)

    def learn(self, value: Any, hidden: Collection[str] = ()) -> None:
        if isinstance(value, str):
            _replace_secrets(value, self._remember)
        elif isinstance(value, SecretStr):
            self._remember(value.get_secret_value())
        elif isinstance(value, dict):
            for key in _secret_keys_of(value, hidden):
                _map_text(value[key], self._remember)
            self.learn(list(value.values()), hidden)
        elif isinstance(value, (list, tuple)):
            for item in value:
                if type(item) not in PLAIN:
                    self.learn(item, hidden)

    def _remember(self, secret: str) -> str:
        if len(secret) >= _SHORTEST_SECRET:
            self._known.add(secret)
            self._lengths.setdefault(secret[:_SHORTEST_SECRET], set()).add(len(secret))
        return secret

    def text(self, text: str) -> str:
        text = self._without_known(text) if self._known else text
        return _replace_secrets(text, lambda _: REDACTED)

    def _without_known(self, text: str) -> str:
        """One pass however many secrets there are. Those that overlap go together."""
        parts, end = [], 0
        for start in range(len(text)):
            for length in self._lengths.get(text[start : start + _SHORTEST_SECRET], ()):
                stop = start + length
                if end < stop <= len(text) and text[start:stop] in self._known:
                    if start >= end:
                        parts += [text[end:start], REDACTED]
                    end = stop
        return "".join(parts) + text[end:]

    def value(self, value: Any, hidden: Collection[str] = ()) -> Any:
        """Redact JSON. Values under a key in `hidden` count as secrets too."""
        if type(value) in PLAIN:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            secret = _secret_keys_of(value, hidden)
            return {
                key: REDACTED if key in secret else self.value(item, hidden)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(item, hidden) for item in value]
        return value


def redact(value: Any) -> Any:
    return Redactor().value(value)


class Mask:
    """Swaps an intent's secrets for placeholders that a model can copy into arguments."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def hide(self, text: str) -> str:
        return _replace_secrets(text, self._placeholder)

    def _placeholder(self, secret: str) -> str:
        return f"[redacted-{self._numbers.setdefault(secret, len(self._numbers) + 1)}]"

    def reveal(self, value: Any) -> Any:
        if not self._numbers:
            return value
        secrets = {str(number): secret for secret, number in self._numbers.items()}
        return _map_text(
            value, lambda text: _PLACEHOLDER.sub(lambda m: secrets.get(m[1], m[0]), text)
        )
