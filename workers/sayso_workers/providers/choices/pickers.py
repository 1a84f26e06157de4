"""The two ways to have a model pick: a completion held to a schema, or a decision model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import orjson

from sayso_core.errors import Code
from sayso_core.media import Completer
from sayso_core.models.providers import Message, ProviderError, Usage
from sayso_core.values import JsonObject
from sayso_workers.providers.choices import examples
from sayso_workers.providers.choices.forms import Form, object_of, off_the_menu
from sayso_workers.providers.local.reading import Unclear

NO_TASK = "something else"

_NO_OPTION = "none of these"
# OpenAI's Decisions API takes this many questions in a request, and options in a question.
_MAX_QUESTIONS, _MAX_OPTIONS = 200, 255
_QUESTIONS = {
    "where": "Which of these conditions does the request use to say which rows it means?",
    "set": "Which of these new values does the request ask for?",
    "order": "In which order does the request want the rows?",
    "limit": "At most how many rows does the request want to see?",
}


class Question(NamedTuple):
    text: str
    options: Sequence[str]


class Pick(NamedTuple):
    option: str
    sure: bool
    runner_up: str


@runtime_checkable
class Decides(Protocol):
    async def decide(
        self, text: str, questions: Mapping[str, Question]
    ) -> tuple[dict[str, Pick], Usage | None]: ...


class CompletionPicker:
    """Serves one request, and adds up what its calls use."""

    def __init__(self, completer: Completer, request: str) -> None:
        self.usage = Usage()
        self._completer = completer
        self._messages = [*examples.EXAMPLES, Message(role="user", text=request)]

    async def task(self, tasks: Sequence[str]) -> object:
        schema = object_of({"action": {"type": "string", "enum": [*tasks, NO_TASK]}})
        return (await self._ask(self._messages, schema)).get("action")

    async def details(self, task: str, form: Form) -> JsonObject:
        return await self._ask(self._messages + examples.named(task), form.schema())

    async def _ask(self, messages: Sequence[Message], schema: JsonObject) -> JsonObject:
        try:
            reply = await self._completer.complete(
                messages, instructions=examples.INSTRUCTIONS, schema=schema, max_tokens=300
            )
        except ProviderError as error:
            if error.code is Code.REPLY_CUT_OFF:  # A server that ignores the schema sends prose.
                raise off_the_menu() from None
            raise
        self.usage += reply.usage or Usage()
        try:
            answer = orjson.loads(reply.text)
        except orjson.JSONDecodeError:
            raise off_the_menu() from None
        if not isinstance(answer, dict):
            raise off_the_menu()
        return answer


class DecisionPicker:
    """Serves one request. Any pick that the model is unsure of goes back to the requester."""

    def __init__(self, model: Decides, request: str) -> None:
        self.usage = Usage()
        self._model, self._request = model, request

    async def task(self, tasks: Sequence[str]) -> object:
        if not tasks:
            return NO_TASK
        question = Question("Which action does this request ask for?", [*tasks, NO_TASK])
        return (await self._ask({"action": question}))["action"]

    async def details(self, task: str, form: Form) -> JsonObject:
        """A decision model picks one option, so each set of alternatives is a question."""
        groups = {f"{field}_{n}": (field, group) for n, (field, group) in enumerate(form.groups())}
        if len(groups) > _MAX_QUESTIONS or any(len(g) >= _MAX_OPTIONS for _, g in groups.values()):
            raise form.too_many_values()
        picked = await self._ask(
            {
                name: Question(f'The action is "{task}". {_QUESTIONS[field]}', [*group, _NO_OPTION])
                for name, (field, group) in groups.items()
            }
        )
        answer: dict[str, list[str]] = {field: [] for field in form.fields}
        for name, (field, _) in groups.items():
            if picked[name] != _NO_OPTION:
                answer[field].append(picked[name])
        if any(not answer[field] for field in form.needed):
            raise form.incomplete()
        return answer

    async def _ask(self, questions: Mapping[str, Question]) -> dict[str, str]:
        picks, usage = await self._model.decide(self._request, questions)
        self.usage += usage or Usage()
        for pick in picks.values():
            if not pick.sure:
                likely = (
                    o for o in (pick.option, pick.runner_up) if o not in (NO_TASK, _NO_OPTION)
                )
                options = " or ".join(f'"{option}"' for option in likely)
                raise Unclear(f"Do you mean {options}? Please send the request again, saying so.")
        return {name: pick.option for name, pick in picks.items()}
