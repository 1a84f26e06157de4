"""Where an unquoted text value may end.

Any words can be text, so this is where a request could be misread: "set the city to Paris if he
has moved". A stretch counts as a value only if nothing in it looks like more of the request.
"""

import re
from collections.abc import Iterator
from typing import Any

from sayso_core.text.folding import fold_name
from sayso_workers.providers.local.reading import Reading
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.columns import Kind
from sayso_workers.providers.local.words.names import EXACT, Mention
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table

LONGEST = 40  # tokens

PLACEHOLDER = re.compile(r"\[redacted(-\d+)?\]")
_PHONE = re.compile(r"\+?[\d(][\d ()./-]*\d(?: ?(?:x|ext\.?) ?\d+)?", re.IGNORECASE)
_LINKING = lexicon.JOINERS | lexicon.PREPOSITIONS
_GRAMMAR = lexicon.QUALIFIERS | lexicon.CLAUSE_WORDS | _LINKING
_STATES = ("in progress", "on hold", "in review", "in stock", "out of stock", "in transit", "to do")
# "Set the note to something polite" describes a value without giving it.
_DESCRIBING = lexicon.words(
    """that this what something anything his her their its uppercase lowercase empty blank match
    include say read default random more less"""
)
_FOUND_IN_TITLES = lexicon.words("Not If But Or When Where Who While Until Only After Before")


def ends(reading: Reading, table: Table | None, start: int, kind: Kind) -> Iterator[int]:
    text = reading.text
    if start >= len(text) or (text.joined(start) and text.tokens[start - 1].kind != "mark"):
        return
    depth = 0
    for at in range(start, min(start + LONGEST, len(text))):
        reading.spend()
        if _stops(reading, table, start, at, kind):
            return
        depth += (text.word(at) == "(") - (text.word(at) == ")")
        if depth < 0:
            return
        if not depth and _may_end(text, at + 1) and _is_whole(text, start, at + 1, kind):
            yield at + 1


def _is_grammar(text: Text, at: int) -> bool:
    """Lower case marks a word as grammar. So do capitals throughout, as in "Paris NOT Lyon"."""
    typed = text.tokens[at].text
    return text.plain(at) or text.shouted or (typed.isupper() and len(typed) > 1)


def _stops(reading: Reading, table: Table | None, start: int, at: int, kind: Kind) -> bool:
    """Return whether no value that begins at `start` can hold this token."""
    text = reading.text
    token, word = text.tokens[at], text.word(at)
    if token.kind == "quoted" or token.text[0] in "'`\u2018\u00ab":
        return word != "'s"
    if token.kind == "mark":
        if word == ":" and kind == "title":  # "2001: A Space Odyssey"
            return at == start or not text.joined(at) or _opens(text, at + 1)
        if word == ",":
            return at == start or kind not in ("address", "title", "prose") or _opens(text, at + 1)
        return word not in ("(", ")") or (at == start and kind != "phone")
    if at == start and token.text.isupper() and len(word) == 2 and not text.shouted:
        return False  # It is a code, such as the state OR.
    if word in lexicon.QUALIFIERS:
        opens_title = at == start or token.text in _FOUND_IN_TITLES
        if _is_grammar(text, at) or kind not in ("title", "prose") or not opens_title:
            return True
    if word in ("it", "them", "him", "her") and text.word(at - 2) == "and" and at - 2 > start:
        return True  # "... and archive it"
    if word in lexicon.CLAUSE_WORDS and kind != "prose":
        if _is_grammar(text, at) and len(word) > 1 and token.text not in ("IT", "US"):
            return True
        if at > start and kind != "title" and word in lexicon.NEGATIONS:
            return True
    if word == "and" and _opens_request(reading, table, at + 1):
        return True
    if word in ("to", "is") and any(text.word(i) in ("and", ",") for i in range(start, at)):
        return True  # "... and nickname to Bob", about a column that is not known
    if at > start and word in lexicon.TIMES and text.word(at - 1) in lexicon.PREPOSITIONS:
        return kind != "prose"
    return _names_schema(reading, table, start, at, kind)


def _opens(text: Text, at: int) -> bool:
    return text.plain(at) or text.word(at) in lexicon.VERBS or text.word(at) in lexicon.COURTESIES


