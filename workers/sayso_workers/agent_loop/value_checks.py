"""Checking the values in a proposed filter against the data, before the filter is trusted.

People misspell values, and type them in another letter case. In "city is paris" that finds
nothing, and in "city is not paris" it finds everything. Each check here is an ordinary find, so
row scopes, policy and the token's actions decide what it can see.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import repeat
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.actions.choices import MAX_CHOICES, Choice
from sayso_core.actions.tables import TableInfo
from sayso_core.models.providers import Reply
from sayso_core.text.folding import fold_name
from sayso_core.text.names import readable
from sayso_core.values import JsonObject
from sayso_workers.agent_loop.conditions import (
    column_of,
    is_text_equality,
    negations,
    revised_call,
    whatever_the_case,
    where_of,
)
from sayso_workers.agent_loop.parent_names import NamedParent, named_parent

# Returns the rows that a find gives, or None if the run may not make that find.
Find = Callable[[Call], Awaitable[list[JsonObject] | None]]

_CANDIDATES = 50  # This many stored values are ranked by likeness.
_OFFERED = 5
_ALIKE = 0.7
_NEAR_QUESTION = "Nothing matches exactly. Do you mean one of these?"


@dataclass(frozen=True)
class _Doubt:
    question: str
    readings: list[tuple[str, Call]]  # Each is a choice's label, and the call that it stands for.
    details: Sequence[str] = ()  # If there are any, each reading has one.


@dataclass(frozen=True)
class ValueChecks:
    catalog: Catalog
    find: Find
    offered: Sequence[Choice]  # The requester has seen these, and has answered.

    async def of(self, reply: Reply) -> Reply:
        """Return the reply as it is, with its values spelled as they are stored, or a question."""
        if reply.as_typed and reply.choices:
            reply = await self._try_searches(reply)
        if reply.as_typed and reply.choices:
            return await self._check_choices(reply)
        calls = list(reply.calls)
        for place, call in enumerate(calls):
            if (table := self._table(call)) is None or self._was_offered(call):
                continue
            outcome = await self._check(table, call, reply.as_typed)
            if isinstance(outcome, _Doubt):
                choices = [
                    Choice(
                        label=label,
                        detail=detail,
                        actions=(*calls[:place], revised, *calls[place + 1 :]),
                    )
                    for (label, revised), detail in zip(
                        outcome.readings, outcome.details or repeat(""), strict=False
                    )
                ]
                return Reply(question=outcome.question, choices=choices, usage=reply.usage)
            calls[place] = outcome
        return replace(reply, calls=calls) if calls != list(reply.calls) else reply

    async def _check(self, table: TableInfo, call: Call, as_typed: bool) -> Call | _Doubt:
        if as_typed and (parent := named_parent(self.catalog, table, call)):
            return await self._check_parent(table, parent)
        if (as_typed or not self._reads(call)) and (
            doubt := await self._check_negations(table, call)
        ):
            return doubt
        return (await self._check_spelling(table, call) if as_typed else None) or call

    async def _check_parent(self, table: TableInfo, parent: NamedParent) -> Call | _Doubt:
        noun, texts = readable(parent.table.name), parent.conditions
        question = f'More than one {noun} is named "{parent.name}". Which do you mean?'
        rows = await self._rows(parent.table, texts, MAX_CHOICES)
        if rows == []:
            rows = await self._rows(parent.table, [*map(whatever_the_case, texts)], MAX_CHOICES)
        if rows is None:
            return _Doubt(f"I cannot look up that {noun} by name. Can you ask with its key?", [])
        if len(rows) == 1:
            return await self._check(table, parent.kept_to(rows[0]), as_typed=True)
        if not rows:
            question = _NEAR_QUESTION
            for values in await self._near(parent.table, texts, []):
                meant = [each | {"value": v} for each, v in zip(texts, values, strict=True)]
                rows += await self._rows(parent.table, meant, _OFFERED) or []
        if not rows:
            question = f'No {noun} is named "{parent.name}". Can you ask again with its key?'
        readings = [(parent.label(row), parent.kept_to(row)) for row in rows[:MAX_CHOICES]]
        return _Doubt(question, readings, [parent.detail(row, rows) for row in rows])

    async def _check_choices(self, reply: Reply) -> Reply:
        """A choice is submitted as it stands, so its values are checked before it is offered."""
        questions, choices = [reply.question], []
        for choice in reply.choices:
            checked = await self.of(Reply(calls=choice.actions or (), as_typed=True))
            if checked.question:
                questions.append(checked.question)
                choices += [
                    each.model_copy(update={"detail": each.detail or choice.label})
                    for each in checked.choices
                ]
            else:
                choices.append(choice.model_copy(update={"actions": tuple(checked.calls) or None}))
        return replace(reply, question=" ".join(dict.fromkeys(questions)), choices=choices)

    async def _try_searches(self, reply: Reply) -> Reply:
        """A search changes nothing, so its readings are tried before anyone is asked."""
        batches = [choice.actions or () for choice in reply.choices]
        if not all(len(calls) == 1 and self._reads(calls[0]) for calls in batches):
            return reply
        hits, near = [], []
        for choice, (call,) in zip(reply.choices, batches, strict=True):
            table = self._table(call)
            outcome = table and await self._check_spelling(table, call)
            if isinstance(outcome, _Doubt):
                near += [
                    Choice(label=label, detail=choice.label, actions=(revised,))
                    for label, revised in outcome.readings
                ]
            elif not table or await self._matches(table, outcome or call) != []:
                hits.append(choice)
        if len(hits) == 1:
            return replace(reply, question="", choices=(), calls=hits[0].actions or ())
        if hits:
            return replace(reply, choices=hits)
        if near:
            return replace(reply, question=_NEAR_QUESTION, choices=near)
        return replace(reply, question="", choices=(), calls=batches[0])

    async def _check_negations(self, table: TableInfo, call: Call) -> _Doubt | None:
        for condition in negations(where_of(call)):
            owner = self._table_named(condition["via"][-1]) if condition.get("via") else table
            column = owner and column_of(owner, condition)
            if not owner or not column or column.type in ("enum", "boolean") or column.choices:
                continue
            value = condition["value"]
            is_text = column.type == "text" and isinstance(value, str)
            alike = {"column": column.name, "op": "matches" if is_text else "eq", "value": value}
            stored = await self._values(owner, [column.name], [alike])
            if stored and (not is_text or stored == [(value,)]):
                continue
            name, readings = readable(column.name), []
            if stored is None:
                problem = f'I cannot check whether any row has the {name} "{value}"'
            else:
                problem = f'No row has exactly the {name} "{value}"'
                if (value,) in stored:
                    problem = f'The {name} "{value}" is also stored in other spellings'
                readings = await self._kept_out(owner, call, condition, stored, is_text)
            readings.append((f'Go ahead with "{value}" as written', call))
            question = f'{problem}, so "not {value}" may take in rows that you mean to leave out.'
            return _Doubt(f"{question} Which do you mean?", readings)
        return None

    async def _kept_out(
        self,
        table: TableInfo,
        call: Call,
        condition: JsonObject,
        spellings: list[tuple[Any, ...]],
        is_text: bool,
    ) -> list[tuple[str, Call]]:
        """Other readings of a negation, each of which leaves out values that rows do hold."""
        if spellings:
            groups = [[value for (value,) in spellings]]
        elif is_text:
            plain = {"column": condition["column"], "value": condition["value"]}
            near = await self._near(table, [plain], [])
            every = near or await self._values(table, [condition["column"]], []) or []
            groups = [[value] for (value,) in every if value] if len(every) <= _OFFERED else []
        else:
            groups = []
        return [
            (
                "Not " + " or ".join(f'"{value}"' for value in values),
                revised_call(call, {id(condition): [condition | {"value": v} for v in values]}),
            )
            for values in groups
        ]

    async def _check_spelling(self, table: TableInfo, call: Call) -> Call | _Doubt | None:
        """Text is tried as typed first, since that is what an index can serve."""
        where = where_of(call)
        texts = [each for each in where if is_text_equality(table, each)]
        if not texts or await self._matches(table, call) != []:
            return None
        loose = revised_call(call, {id(each): [whatever_the_case(each)] for each in texts})
        if await self._matches(table, loose):
            return loose
        if any(each["op"] == "in" for each in texts):
            return None
        readings = []
        for values in await self._near(table, texts, [c for c in where if c not in texts]):
            meant = {id(c): [c | {"value": v}] for c, v in zip(texts, values, strict=True)}
            readings.append((" ".join(values), revised_call(call, meant)))
        return _Doubt(_NEAR_QUESTION, readings) if readings else None

    async def _near(
        self, table: TableInfo, texts: Sequence[JsonObject], others: Sequence[JsonObject]
    ) -> list[tuple[Any, ...]]:
        """Stored values that hold what was typed, or that share its start or end and look alike."""
        columns, typed = [each["column"] for each in texts], [each["value"] for each in texts]
        for parts in ([slice(None)], [slice(3), slice(-3, None)]):
            where = [
                {"any": [{"column": name, "op": "contains", "value": text[p]} for p in parts]}
                for name, text in zip(columns, typed, strict=True)
            ]
            found = await self._values(table, columns, [*others, *where]) or []
            scored = [(min(map(_likeness, typed, values)), values) for values in found]
            scored.sort(key=lambda pair: -pair[0])
            if near := [values for score, values in scored[:_OFFERED] if score >= _ALIKE]:
                return near
        return []

    async def _values(
        self, table: TableInfo, columns: list[str], where: Sequence[JsonObject]
    ) -> list[tuple[Any, ...]] | None:
        arguments = {"where": list(where), "group_by": columns, "limit": _CANDIDATES}
        rows = await self.find(Call(name=f"find_{table.name}", arguments=arguments))
        return None if rows is None else [tuple(row[name] for name in columns) for row in rows]

    async def _matches(self, table: TableInfo, call: Call) -> list[JsonObject] | None:
        """A plain search is its own check, and the turn then uses what it found."""
        if self._reads(call) and call.arguments.keys() <= {"where", "columns", "order_by", "limit"}:
            return await self.find(call)
        return await self._rows(table, where_of(call))

    async def _rows(
        self, table: TableInfo, where: list[JsonObject], limit: int = 1
    ) -> list[JsonObject] | None:
        arguments = {"where": where, "limit": limit}
        return await self.find(Call(name=f"find_{table.name}", arguments=arguments))

    def _table(self, call: Call) -> TableInfo | None:
        action = self.catalog.get(call.name)
        return action.table if action and where_of(call) else None

    def _table_named(self, name: Any) -> TableInfo | None:
        action = self.catalog.get(f"find_{name}")
        return action.table if action else None

    def _reads(self, call: Call) -> bool:
        action = self.catalog.get(call.name)
        return bool(action and action.kind == "read")

    def _was_offered(self, call: Call) -> bool:
        seen = (each for choice in self.offered for each in choice.actions or ())
        return any((each.name, each.arguments) == (call.name, call.arguments) for each in seen)


def _likeness(typed: str, stored: str) -> float:
    ratio = SequenceMatcher(None, fold_name(typed)[:200], fold_name(stored)[:200]).ratio()
    return max(ratio, _ALIKE) if fold_name(typed) in fold_name(stored) else ratio
