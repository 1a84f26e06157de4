"""A provider for small models: the model picks from lists, and Sayso builds the action."""

from collections.abc import Sequence
from dataclasses import replace

import httpx
import orjson

from sayso_core.actions.calls import Call
from sayso_core.errors import Code
from sayso_core.media import Completer
from sayso_core.models.providers import Message, Prompt, ProviderError, Reply, Usage
from sayso_core.values import JsonObject
from sayso_workers.providers.choices import examples, menus
from sayso_workers.providers.choices.forms import Form, object_of, off_the_menu
from sayso_workers.providers.local import lexicon
from sayso_workers.providers.local.answers import could_answer, exchange
from sayso_workers.providers.local.questions import overview
from sayso_workers.providers.local.reading import Reading, Unclear
from sayso_workers.providers.local.tokens import Text
from sayso_workers.providers.local.vocabulary import Vocabularies
from sayso_workers.providers.singular import is_singular

__all__ = ["TypedChoices"]

LONGEST_REQUEST = 1000  # characters

_NONE = "something else"
# No choice can say these, so a model could only leave them out.
_INEXPRESSIBLE = lexicon.ARITHMETIC | lexicon.words("don't dont never except unless or if")


class TypedChoices:
    """Asks the model twice: for the table and operation, then for columns, operators and values."""

    reads_whole_catalog = True

    def __init__(self, completer: Completer) -> None:
        self._completer = completer
        self._vocabularies = Vocabularies()
        self.name: str = getattr(completer, "name", type(completer).__name__)

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        if start := getattr(self._completer, "start", None):
            start(http)

    async def aclose(self) -> None:
        if aclose := getattr(self._completer, "aclose", None):
            await aclose()

    async def propose(self, prompt: Prompt) -> Reply:
        if prompt.messages and prompt.messages[-1].role == "tool":
            return Reply()
        spent: list[Usage] = []
        try:
            reading = self._reading(prompt)
            call = await self._choose(reading, spent)
        except Unclear as unclear:
            return Reply(question=unclear.question, usage=sum(spent, Usage()))
        action = next(action for action in prompt.actions if action.name == call.name)
        one = is_singular(replace(prompt, intent=reading.text.source), action, call.arguments)
        return Reply(calls=[call.model_copy(update={"singular": one})], usage=sum(spent, Usage()))

    def _reading(self, prompt: Prompt) -> Reading:
        if prompt.attachments:
            raise Unclear("I cannot read images or voice notes. Can you type the request?")
        request = prompt.intent
        if len(request) > LONGEST_REQUEST:
            raise Unclear(f"Can you say that in at most {LONGEST_REQUEST:,} characters?")
        earlier = exchange(prompt.messages)[-1:]
        if earlier and could_answer(request) and len(request.split()) <= 4:
            request = f"{earlier[0][:LONGEST_REQUEST]}, {request}"
            if "[redacted" in earlier[0] or len(request) > LONGEST_REQUEST:
                raise Unclear("Can you send the whole request again, with that answer in it?")
        text = Text(request)
        for at, token in enumerate(text.tokens):
            grammar = at == 0 or text.shouted or text.plain(at) or not token.word.isalpha()
            if token.word == "or" and text.word(at + 1) in ("more", "less", "equal", "fewer"):
                continue
            do_not = token.word == "not" and text.word(at - 1) == "do"
            if do_not or (grammar and token.word in _INEXPRESSIBLE):
                raise Unclear(
                    f'I cannot act on "{token.text}". Which rows and exact values do you mean?'
                )
        return Reading(text, self._vocabularies.of(prompt.actions), prompt.selection)

    async def _choose(self, reading: Reading, spent: list[Usage]) -> Call:
        tasks = menus.tasks(reading)
        messages = [*examples.EXAMPLES, Message(role="user", text=reading.text.source)]
        schema = object_of({"action": {"type": "string", "enum": [*tasks, _NONE]}})
        picked = (await self._ask(messages, schema, spent)).get("action")
        if picked == _NONE:
            raise Unclear(f"Which table or action do you mean? {overview(reading.vocabulary)}")
        if not isinstance(picked, str) or picked not in tasks:
            raise off_the_menu()
        form = Form(reading, tasks[picked])
        if not form.fields:
            return form.call({})
        return form.call(await self._ask(messages + examples.named(picked), form.schema(), spent))

    async def _ask(
        self, messages: Sequence[Message], schema: JsonObject, spent: list[Usage]
    ) -> JsonObject:
        try:
            reply = await self._completer.complete(
                messages, instructions=examples.INSTRUCTIONS, schema=schema, max_tokens=300
            )
        except ProviderError as error:
            if error.code is Code.REPLY_CUT_OFF:  # prose, from a server that ignores the schema
                raise off_the_menu() from None
            raise
        spent.append(reply.usage or Usage())
        try:
            answer = orjson.loads(reply.text)
        except orjson.JSONDecodeError:
            raise off_the_menu() from None
        if not isinstance(answer, dict):
            raise off_the_menu()
        return answer
