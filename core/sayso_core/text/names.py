"""Names from a schema, as a person would say them."""

import re
from functools import lru_cache
from string import punctuation

_BOUNDARY = re.compile(
    rf"[\s{re.escape(punctuation)}]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{{2}})"
)


@lru_cache(maxsize=4096)
def readable(name: str) -> str:
    """Both `SupportRepId` and `support_rep_id` read "support rep id"."""
    return _BOUNDARY.sub(" ", name).strip().lower() or name
