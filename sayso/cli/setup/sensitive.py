"""Columns that should probably be hidden, going by their names."""

import re

from inflection import underscore

from sayso_core.text.redaction import is_secret_key

_SENSITIVE = re.compile(
    r"""(^|_)(
        ssn | social_?(security|insurance)(_?(number|num|no))?
      | (national|tax|taxpayer)_?(id|insurance)(_?(number|num|no))? | (tax|passport)_?(number|no)
      | passport | drivers?_?licen[cs]e(_?(number|no))?
      | (credit|debit)_?card(_?(number|num|no))? | (card|cc)_?(number|num|no|pan) | pan | cv[vc]2?
      | iban | (bank_?)?(account|routing)_?(number|num|no) | bank_?account | sort_?code
      | pin(_?code)? | pass | pw | salt | t?otp(_?(seed|key))? | mfa_?(seed|key)
      | (recovery|backup|security|verification)_?codes? | security_?answer
      | (session|encryption|license)_?key | session_?(id|data)
    )(_(hash|hashed|digest|encrypted|enc|ciphertext|plain))?$""",
    re.VERBOSE,
)


def looks_secret(column: str, kind: str | None) -> bool:
    """A flag or a date, such as has_password, only speaks of a secret."""
    if kind in ("boolean", "date", "datetime"):
        return False
    words = re.sub(r"[\W_]+", "_", underscore(column))
    return is_secret_key(column) or bool(_SENSITIVE.search(words))
