"""Reading a whole intent: one or more requests, with every word accounted for."""

from collections.abc import Iterator

from sayso_core.actions.calls import Call
from sayso_core.state.runs import Selection
from sayso_workers.providers.local import custom
from sayso_workers.providers.local.asking import second_readings
from sayso_workers.providers.local.asking.questions import ambiguous, explain, overview
from sayso_workers.providers.local.cues import CuesByPlace
from sayso_workers.providers.local.grammar import GRAMMAR
from sayso_workers.providers.local.name_search import searches_for_name
from sayso_workers.providers.local.patterns import distinct
from sayso_workers.providers.local.reading import Draft, Reading, Request, Unclear
from sayso_workers.providers.local.table_calls import calls_of
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

_OPENINGS = lexicon.phrases(
    """please, pls, plz, kindly, hi there, hi, hello, hey, ok, okay, now, just, also, then, and,
    next, finally, first, can you, could you, would you, will you, can we, could we, can i, could i,
    i want you to, i need you to, i'd like you to, i would like you to, i want to, i need to,
    i'd like to, i would like to, we need to, we want to, need to, i need, i want, let 's, lets,
    let me, go ahead and, -, *, \u2022"""
)
_CLOSINGS = lexicon.phrases(
    """please, pls, plz, thanks a lot, thanks, thank you very much, thank you, many thanks, thx, ty,
    cheers, for me, right now, now, asap"""
)
_STOPS = frozenset(".;!?,")
_LEADS = _STOPS | {":"}
_READINGS = 4  # At most this many are kept, to be offered as choices.
_WINDOW = 60  # A request names its table within this many tokens of its start.


def read(intent: str, vocabulary: Vocabulary, selection: Selection | None) -> list[Call]:
    """Return the only batch that the intent can mean, or raise Unclear."""
    reading = Reading(Text(intent), vocabulary, selection)
    text = reading.text
    if not len(text):
        raise Unclear(f"What would you like to do? {overview(vocabulary)}")
    # This holds the readings so far, by where the next request starts.
    pending: dict[int, list[list[Request]]] = {0: [[]]}
    while pending and (start := min(pending)) < len(text):
        before = pending.pop(start)
        for request in _requests(reading, start, before[0][-1].carried if before[0] else None):
            if (after := _next_start(reading, request.end)) is None:
                continue
            reading.advance(after)
            known = pending.setdefault(after, [])
            for earlier in before:
                reading.spend(len(earlier) // 10)
                requests = [*earlier, request]
                if len(known) < _READINGS and all(_calls(requests) != _calls(k) for k in known):
                    known.append(requests)
    readings = pending.get(len(text), [])
    if not readings:
        raise searches_for_name(text, vocabulary) or explain(reading)
    if len(readings) > 1:
        raise ambiguous(vocabulary, [_calls(requests) for requests in readings])
    calls = _calls(readings[0])
    reads = {call.name in vocabulary.reads for call in calls}
    if len(reads) > 1:
        raise Unclear("That both reads and changes. Which should come first? Send them separately.")
    if reads == {False}:
        second_readings.check(text, readings[0])
    return calls


def _calls(requests: list[Request]) -> list[Call]:
    return [call for request in requests for call in request.calls]


def _phrase(text: Text, at: int, phrases: lexicon.Phrases) -> int:
    for phrase in phrases.get(text.word(at), ()):
        if text.words[at : at + len(phrase)] == phrase:
            return at + len(phrase)
    return at


def _next_start(reading: Reading, end: int) -> int | None:
    """Return where the next request starts, if this one may end here."""
    text, at = reading.text, end
    for _ in range(8):
        at = text.skip(at, _STOPS)
        # "Apocalypse Now" does not end in a courtesy.
        courteous = at > end or text.plain(at) or text.shouted
        if not courteous or (after := _phrase(text, at, _CLOSINGS)) == at:
            break
        at = after
    reading.spend((at - end) // 4)
    separated = not _STOPS.isdisjoint(text.words[end:at])
    return at if at == len(text) or separated or text.word(at) in ("and", "then") else None


def _requests(reading: Reading, start: int, previous: str | None) -> Iterator[Request]:
    text, at, starts = reading.text, start, []
    for _ in range(8):
        starts.append(at := text.skip(at, _LEADS))
        if (at := _phrase(text, at, _OPENINGS)) == starts[-1]:
            break
    found = [Request(*option) for at in starts for option in custom.readings(reading, at)]
    yield from found
    # The app's own action wins over a table action that the same words could mean.
    taken = {request.end for request in found}
    rules = ["request"]
    joined = text.word(start) == "and" or text.word(start - 1) == ","
    if joined and previous:
        rules.append(f"next {previous}")
    if not (tables := _tables(reading, starts[-1])):
        return
    reading.advance(starts[-1], tables[0])
    reading.cues = CuesByPlace(text, GRAMMAR.words, reading.vocabulary, tables)
    drafts = [Draft(at, table) for table in tables for at in starts]
    for rule in rules + (["alone"] if start == 0 else []):
        for draft in distinct(GRAMMAR.rule(rule).match(reading, drafts)):
            after = _next_start(reading, draft.at)
            if after is None or draft.at in taken or not _stands_alone(reading, draft, after):
                continue
            try:
                yield Request(draft.at, calls_of(reading, draft), _carried(draft))
            except Unclear as unclear:
                reading.wonder(after + 1, unclear.question, unclear.gap)


def _carried(draft: Draft) -> str | None:
    """After a filter, "and" may go on with it: "delete invoices of customer 3 and customer 4"."""
    simple = "filtered" not in draft.flags and draft.operation != "find"
    return draft.operation if simple else None


def _stands_alone(reading: Reading, draft: Draft, after: int) -> bool:
    """With no verb, only a whole intent that names a table is taken for a search."""
    return "verbless" not in draft.flags or (after == len(reading.text) and "named" in draft.flags)


def _tables(reading: Reading, start: int) -> list[Table]:
    """Return the tables that a request which starts here could be about."""
    text, vocabulary = reading.text, reading.vocabulary
    window = text.words[start : start + _WINDOW]
    end = start + window.index(";") if ";" in window else None
    reading.spend(10)
    mentions = vocabulary.mentions(text, start, end or start + _WINDOW)
    named = list(dict.fromkeys(table for _, found in mentions for table in found.meanings))
    links = [link for table in named for link in vocabulary.links.get(table.info.name, ())]
    chosen = vocabulary.tables.get(reading.selection.table) if reading.selection else ()
    joining = [link for link in links if links.count(link) > 1]
    return list(dict.fromkeys([*named, *joining, *chosen])) or vocabulary.people[:10]
