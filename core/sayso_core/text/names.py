"""Names from a schema, as a person would say them."""

import re

_BOUNDARY = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def readable(name: str) -> str:
    """Both `SupportRepId` and `support_rep_id` read "support rep id"."""
    return _BOUNDARY.sub(" ", name).strip().lower() or name
