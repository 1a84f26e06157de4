"""Reading a request for a custom action, look-up or command: "refund 20 on order 1042".

After the first word of the action's name come, in any order, the rest of that name, arguments and
little words. A value with no name goes to each parameter that it fits; if that leaves two
readings, the request is ambiguous.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from sayso_core import exact_json
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Action
from sayso_core.text.names import readable
from sayso_workers.providers.local.asking.questions import either, usage
from sayso_workers.providers.local.parameters import Parameter, noun_of, signature
from sayso_workers.providers.local.reading import Reading
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.slots.row_slots import composite_key
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.columns import kind_of
from sayso_workers.providers.local.words.names import inflections, split

_LITTLE = lexicon.words("the a an of for on to from with in at by as into about and me 's , : ( )")
_LINKS = lexicon.words("= : is of to as # id number")
_POINTERS = lexicon.words("this these those selected them")
_ASKING = lexicon.words("show get check find look what 's")
_BEFORE_A_NAME = _ASKING | lexicon.words("issue process run call do make give me is up a an the")
_MOVES = lexicon.words("move transfer send ship assign reassign copy reschedule change switch")
_DIRECTIONS = lexicon.words("from to into")
_DIFFERENCES = lexicon.words("delta change by difference increment adjustment offset")


class _Partial(NamedTuple):
    at: int
    unsaid: tuple[str, ...]  # These words of the action's name have not been read yet.
    given: tuple[tuple[Parameter, Any], ...] = ()
    complete: bool = True  # It is false just after a little word, since more must follow.


def readings(reading: Reading, start: int) -> Iterator[tuple[int, list[Call]]]:
    """Yield each custom call that starts here, with where it ends."""
    if not reading.vocabulary.custom:
        return
    text = reading.text
    after = text.skip(start, _BEFORE_A_NAME)
    asking = any(text.word(at) in _ASKING for at in range(start, after))
    for at in range(start, min(after, start + 4) + 1):
        openers = reading.vocabulary.openers.get(text.name(at), [])
        nearby = {text.name(near) for near in range(at + 1, at + 30)} if openers else set()
        nearby |= {other for word in nearby for other in inflections(word)} | _LITTLE
        reading.spend(len(openers) // 4)
        for action, unsaid in openers:
            if nearby.issuperset(unsaid) and not (asking and at > start and action.kind == "write"):
                yield from _Request(reading, action, at).readings(unsaid)


class _Request:
    def __init__(self, reading: Reading, action: Action, start: int) -> None:
        self.reading, self.text = reading, reading.text
        self.action, self.signature = action, signature(action)
        self.start = start

    def readings(self, unsaid: tuple[str, ...]) -> Iterator[tuple[int, list[Call]]]:
        pending = [_Partial(self.start + 1, unsaid)]
        seen = set(pending)
        while pending:
            partial = pending.pop()
            self.reading.spend(5)
            if partial.complete and not partial.unsaid and (calls := self._calls(partial)):
                yield partial.at, calls
            for after in self._steps(partial):
                if after not in seen:
                    seen.add(after)
                    pending.append(after)
        if named := [partial for partial in seen if partial.complete and not partial.unsaid]:
            self._wonder(named)

    def _wonder(self, partials: list[_Partial]) -> None:
        """Ask about the readings that got furthest."""
        reading, at = self.reading, max(partial.at for partial in partials)
        columns = [parameter.column for parameter in self.signature.parameters]
        hint = f'For example: "{usage(self.action, columns)}".'
        lacking = {tuple(self._missing(partial)) for partial in partials if partial.at == at}
        if not reading.at_break(at):
            rest = self.text.span(at, min(at + 6, len(self.text)))[:60]
            reading.wonder(at, f'What does "{rest}" mean for {self.action.name}? {hint}')
        elif len(lacking) > 1:
            reading.wonder(at + 1, f"Which value is which? Name each one. {hint}")
        elif missing := lacking.pop():
            names = either((readable(name) for name in missing), "and")
            gap = reading.gap(at, at, f", {missing[0]} " if len(missing) == 1 else ", ")
            question = f"{self.action.name} also needs the {names}. What should it be? {hint}"
            reading.wonder(at + 1, question, gap)

    def _missing(self, partial: _Partial) -> list[str]:
        given = dict(partial.given)
        parameters = self.signature.parameters
        return [p.column.name for p in parameters if p.column.required and p not in given]

    def _calls(self, partial: _Partial) -> list[Call]:
        if self._missing(partial):
            return []
        given = dict(partial.given)
        arguments = {p.column.name: _plain(p, value) for p, value in given.items()}
        for parameter, value in given.items():
            if not parameter.many and not parameter.parts and isinstance(value, tuple):
                # "Refund 20 on orders 1 and 2" could mean 20 each or 20 in all.
                if any(p is not parameter and p.column.type != "text" for p in given):
                    return []
                name = parameter.column.name
                return [Call(name=self.action.name, arguments=arguments | {name: v}) for v in value]
        return [Call(name=self.action.name, arguments=arguments)]

    def _steps(self, partial: _Partial) -> Iterator[_Partial]:
        text, (at, unsaid, given, _) = self.text, partial
        if self._says(unsaid, at):
            yield _Partial(at + 1, unsaid[1:], given)
        if text.word(at) in _LITTLE and (
            partial.complete
            or text.word(at) in ("the", "a", "an")
            or text.word(at - 1) in (",", "and", ":")
        ):
            yield _Partial(at + 1, unsaid, given, text.word(at) == ")")
        free = [p for p in self.signature.parameters if all(p is not known for known, _ in given)]
        for parameter in free:
            for end, value in (*self._named(parameter, at), *self._unnamed(parameter, at)):
                bound = (*given, (parameter, value))
                twin = self.signature.twin(parameter)
                if twin and twin in free and self._is_pair(parameter, at, value):
                    bound = (*given, (parameter, value[0]), (twin, value[1]))
                yield _Partial(end, unsaid, bound)
                named = self._mention(parameter, text.skip(at, _POINTERS))
                if named and (rest := self._unsaid_after(unsaid, at, named)) != unsaid:
                    yield _Partial(end, rest, bound)

    def _is_pair(self, parameter: Parameter, at: int, value: Any) -> bool:
        """Return whether two rows are named with no word on which is which, as in "customers 3 and
        4".
        """
        mention = self.signature.names.at(self.text, at)
        singled_out = mention and list(mention.meanings) == [parameter]
        return isinstance(value, tuple) and len(value) == 2 and not singled_out

    def _unsaid_after(self, unsaid: tuple[str, ...], at: int, end: int) -> tuple[str, ...]:
        """In "cancel order 5", one word names both the action and its parameter."""
        at = self.text.skip(at, _POINTERS)
        while at < end and self._says(unsaid, at):
            unsaid, at = unsaid[1:], at + 1
        return unsaid

    def _says(self, unsaid: tuple[str, ...], at: int) -> bool:
        return bool(unsaid) and self.text.name(at) in {unsaid[0], *inflections(unsaid[0])}

    def _mention(self, parameter: Parameter, at: int) -> int | None:
        """Return where a name for this parameter ends, if one starts here."""
        mention = self.signature.names.at(self.text, at)
        if mention and parameter in mention.meanings:
            return mention.end
        tables, target = self.reading.vocabulary.tables, parameter.column.references
        named = tables.at(self.text, at)
        if target and named and any(table in named.meanings for table in tables.get(target)):
            return named.end
        return None

    def _named(self, parameter: Parameter, at: int) -> Iterator[tuple[int, Any]]:
        text, column = self.text, parameter.column
        if column.references and (selected := self._selected(parameter, at)):
            yield selected
        refused = text.word(at) == "without" and column.type == "boolean"
        if refused and (end := self._mention(parameter, at + 1)):
            yield end, False
        if self._after_a_role(at) or (end := self._mention(parameter, at)) is None:
            return
        if column.type == "boolean":
            yield end, True
        if column.references and text.word(at) in _DIRECTIONS:  # "from account 1"
            noun = noun_of(column.references).at(text, end + (text.word(end) == "the"))
            end = noun.end if noun else end
        if text.word(end) == "to" and not self._takes("to", parameter):
            return
        start = end + (text.word(end) in _LINKS)
        yield from self._values(parameter, start)

    def _after_a_role(self, at: int) -> bool:
        """After "from", "to" or "into", a value belongs to the parameter which that word names."""
        at -= 1 + (self.text.word(at - 1) == "the")
        if self.text.word(at) == "from" and self.text.word(self.start) in _MOVES:
            return True
        return self.text.word(at) in _DIRECTIONS and bool(self.signature.names.at(self.text, at))

    def _selected(self, parameter: Parameter, at: int) -> tuple[int, Any] | None:
        selection, text = self.reading.selection, self.text
        if not selection or text.word(at) not in _POINTERS:
            return None
        target = parameter.column.references or ""
        tables = self.reading.vocabulary.tables
        same = set(tables.get(selection.table)) & set(tables.get(target))
        if not (same or noun_of(target).get(selection.table)) or parameter.parts:
            return None
        keys = tuple(key for key in selection.keys if not isinstance(key, dict))
        if len(keys) != len(selection.keys) or (text.word(at) == "this" and len(keys) > 1):
            return None
        end = self._mention(parameter, at + 1) or at + 1
        return end, keys if parameter.many or len(keys) > 1 else keys[0]

    def _takes(self, preposition: str, parameter: Parameter) -> bool:
        """ "To 10" is a new value and "by 10" is a difference; a parameter is only one of them."""
        column = parameter.column
        if column.type not in literals.NUMERIC or column.references:
            return preposition != "by" or bool(column.references)
        name = split(column.name)
        sets = self.text.word(self.start) in ("set", "change", "update") or name[0] in ("new", "to")
        sets = sets and _DIFFERENCES.isdisjoint(name)
        return {"to": sets, "by": not sets, "from": False}.get(preposition, True)

    def _unnamed(self, parameter: Parameter, at: int) -> Iterator[tuple[int, Any]]:
        text, column = self.text, parameter.column
        if column.type == "boolean" or not self._takes(text.word(at - 1), parameter):
            return
        if self.signature.names.at(text, at) and not column.choices:
            return
        before = self.signature.names.at(text, at - 1)
        claimed = before and before.end == at and parameter not in before.meanings
        if self._after_a_role(at) or (claimed and text.word(at)[:1].isdigit()):
            return
        role = (
            self.signature.names.at(text, at - 2) if before and self._after_a_role(at - 1) else None
        )
        if role and parameter not in role.meanings:
            return  # In "into account 4", the noun does not hide the word before it.
        if text.word(at - 1) == "and" or (text.word(at - 1) == "," and text.word(at).isdigit()):
            return  # "refund order 20 and 30" gives no amount
        if column.type == "text" and not column.choices and self._is_grammar(at):
            return
        if column.references and text.plain(at):
            return
        rivals = [p for p in self.signature.parameters if _alike(p, parameter)]
        # An optional parameter takes a value with no name only if nothing else could.
        sure = column.required or all(p.column.references for p in rivals if p is not parameter)
        for end, value in self._values(parameter, at):
            if (unit := self._mention(parameter, end)) and column.type in literals.NUMERIC:
                yield unit, value  # "7 days"
            bare = column.type == "text" and not column.choices and text.quoted(at) is None
            marked = kind_of(column.name) == "email" or text.word(at - 1) == ":"
            if sure and (not bare or column.required or marked):
                yield end, value

    def _is_grammar(self, at: int) -> bool:
        said = self.text.name(at) in split(self.action.name) or self.text.word(at) in _LITTLE
        return self.text.plain(at) and (said or self.text.word(at) in lexicon.CLAUSE_WORDS)

    def _values(self, parameter: Parameter, at: int) -> Iterator[tuple[int, Any]]:
        reading, column = self.reading, parameter.column
        if parameter.parts:
            if not parameter.many and (found := composite_key(self.text, parameter.parts, at)):
                yield found[0], tuple(found[1])
        elif column.references or parameter.many:
            for end, keys in literals.keys(reading, column, at):
                yield end, tuple(keys) if parameter.many or len(keys) > 1 else keys[0]
        else:
            for end, value in literals.read(reading, None, column, at):
                if column.type != "text" or not self._holds_an_argument(parameter, at, end):
                    yield end, value

    def _holds_an_argument(self, parameter: Parameter, start: int, end: int) -> bool:
        mentions = (self.signature.names.at(self.text, at) for at in range(start, end))
        return not parameter.column.choices and any(
            mention and parameter not in mention.meanings for mention in mentions
        )


def _alike(one: Parameter, other: Parameter) -> bool:
    types = {one.column.type, other.column.type}
    if one.column.choices or other.column.choices:
        return one is other
    return len(types) == 1 or types <= set(literals.NUMERIC)


def _plain(parameter: Parameter, value: Any) -> Any:
    if parameter.parts:
        return {part.name: item for part, item in zip(parameter.parts, value, strict=True)}
    if parameter.column.type == "json" and isinstance(value, str):
        with suppress(ValueError):
            return exact_json.loads(value)
    return list(value) if isinstance(value, tuple) else value
