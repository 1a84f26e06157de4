"""Whether an intent plainly speaks of one row, so that several matches deserve a question."""

import re
from functools import lru_cache

from inflection import pluralize, singularize, underscore

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import TableInfo
from sayso_core.models.providers import Prompt
from sayso_core.values import JsonObject

_QUOTED = re.compile(r"\"[^\"]{0,500}\"|“[^”]{0,500}”|(?<!\w)'[^']{0,500}'|(?<!\S)[^\s@]+@\S+")
_MANY = re.compile(r"\b(all|any|both|each|every\w*|these|those|whichever)\b")
_ROWS = ("row", "record", "entry", "account")


def is_singular(prompt: Prompt, action: Action, arguments: JsonObject) -> bool:
    if action.table is None or action.operation not in ("update", "delete"):
        return False
    if prompt.selection and prompt.selection.table == action.table.name:
        return False  # The requester has picked the rows.
    where = arguments.get("where")
    if isinstance(where, list) and any(isinstance(t, dict) and t.get("op") == "in" for t in where):
        return False
    one, several = _mentions(action.table)
    words = _words(prompt.intent)
    return bool(one.search(words)) and not several.search(words) and not _MANY.search(words)


@lru_cache(maxsize=8)
def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _QUOTED.sub(" ", text))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


@lru_cache(maxsize=1024)
def _mentions(table: TableInfo) -> tuple[re.Pattern[str], re.Pattern[str]]:
    names = [singularize(_words(n.rpartition(".")[2])) for n in (table.name, *table.aliases)]
    one = "|".join(name.replace(" ", " ?") for name in names)
    several = "|".join(pluralize(name).replace(" ", " ?") for name in names)
    # "customer emails" and "customer records" are plural too.
    parts = {*_ROWS, *(word for c in table.columns for word in _words(underscore(c.name)).split())}
    tails = "|".join(pluralize(part) for part in parts if pluralize(part) != part)
    return re.compile(rf"\b({one})\b"), re.compile(rf"\b({several}|({one}) ({tails}))\b")
