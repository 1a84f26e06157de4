"""Your own planner behind a URL: it gets the intent, context and catalog, and returns a batch."""

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict

from sayso_core import exact_json
from sayso_core.models.providers import Prompt, Reply, Usage
from sayso_core.values import JsonObject, Value
from sayso_workers.providers.tools.toolbox import Toolbox, read_arguments
from sayso_workers.providers.transport import failures
from sayso_workers.providers.transport.endpoint import Endpoint, RemoteModel
from sayso_workers.providers.transport.text_deltas import TextDeltas


class _Proposed(Value):
    model_config = ConfigDict(extra="forbid")  # A misspelt `arguments` must not mean "none".

    id: Any = None
    name: str
    arguments: Any = None
    singular: bool | None = None


class _Answer(Value):
    actions: list[_Proposed] | None = None
    text: str | None = None
    question: str | None = None
    answer: Any = None
    refusal: str | None = None
    usage: Usage | None = None
    opaque: Any = None


class _Reader:
    """A stream is any number of `{"delta": "text"}` events, and then the answer."""

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self.text = TextDeltas(on_text)
        self.answer: _Answer | None = None

    def read(self, document: JsonObject) -> bool:
        if isinstance(document.get("delta"), str):
            self.text.add(document["delta"])
            return False
        self.answer = _Answer.model_validate(document)
        return True


class HttpProvider(RemoteModel):
    def __init__(
        self,
        base_url: str,
        *,
        model: str = "",
        api_key_env: str | None = None,
        allow_http: bool = False,
    ) -> None:
        super().__init__(Endpoint(base_url, api_key_env=api_key_env, allow_http=allow_http), model)

    async def propose(self, prompt: Prompt) -> Reply:
        reader = _Reader(prompt.on_text)
        streamed = await self._endpoint.exchange(self._body(prompt), reader.read)
        if (answer := reader.answer) is None:
            raise failures.unfinished() if streamed else failures.unreadable()
        if answer.refusal:
            raise failures.refused()
        said = answer.model_fields_set - {"usage", "opaque"}
        if not (said or reader.text) or (answer.usage and min(dict(answer.usage).values()) < 0):
            raise failures.unreadable()
        if answer.question:
            return Reply(question=answer.question, usage=answer.usage)
        toolbox, calls = Toolbox(prompt), []
        for proposed in answer.actions or ():
            call = toolbox.call(proposed.name, read_arguments(proposed.arguments))
            if proposed.singular is not None:
                call = call.model_copy(update={"singular": proposed.singular})
            calls.append(call)
        text = answer.text or str(reader.text)
        return Reply(
            calls=calls,
            text=text if answer.answer is None else exact_json.spaced(answer.answer),
            usage=answer.usage,
            opaque=None if answer.opaque is None else {"author": self.name, "kept": answer.opaque},
        )

    def _body(self, prompt: Prompt) -> JsonObject:
        messages = []
        for message in prompt.messages:
            sent = message.model_dump(exclude_defaults=True, exclude={"opaque"})
            if isinstance(message.opaque, dict) and message.opaque.get("author") == self.name:
                sent["opaque"] = message.opaque["kept"]
            messages.append(sent)
        return {
            "model": self.model or None,
            "intent": prompt.intent,
            "instructions": prompt.instructions,
            "context": prompt.context,
            "catalog": [
                {
                    "name": action.name,
                    "description": action.description,
                    "kind": action.kind,
                    "parameters": action.parameters,
                }
                for action in prompt.actions
            ],
            "messages": messages,
            "selection": prompt.selection,
            "attachments": list(prompt.attachments),
            "answer_schema": prompt.answer_schema,
        }
