"""What a sample of a column's values says about it. No value leaves this module in a message."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from sayso_core.text.secret_shapes import PASSWORD_HASH, holds_a_shaped_secret

_CARD = re.compile(r"4\d{15}(\d{3})?|(5[1-5]|2[2-7]|35|6[025])\d{14}|3[47]\d{13}|3[068]\d{12}")
_SOCIAL_SECURITY_NUMBER = re.compile(r"\d{3}-\d{2}-\d{4}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"[0-9a-f]{24,}", re.IGNORECASE)
_ENCODED = re.compile(r"[A-Za-z0-9+/_:$.|-]{20,}={0,2}")
_MOST = 0.7  # This share of a sample must agree, since real columns hold a few odd values.


def _mostly(test: Callable[[str], object], sample: Sequence[str]) -> bool:
    return bool(sample) and sum(bool(test(value)) for value in sample) >= _MOST * len(sample)


def are_password_hashes(sample: Sequence[str]) -> bool:
    """One is enough, since no ordinary value starts as a password hash does."""
    return any(PASSWORD_HASH.match(value) for value in sample)


def are_tokens(sample: Sequence[str]) -> bool:
    """A token inside prose or JSON is left to redaction, which keeps the rest readable."""
    return _mostly(_is_token, sample)


def are_card_numbers(sample: Sequence[str]) -> bool:
    return _mostly(_is_card_number, sample)


def are_social_security_numbers(sample: Sequence[str]) -> bool:
    return _mostly(_SOCIAL_SECURITY_NUMBER.fullmatch, sample)


def are_random(sample: Sequence[str]) -> bool:
    return _mostly(_is_random, sample)


def _is_token(value: str) -> bool:
    return (" " not in value or value.startswith("-----")) and holds_a_shaped_secret(value)


def _is_card_number(value: str) -> bool:
    digits = re.sub(r"[ -]", "", value)
    if not _CARD.fullmatch(digits):
        return False
    # This is Luhn's check, which every card number passes.
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(each, 10)) for each in weighted) % 10 == 0


def _is_random(value: str) -> bool:
    if _HEXADECIMAL.fullmatch(value):
        return not value.isdigit() and len(set(value)) >= 8
    if not _ENCODED.fullmatch(value) or _UUID.search(value):
        return False
    # Names, paths and references have short parts, and seldom switch between kinds of character.
    part = max(re.split(r"[:$.|]|(?<=[a-z]{2})[-_/](?=[a-z]{2})", value), key=len)
    kinds = [(each.isdigit(), each.isupper()) for each in part if each.isalnum()]
    switches = sum(left != right for left, right in pairwise(kinds))
    needed = 0.25 if any(each.isdigit() for each in part) else 0.4
    separators = len(part) - len(kinds)
    return len(kinds) >= 16 and switches >= needed * len(kinds) and separators <= len(part) / 8
