"""What a token could begin, so that the matcher passes over the patterns that cannot start there.

A token's cues are its own word, if the grammar has it, and each kind below that it may be.
"""

from collections.abc import Container, Sequence

from sayso_workers.providers.local.reading import Cues
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

# No word has capitals, so none can be taken for one of these.
_TABLE, _COLUMN, _STATE, _NOT_PLAIN = "TABLE", "COLUMN", "STATE", "NOT PLAIN"

# These slots read no token and raise no doubt.
_SILENT = lexicon.words(
    """flag do implied link the best sort op reop null present truth target measure of_column
    measured group no_column"""
)
# These others do nothing at a token that has none of their cues. The rest are tried everywhere.
OPENINGS: dict[str, Cues] = dict.fromkeys(_SILENT, frozenset()) | {
    "table": frozenset({_TABLE}),
    "column": frozenset({_COLUMN}),
    "parent": frozenset({_COLUMN}),
    "named_parent": frozenset({_COLUMN, _NOT_PLAIN}),
    "state": frozenset({_STATE}),
    "label:person": frozenset({_NOT_PLAIN}),
    "place": frozenset({_NOT_PLAIN}),
    "limit": frozenset({_NOT_PLAIN, *lexicon.NUMBERS}),
}


class CuesByPlace(dict[int, Cues]):
    """The cues of each token, for a request about one of `tables`."""

    def __init__(
        self, text: Text, words: Container[str], vocabulary: Vocabulary, tables: Sequence[Table]
    ) -> None:
        self._text, self._words = text, words
        self._names = [(_TABLE, vocabulary.tables.prefixes)]
        for table in tables:
            self._names += (_COLUMN, table.columns.prefixes), (_STATE, table.states.prefixes)

    def __missing__(self, at: int) -> Cues:
        token = self._text.token(at)
        cues = [] if token.plain else [_NOT_PLAIN]
        if token.word in self._words:
            cues.append(token.word)
        for cue, prefixes in self._names:
            if token.name in prefixes:
                cues.append(cue)
        found = self[at] = frozenset(cues)
        return found
