"""Actions as the tools that a model is offered, and its tool calls as a Reply."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from sayso_core import exact_json
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Action
from sayso_core.models.providers import Prompt, Reply, Usage
from sayso_core.values import JsonObject
from sayso_workers.providers.tools.schemas import Schema
from sayso_workers.providers.tools.singular import is_singular
from sayso_workers.providers.transport import failures

_LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FENCED = re.compile(r"```(?:json)?\n(.*)```", re.DOTALL)
_ONLY_A_QUESTION = re.compile(r"(?:(?![.!:]\s).){1,500}\?")


@dataclass(frozen=True, eq=False)
class Tool:
    description: str
    schema: Schema

    @cached_property
    def strict_schema(self) -> JsonObject:
        return self.schema.strict()


def _one_argument(description: str, name: str, schema: JsonObject) -> Tool:
    inner = dict(schema)
    definitions = {"$defs": inner.pop("$defs")} if "$defs" in inner else {}
    parameters = {"properties": {name: inner}, "required": [name], "additionalProperties": False}
    return Tool(description, Schema(parameters | definitions))


_ASK = _one_argument(
    "Ask the requester a question, when the request is unclear or lacks a value. Never guess.",
    "question",
    {"type": "string"},
)
_TOOLS: WeakKeyDictionary[Action, Tool] = WeakKeyDictionary()


def _tool(action: Action) -> Tool:
    if (tool := _TOOLS.get(action)) is None:
        tool = _TOOLS[action] = Tool(action.description, Schema(action.parameters))
    return tool


class Toolbox:
    """The tools of one prompt, by the names that go on the wire.

    `added` holds actions that joined after the run's first turn. They come last, so that the
    tools which were sent before keep their places.
    """

    def __init__(
        self, prompt: Prompt, added: Sequence[Action] = (), *, strict: bool = False
    ) -> None:
        self._prompt = prompt
        self._strict = strict
        self._actions = {action.name: action for action in (*prompt.actions, *added)}
        self._wire_names: dict[str, str] = {}
        self._real_names: dict[str, str] = {}
        self.tools = {self.wire_name(action.name): _tool(action) for action in prompt.actions}
        self._ask = self._add("ask_requester", _ASK)
        self._answer = None
        if prompt.answer_schema is not None:
            # The answer is a tool, since many servers cannot mix tools with a response format.
            description = "Give the final answer. Use this, not prose, once you know it."
            tool = _one_argument(description, "answer", prompt.answer_schema)
            self._answer = self._add("give_answer", tool)
        self.tools |= {self.wire_name(action.name): _tool(action) for action in added}

    def _add(self, name: str, tool: Tool) -> str:
        while name in self.tools or name in self._actions:
            name += "_"
        self.tools[name] = tool
        return name

    def wire_name(self, name: str) -> str:
        if _LEGAL_NAME.fullmatch(name):
            return name
        if name not in self._wire_names:
            legal = re.sub(r"[^A-Za-z0-9_-]", "_", name)
            if not 0 < len(legal) <= 64 or legal in self._actions or legal in self._real_names:
                legal = f"{legal[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
            self._wire_names[name], self._real_names[legal] = legal, name
        return self._wire_names[name]

    def reply(
        self, text: str, used: Sequence[tuple[str, Any]], usage: Usage | None, opaque: Any
    ) -> Reply:
        """`used` holds each tool call's name and arguments, as the server sent them."""
        calls, questions, answers = [], [], []
        for name, sent in used:
            if not name:
                raise failures.bad_call("has no name")
            arguments = read_arguments(sent)
            if name == self._ask:
                questions.append(arguments.get("question"))
            elif name == self._answer:
                restored = self._restore(self.tools[name], arguments)
                answers.append(restored.get("answer", restored))
            else:
                calls.append(self.call(self._real_names.get(name, name), arguments))
        if questions:  # A model that is unsure proposes nothing, whatever else it called.
            if not all(isinstance(question, str) and question.strip() for question in questions):
                raise failures.bad_call("asks an empty question")
            return Reply(question=" ".join(map(str, questions)), usage=usage)
        text = text.strip()
        if calls:
            return Reply(calls=calls, text=text, usage=usage, opaque=opaque)
        if answers:
            return Reply(text=exact_json.spaced(answers[-1]), usage=usage, opaque=opaque)
        if _ONLY_A_QUESTION.fullmatch(text):
            return Reply(question=text, usage=usage)
        if self._answer and (fenced := _FENCED.fullmatch(text)):
            text = fenced[1].strip()
        return Reply(text=text, usage=usage, opaque=opaque)

    def call(self, name: str, arguments: JsonObject) -> Call:
        if (action := self._actions.get(name)) is None:
            return Call(name=name[:200], arguments=arguments)  # The catalog will refuse it.
        arguments = self._restore(_tool(action), arguments)
        singular = is_singular(self._prompt, action, arguments)
        return Call(name=name, arguments=arguments, singular=singular)

    def _restore(self, tool: Tool, arguments: JsonObject) -> JsonObject:
        try:
            restored = tool.schema.restore(arguments, strict=self._strict)
            exact_json.spaced(restored).encode()  # Half a surrogate pair cannot be stored.
        except (RecursionError, UnicodeError):
            raise failures.bad_call("has arguments that are too deep or are not Unicode") from None
        return restored


def read_arguments(sent: Any) -> JsonObject:
    """Read an object, its JSON text (even encoded twice) or nothing, and never repair it."""
    for _ in range(2):
        if isinstance(sent, str):
            sent = _decoded(sent.strip())
    if sent is None:
        return {}
    if not isinstance(sent, dict):
        raise failures.bad_call("has arguments that are not a JSON object")
    return sent


def _decoded(text: str) -> Any:
    try:
        return exact_json.loads(text) if text else None
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and _ends_early(text, error):
            raise failures.cut_off() from None
        raise failures.bad_call("has arguments that are not valid JSON") from None


def _ends_early(text: str, error: json.JSONDecodeError) -> bool:
    unclosed = text.startswith("{") and not text.endswith("}")
    return unclosed or error.pos >= len(text) or error.msg.startswith("Unterminated")
