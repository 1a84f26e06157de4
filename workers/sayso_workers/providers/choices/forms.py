"""The form that a model fills in for one task, and the call that Sayso builds from it."""

from collections.abc import Mapping
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.text.names import readable
from sayso_core.values import JsonObject
from sayso_workers.providers.choices.menus import SELECTED, Clause, Menu, Task
from sayso_workers.providers.local.asking.questions import example
from sayso_workers.providers.local.reading import Condition, Reading, Unclear
from sayso_workers.providers.local.table_calls import every_row, order_json, where_json
from sayso_workers.providers.local.words import lexicon

MAX_CHOICES = 800  # Hosted servers take 1,000 enum values in a schema.

_RANKING = lexicon.words(
    "top bottom first last limit highest lowest largest smallest biggest sorted sort ordered by"
)


def object_of(properties: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class Form:
    def __init__(self, reading: Reading, task: Task) -> None:
        self._reading, self._task = reading, task
        menu = self._menu = Menu(reading, task)
        table = task.table
        self.fields: dict[str, Mapping[str, Any]] = {}
        if task.action:
            self.fields["set"] = menu.arguments(task.action)
        if table and task.operation != "create":
            selected = reading.has_selected(table)
            self.fields["where"] = menu.conditions(table) | ({SELECTED: None} if selected else {})
        if table and task.operation in ("create", "update"):
            self.fields["set"] = menu.assignments(table, task.operation == "create")
        if task.operation == "find" and any(t.word in _RANKING for t in reading.text.tokens):
            self.fields |= {"order": menu.orders(), "limit": menu.limits()}
        self.needed = set(self.fields) if task.operation not in ("find", None) else set()
        if sum(map(len, self.fields.values())) > MAX_CHOICES:
            raise self.too_many_values()
        if any(not self.fields[name] for name in self.needed):
            raise self.incomplete()
        self.fields = {name: choices for name, choices in self.fields.items() if choices}

    def schema(self) -> JsonObject:
        return object_of(
            {
                name: {
                    "type": "array",
                    "items": {"type": "string", "enum": list(choices)},
                    "minItems": int(name in self.needed),
                    "maxItems": {"where": 3, "set": 8}.get(name, 1),
                }
                for name, choices in self.fields.items()
            }
        )

    def groups(self) -> list[tuple[str, list[str]]]:
        """Split each field's choices into sets of alternatives, of which at most one applies."""
        groups: dict[tuple[str, object], list[str]] = {}
        for name, choices in self.fields.items():
            for label, meaning in choices.items():
                subject: object = None
                if isinstance(meaning, Clause):
                    # A column takes one new value, but may be compared with several.
                    place = meaning.literal.tokens.start if name == "where" else None
                    subject = (meaning.column.name, place)
                groups.setdefault((name, subject), []).append(label)
        return [(name, labels) for (name, _), labels in groups.items()]

    def too_many_values(self) -> Unclear:
        return self._unclear("That holds too many values. Can you ask for one thing at a time?")

    def incomplete(self) -> Unclear:
        return self._unclear("Which rows and which values do you mean?")

    def call(self, answer: JsonObject) -> Call:
        picks = self._picks(answer)
        where: list[Clause] = [clause for clause in picks.get("where", ()) if clause]
        written: list[Clause] = picks.get("set", [])
        values = {clause.column.name: clause.literal.value for clause in written}
        if len(values) < len(written):
            raise self._unclear("I found two values for one column. Which do you mean?")
        if where and None in picks["where"]:
            raise self._unclear("Do you mean the selected rows, or the rows that match?")
        spans = [clause.literal.tokens for clause in where + written]
        self._check_coverage(spans + [literal.tokens for literal in picks.get("limit", ())])
        if self._task.operation != "find":
            self._check_nothing_is_left(where + written)
        if self._task.action:
            return Call(name=self._task.name, arguments=values)
        if self._task.operation == "create":
            return Call(name=self._task.name, arguments={"values": values})
        conditions = [Condition(column, op, literal.value) for column, op, literal in where]
        if self._task.table and not picks.get("where"):
            conditions += every_row(self._reading, self._task.table)
        arguments: JsonObject = {"where": where_json(conditions)} | (
            {"set": values} if values else {}
        )
        if picks.get("order"):
            arguments["order_by"] = order_json(picks["order"])
        if picks.get("limit"):
            arguments["limit"] = picks["limit"][0].value
        return Call(name=self._task.name, arguments=arguments)

    def _picks(self, answer: JsonObject) -> dict[str, list[Any]]:
        """The server may have ignored the schema, so each pick is looked up again."""
        if answer.keys() != self.fields.keys():
            raise off_the_menu()
        for name, picked in answer.items():
            if not isinstance(picked, list) or (name in self.needed and not picked):
                raise off_the_menu()
            if not all(isinstance(pick, str) and pick in self.fields[name] for pick in picked):
                raise off_the_menu()
        return {
            name: [self.fields[name][pick] for pick in dict.fromkeys(picked)]
            for name, picked in answer.items()
        }

    def _check_coverage(self, spans: list[range]) -> None:
        """A number, address or quoted value that was not used means that something was missed."""
        text = self._reading.text
        used = [text.span(span.start, span.stop) for span in spans if span]
        covered = {text.word(at) or text.quoted(at) for span in spans for at in span}
        for token in text.tokens:
            marked = token.kind == "quoted" or any(c.isdigit() or c == "@" for c in token.text)
            if marked and (token.word or token.text) not in covered:
                raise self._unclear(f'What is "{token.text[:60]}" for?')
        for value in used:
            if used.count(value) > text.source.count(value):
                raise self._unclear(f'Which column is "{value[:60]}" for?')

    def _check_nothing_is_left(self, clauses: list[Clause]) -> None:
        """A change must use each column and each capitalised name that the request mentions."""
        text = self._reading.text
        for column in self._menu.named:
            if all(clause.column is not column for clause in clauses):
                raise self._unclear(f"What should happen to the {readable(column.name)}?")
        used = {text.word(at) for clause in clauses for at in clause.literal.tokens}
        for at, token in enumerate(text.tokens):
            opens = at == 0 or text.word(at - 1) in (".", "!", "?", ";")
            name = token.text.istitle() and len(token.text) > 1 and "'" not in token.word[:2]
            known = token.word in used or at in self._menu.name_tokens or token.kind != "word"
            if name and not (opens or known or text.shouted):
                raise self._unclear(f'What is "{token.text[:60]}" for?')

    def _unclear(self, question: str) -> Unclear:
        table = self._task.table
        hint = example(table, self._task.operation) if table else f"{readable(self._task.name)} ..."
        return Unclear(f'{question} For example: "{hint}".')


def off_the_menu() -> Unclear:
    return Unclear(
        "The model did not pick from the choices that it was given. Can you say it another way? "
        "If this goes on, check that its server supports response_format with a JSON Schema."
    )