def _opens_request(reading: Reading, table: Table | None, at: int) -> bool:
    text = reading.text
    at = text.skip(at, ("the", "then", "also"))
    if text.word(at) in lexicon.VERBS or text.name(at) in reading.vocabulary.openers:
        return True
    return bool(table and table.columns.at(text, at))


def _names_schema(reading: Reading, table: Table | None, start: int, at: int, kind: Kind) -> bool:
    text = reading.text
    column = table.columns.at(text, at) if table else None
    mentions: list[Mention[Any] | None] = [reading.vocabulary.tables.at(text, at), column]
    for mention in filter(None, mentions):
        after = text.word(mention.end)
        linked = at > start and text.word(at - 1) in _LINKING | {","}
        numbered = after.lstrip("#")[:1].isdigit()
        if kind == "prose":
            alone = at == start and reading.at_break(mention.end) and mention is column
            if (
                alone
                or text.word(at - 1) in (",", "all", "every")
                or (numbered and (linked or mention is not column))
            ):
                return True
        elif text.plain(at) or after == "'s" or (numbered and (at > start or kind != "title")):
            return True
        elif at > start and mention is column and mention.rank == EXACT:
            if linked or not (reading.at_break(mention.end) or _opens(text, mention.end)):
                return after != ","
        elif at == start and mention is column and mention.rank == EXACT:
            return reading.at_break(mention.end) or after in ("of", "to", "is")
    return False


def _may_end(text: Text, end: int) -> bool:
    """A value does not end in the middle of what was typed as one word."""
    if not text.joined(end) or text.word(end) in ("'s", ";"):
        return True
    return text.tokens[end].kind == "mark" and not (text.joined(end + 1) and text.name(end + 1))


def _is_whole(text: Text, start: int, end: int, kind: Kind) -> bool:
    value = text.span(start, end)
    words = [token.word for token in text.tokens[start:end]]
    if PLACEHOLDER.fullmatch(value):
        return True
    if words[-1] in (",", ":") or words[-1] in lexicon.COURTESIES or value.lower() in lexicon.NULLS:
        return False
    if words[-1] in _LINKING and text.plain(end - 1):
        return False
    if len(words) > 1 and text.plain(end - 1) and words[-1].endswith("ly") and kind != "prose":
        return False
    if value.lower() in _STATES:
        return True
    if kind == "phone":
        return bool(_PHONE.fullmatch(value))
    if kind in ("email", "link") or (kind != "prose" and ("@" in value or "://" in value)):
        return len(words) == 1 and ("@" in value if kind == "email" else words[0] not in _GRAMMAR)
    if text.plain(start) and (words[0] in _LINKING or words[0] in ("be", "is", "as")):
        return False
    if kind == "prose":
        return words[0] not in _DESCRIBING or not text.plain(start)
    if text.plain(start) and words[0] in lexicon.VAGUE and (len(words) == 1 or words[-1] in _VAGUE):
        return False
    if kind == "code":
        return len(words) == 1 or (len(words) == 2 and not any(map(text.plain, (start, start + 1))))
    return fold_name(value) in lexicon.COUNTRIES or _reads_as_a_name(text, start, end, kind)


_VAGUE = lexicon.VAGUE - {"new", "old"}


def _reads_as_a_name(text: Text, start: int, end: int, kind: Kind) -> bool:
    inner = range(start + 1, end)
    links = [at for at in inner if text.word(at) in _LINKING and _is_grammar(text, at)]
    if kind == "proper":
        if any(text.word(at) in lexicon.PREPOSITIONS | {"and", "&"} for at in links):
            return False
        trailing = not text.plain(start) and text.plain(end - 1) and text.word(end - 1) != "'s"
        return not trailing and end - start <= 5 and "(" not in map(text.word, inner)
    if text.plain(start) and text.plain(end - 1) and end - start == 3:
        return not links or text.word(start + 1) in ("and", "of", "&", "to")  # "rock and roll"
    for at in links:
        following = text.skip(at, _LINKING)
        if text.plain(start) or (following < end and text.plain(following)):
            return False
        if text.word(at) in lexicon.PREPOSITIONS and (
            text.shouted or kind == "other" or text.word(following)[:1] in "0123456789$#"
        ):
            return False
    return not any(text.word(at) == "(" and text.plain(at + 1) for at in inner)
