"""A provider for small models: the model picks from lists, and Sayso builds the action."""

from dataclasses import replace

import httpx

from sayso_core.actions.calls import Call
from sayso_core.media import Completer
from sayso_core.models.providers import Prompt, Reply, Usage
from sayso_workers.providers.choices import menus
from sayso_workers.providers.choices.forms import Form, off_the_menu
from sayso_workers.providers.choices.pickers import (
    NO_TASK,
    CompletionPicker,
    Decides,
    DecisionPicker,
)
from sayso_workers.providers.local.asking.answers import could_answer, exchange
from sayso_workers.providers.local.asking.questions import overview
from sayso_workers.providers.local.reading import Reading, Unclear
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Vocabularies
from sayso_workers.providers.tools.singular import is_singular

__all__ = ["TypedChoices"]

LONGEST_REQUEST = 1000  # characters

# No choice can say these, so a model could only leave them out.
_INEXPRESSIBLE = lexicon.ARITHMETIC | lexicon.words("don't dont never except unless or if")


class TypedChoices:
    """Asks the model twice: for the table and operation, then for columns, operators and values."""

    reads_whole_catalog = True

    def __init__(self, completer: Completer | Decides) -> None:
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
        try:
            reading = self._reading(prompt)
        except Unclear as unclear:
            return Reply(question=unclear.question, usage=Usage())
        model, request = self._completer, reading.text.source
        picker = (
            DecisionPicker(model, request)
            if isinstance(model, Decides)
            else CompletionPicker(model, request)
        )
        try:
            call = await _choose(reading, picker)
        except Unclear as unclear:
            return Reply(question=unclear.question, usage=picker.usage)
        action = next(action for action in prompt.actions if action.name == call.name)
        one = is_singular(replace(prompt, intent=reading.text.source), action, call.arguments)
        return Reply(
            calls=[call.model_copy(update={"singular": one})], usage=picker.usage, as_typed=True
        )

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


async def _choose(reading: Reading, picker: CompletionPicker | DecisionPicker) -> Call:
    tasks = menus.tasks(reading)
    picked = await picker.task(list(tasks))
    if picked == NO_TASK:
        raise Unclear(f"Which table or action do you mean? {overview(reading.vocabulary)}")
    if not isinstance(picked, str) or picked not in tasks:
        raise off_the_menu()
    form = Form(reading, tasks[picked])
    return form.call(await picker.details(picked, form) if form.fields else {})
