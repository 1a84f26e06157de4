"""Keeping secrets out of everything but the action that needs them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

import orjson
from pydantic import SecretStr

from sayso_core.text.secret_shapes import (
    MAY_HOLD_SECRET,
    find_secrets,
    is_plain_words,
    may_hold_secret,
)
from sayso_core.values import PLAIN

REDACTED = "[redacted]"

Path = tuple[str, ...]

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SECRET_KEY = re.compile(
    r"pass_?(word|wd|phrase|code)|(^|_)(pwd|secrets?|cookies?|authorization|credentials?)(_|$)"
    r"|(token|secret)(_(hash|value|digest|key|new|old|current))?$|(^|_)(otp_code|code_verifier)$"
    r"|(api|access|private|signing|secret|encryption)_?keys?(_|$)"
    r"|(^|_)(smtp|imap|ftp|ldap|db|proxy|admin|auth|login)_?pass$"
)
# A key such as password_changed_at speaks of a secret without holding it.
_ABOUT_A_SECRET = re.compile(
    r"_(at|on|date|count|required|enabled|type|length|consent|name|status|attempts|expires|expiry"
    r"|policy|notice|banner|label|title|description|message|method|version|santa|ttl|endpoint)$"
    r"|(?<!secret)_ids?$"
)
# These keys have everyday meanings too, so words under them are shown.
_EVERYDAY_KEY = re.compile(r"(?i)(?!.*(pass|pwd|secret|token|key)).*(cookie|authorization)")
# A filter or a row of settings names its value in one of these.
NAMING_KEYS = ("column", "key", "name")
# A text or a document in which anything is redacted matches this, once it is in lower case.
# PostgreSQL reads the pattern too. JSON may write the slashes of a URL as "\/".
SECRET_HINT = MAY_HOLD_SECRET.pattern + r"|authorization|credential|otp|verifier|:\\/"
_SECRET_HINT = re.compile(SECRET_HINT)
_ANY_MASK = re.compile(r"\[redacted(?:-\d{1,4})?\]", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\[redacted-(\d{1,4})\]")
_SHORTEST_SECRET = 4  # Anything shorter would match ordinary words.


@lru_cache(maxsize=4096)
def is_secret_key(key: str) -> bool:
    words = _WORD_BOUNDARY.sub("_", key).lower()
    return bool(_SECRET_KEY.search(words)) and not _ABOUT_A_SECRET.search(words)


def may_hold_secrets(value: Any) -> bool:
    """One look at a value's JSON settles the usual case, in which nothing in it needs redacting.

    Only a secret that a redactor has learned, or a hidden column, can escape this look.
    """
    try:
        return bool(_SECRET_HINT.search(orjson.dumps(value).decode().lower()))
    except TypeError:  # It is not plain JSON, and may be a SecretStr.
        return True


def _replace_secrets(text: str, replacement: Callable[[str], str]) -> str:
    parts, place = [], 0
    for start, end in find_secrets(text):
        parts += [text[place:start], replacement(text[start:end])]
        place = end
    return "".join(parts) + text[place:]


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(item, change) for item in value]
    return value


def _secret_keys_of(value: dict[Any, Any], hidden: Collection[str]) -> list[Any]:
    keys = [
        key
        for key, item in value.items()
        if (key in hidden and item is not None) or _names_a_secret(str(key), item)
    ]
    if "value" in value:
        path = value.get("path")
        names = [*map(value.get, NAMING_KEYS), *(path if isinstance(path, list | tuple) else ())]
        if any(_is_name(name) and _names_a_secret(str(name), value["value"]) for name in names):
            keys.append("value")
    return keys


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= 100 and " " not in value


def _names_a_secret(key: str, value: Any) -> bool:
    # A flag such as has_password is no secret, and a review must show which way it goes.
    if value is None or isinstance(value, bool) or not is_secret_key(key):
        return False
    if _EVERYDAY_KEY.match(key) and not isinstance(value, dict | list | tuple):
        return isinstance(value, str) and not is_plain_words(value)
    return True


def _is_inside_a_word(text: str, start: int, stop: int) -> bool:
    """A password that is the word "test" is not given away by "latest"."""
    beside = text[start - 1 : start] + text[stop : stop + 1]
    joined = any(each.isascii() and each.isalpha() for each in beside)
    return joined and stop - start < 6 and text[start:stop].isalpha()


class Figure(str):
    """A hidden number or date: a secret in an error's text, but a coincidence in another row."""


class Redactor:
    """A redactor goes by key, shape and value, so a secret seen once is caught in any copy."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # The lengths are kept by how each secret starts.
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

    def would_change(self, texts: Collection[str]) -> bool:
        """One look at all the texts together settles the usual case, in which none is secret."""
        if not (self._known or may_hold_secret("\n".join(texts))):
            return False
        return any(self.text(text) != text for text in texts)

    def may_change(self, value: Any) -> bool:
        return bool(self._known) or may_hold_secrets(value)

    def _without_known(self, text: str) -> str:
        """Remove the known secrets in one pass. Secrets that overlap are removed together."""
        parts, end = [], 0
        for start in range(len(text)):
            for length in self._lengths.get(text[start : start + _SHORTEST_SECRET], ()):
                stop = start + length
                if end < stop <= len(text) and text[start:stop] in self._known:
                    if _is_inside_a_word(text, start, stop):
                        continue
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


def holds_a_mask(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(holds_a_mask, value))
    return isinstance(value, str) and bool(_ANY_MASK.search(value))


def masked_changes(
    before: Any, after: Any, shown_before: Any, shown_after: Any, path: Path = ()
) -> Iterator[Path]:
    """Yield the path to each value whose masked part differs, which the masks would not show."""
    if before == after:
        return
    if isinstance(shown_before, dict) and isinstance(shown_after, dict):
        steps = [key for key in shown_after if key in shown_before]
    elif isinstance(shown_before, list) and isinstance(shown_after, list):
        steps = list(range(min(len(shown_before), len(shown_after))))
    else:
        old, new = _under_masks(before, shown_before), _under_masks(after, shown_after)
        if old and new and old != new:
            yield path
        return
    for step in steps:
        sides = before[step], after[step], shown_before[step], shown_after[step]
        yield from masked_changes(*sides, (*path, str(step)))


def _under_masks(real: Any, shown: Any) -> list[Any]:
    """Return what each mask in `shown` stands for."""
    if not isinstance(shown, str) or shown == real or REDACTED not in shown:
        return []
    if shown == REDACTED or not isinstance(real, str):
        return [real]
    first, *between, last = shown.split(REDACTED)
    rest, found = real[len(first) : len(real) - len(last)], []
    for words in between:
        secret, _, rest = rest.partition(words) if words else ("", "", rest)
        found.append(secret)
    return [*found, rest]


def redact(value: Any) -> Any:
    return Redactor().value(value)


class Mask:
    """A mask swaps an intent's secrets for placeholders that a model can copy into arguments."""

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
