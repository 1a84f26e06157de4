"""Exceptions as log fields, without what promise 8 keeps out of logs."""

import traceback
from collections.abc import Iterable
from typing import Any

from sayso_core.text.redaction import Redactor

_DRIVERS = ("sqlalchemy", "psycopg", "sqlite3")
_LONGEST = 2000


def describe(
    error: BaseException, given: Any = None, secrets: Iterable[str] = ()
) -> dict[str, str]:
    """Describe an error for the log. `given` is the failed code's input, which may hold secrets."""
    redactor = Redactor(secrets)
    redactor.learn(given)
    kind = type(error)
    if kind.__module__.startswith(_DRIVERS):
        # A driver's text can hold a whole row.
        text = str(getattr(getattr(error, "orig", error), "sqlstate", ""))
    else:
        text = redactor.text(str(error))[:_LONGEST]
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": f"{kind.__name__}: {text}",
        "trace": " > ".join(f"{f.filename}:{f.lineno} {f.name}" for f in frames[-8:]),
    }
