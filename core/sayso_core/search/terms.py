"""The terms that a run is indexed by.

A term is a word or a mark. A word comes from the run's audit entries, and is either public or
private, so that a search can leave out what its caller may not see. A mark is the hash of a fact,
such as "its requester is ana".
"""

import hashlib
import re
from collections.abc import Collection, Iterable
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any

from sayso_core.oversight.audit import public_part
from sayso_core.review.row_keys import row_id
from sayso_core.search.matches import Term
from sayso_core.search.words import texts_in, words_of
from sayso_core.values import JsonObject

MAX_WORDS = 3000  # This many are taken from one audit entry.
SHORTEST_PREFIX = 3
SHORTEST_ID = 6

PUBLIC, PRIVATE = "w", "v"
_ID_START, _ID_END = "i", "j"
_LONGEST_WORD = 60
_ABOUT_TABLES = ("changes", "groups", "tallies", "rows")
_SHORTEST_DIGEST = 24
_DIGEST = re.compile(f"[0-9a-f]{{{_SHORTEST_DIGEST},}}")
_RUN_ID_PART = re.compile(f"[0-9a-f]{{{SHORTEST_ID},25}}")


class Mark(StrEnum):
    # These stay for as long as the audit does.
    PERSON = auto()  # They asked for the run, decided on it, or are its agent.
    TABLE = auto()
    ACTION = auto()
    ROW = auto()  # The run was handed this row, or changes one that points at it.

    # These say how the run stands now, and go when it is pruned.
    TENANT = auto()
    STATE = auto()
    REQUESTER = auto()
    SUBMITTER = auto()
    CONVERSATION = auto()
    DECIDER = auto()  # The review asks for "anyone", "others" or "requester".
    DECIDER_ROLE = auto()
    AUTHOR = auto()  # They do not count where a ruling asks for "others".
    VOTER = auto()


@lru_cache(maxsize=4096)
def mark(kind: Mark, value: str = "") -> Term:
    fact = f"{kind} {value}".encode(errors="replace")
    return Term("m" + hashlib.blake2b(fact, digest_size=8).hexdigest())


def word_term(visibility: str, word: str) -> Term:
    return Term(visibility + _spelled(word), _is_prefix(word))


def matches_word(word: str, among: Collection[str]) -> bool:
    """Apply the index's rule for a search's word to words that are at hand."""
    return word in among or (_is_prefix(word) and any(other.startswith(word) for other in among))


def _is_prefix(word: str) -> bool:
    """A number matches only whole, so that a search for order 5 does not find order 51."""
    return len(word) >= SHORTEST_PREFIX and not word[0].isdigit()


def id_terms(run_id: str) -> list[Term]:
    """Match a run id by its start or its end, if this text can be part of one."""
    if not _RUN_ID_PART.fullmatch(run_id):
        return []
    return [Term(_ID_START + run_id, True), Term(_ID_END + run_id[::-1], True)]


def of_entry(kind: str, actor: str, detail: JsonObject) -> set[str]:
    """Return the terms that an audit entry adds to its run."""
    public = _words([kind, actor, public_part(kind, detail)])
    private = [word for word in _words(detail) if word not in public]
    found = _terms(PUBLIC, list(public)) | _terms(PRIVATE, private)

    people = (actor, detail.get("through"), detail.get("agent"))
    marks = [mark(Mark.PERSON, name.casefold()) for name in people if isinstance(name, str)]
    shown = _listed(detail.get("review") or detail.get("receipt") or {})
    tables = {row["table"] for part in _ABOUT_TABLES for row in shown.get(part, ())}
    marks += [mark(Mark.TABLE, table) for table in tables]
    references = [each for row in shown.get("changes", ()) for each in row.get("references", ())]
    plan = _listed(detail.get("plan", {}))
    planned = [row for part in ("changes", "rows") for row in plan.get(part, ())]
    for row in [*shown.get("rows", ()), *references, *planned][:MAX_WORDS]:
        marks.append(mark(Mark.ROW, f"{row['table']} {row_id(row['key'])}"))
    return found | {term.text for term in marks}


def _listed(shown: JsonObject) -> JsonObject:
    """If the changes are paged, the entry has only their groups and a sample."""
    if summary := shown.get("summary"):
        return shown | {"changes": summary.get("sample", ()), "groups": summary["groups"]}
    return shown


def of_run_id(run_id: str) -> set[str]:
    return {term.text for term in id_terms(run_id)}


def of_actions(names: Iterable[str]) -> set[str]:
    return {mark(Mark.ACTION, name).text for name in names}


def of_public_text(text: str) -> set[str]:
    return _terms(PUBLIC, words_of(text))


def _terms(visibility: str, words: list[str]) -> set[str]:
    return {
        visibility + (word if len(word) < _SHORTEST_DIGEST and word.isascii() else _spelled(word))
        for word in words[:MAX_WORDS]
    }


def _words(value: Any) -> dict[str, None]:
    return dict.fromkeys(words_of(" ".join(texts_in(value))))


def _spelled(word: str) -> str:
    if _DIGEST.fullmatch(word):
        # A digest is spelled as a number, or the name "Ada" would match one in every 4,096.
        return "0" + word[:16]
    if not word.isascii():
        word = word.encode("unicode_escape").decode().replace("\\", "")
    return word[:_LONGEST_WORD]
