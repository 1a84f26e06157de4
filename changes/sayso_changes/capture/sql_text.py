"""Reading an action's SQL. This catches mistakes in the app's own code; it is no sandbox."""

import re
from functools import lru_cache

_NOT_CODE = re.compile(
    r"""--[^\n]*|/\*.*?\*/|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(\$\w*\$).*?\1""", re.DOTALL
)
_BODY = re.compile(r"^(\s*create\s[^;]*?)\bbegin\b.*?;\s*end\b", re.IGNORECASE | re.DOTALL)
_ENDS = re.compile(
    r"(?:^|;)\s*(commit|end|abort|begin|start|truncate|prepare\s+transaction"
    r"|rollback(?!\s+((work|transaction)\s+)?to\b))\b",
    re.IGNORECASE,
)
_UNCOUNTABLE = re.compile(r"(?:^|;)\s*(alter|drop|grant|revoke|create(?!\s+temp))\b", re.IGNORECASE)
_READS = re.compile(
    r"[\s(]*($|(select|with|values|table|show|explain|describe|pragma|set|reset"
    r"|begin|start|savepoint|release|rollback|commit|end)\b)",
    re.IGNORECASE,
)
_WRITE_CLAUSE = re.compile(r"\binto\b|\bdelete\s+from\b|\bupdate\b[^;()]*\bset\b", re.IGNORECASE)


@lru_cache(maxsize=1024)
def only_reads(sql: str) -> bool:
    """A statement of an unknown kind counts as a write."""
    code = _NOT_CODE.sub(" ", sql)
    return all(map(_READS.match, code.split(";"))) and not _WRITE_CLAUSE.search(code)


@lru_cache(maxsize=1024)
def refused_verb(sql: str, previewed: bool) -> str | None:
    """Return what ends the transaction, or in a previewed action does what no review could show."""
    code = _BODY.sub(r"\1", _NOT_CODE.sub(" ", sql))
    match = _ENDS.search(code) or (_UNCOUNTABLE.search(code) if previewed else None)
    if not match and re.match(r"(?i)\s*do\b", code):
        match = re.search(r"(?i)\b(truncate)\b", sql)
    return match[1].split()[0].upper() if match else None
