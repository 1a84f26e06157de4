"""A request that is only a name or an email address, such as "find Badger", with no table."""

from sayso_core.actions.calls import Call
from sayso_core.actions.choices import Choice
from sayso_core.text.names import readable
from sayso_workers.providers.local.reading import Condition, Unclear
from sayso_workers.providers.local.table_calls import where_json
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

_VERBS = ("find", "show", "search", "look", "lookup", "get")
_MAX_TABLES = 12  # Each one is searched before anyone is asked.
_LONGEST_NAME = 4


def searches_for_name(text: Text, vocabulary: Vocabulary) -> Unclear | None:
    """Return the question of where to look, with a search of each table as a choice."""
    has_verb = text.word(0) in _VERBS
    start = text.skip(1, ("me", "for", "up")) if has_verb else 0
    end = len(text) - (text.word(len(text) - 1) in (".", "?"))
    words = [text.word(at) for at in range(start, min(end, start + _LONGEST_NAME + 1))]
    is_email = len(words) == 1 and "@" in words[0]
    if not 0 < len(words) <= _LONGEST_NAME or not (is_email or all(map(str.isalpha, words))):
        return None
    is_grammar = any(word in lexicon.NOT_NAMES for word in words)
    if is_grammar or any(vocabulary.mentions(text, 0, end)) or (not has_verb and text.plain(0)):
        return None
    name = text.span(start, end)
    choices = [
        Choice(
            label=table.noun,
            detail=" and ".join(readable(each.column.name) for each in where),
            actions=(Call(name=find, arguments={"where": where_json(where)}),),
        )
        for table in vocabulary.by_name.values()
        if (find := table.actions.get("find"))
        for where in _ways_to_be_named(table, name)
    ]
    if not 0 < len({choice.label for choice in choices}) <= _MAX_TABLES:
        return None
    return Unclear(f'Where should I look for "{name}"?', choices=tuple(choices))


def _ways_to_be_named(table: Table, name: str) -> list[list[Condition]]:
    if "@" in name:
        return [[Condition(column, "eq", name)] for column in table.columns.get("email")]
    if table.title:
        return [[Condition(table.title, "eq", name)]]
    parts = name.split()
    if table.person and len(parts) == 2:
        return [[Condition(c, "eq", part) for c, part in zip(table.person, parts, strict=True)]]
    return [[Condition(column, "eq", name)] for column in table.person or () if len(parts) == 1]
