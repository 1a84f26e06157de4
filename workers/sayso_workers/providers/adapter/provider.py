"""A Provider and a Completer over any language model of Pydantic AI."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import httpx
from pydantic_ai.messages import InstructionPart, ModelResponse, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from sayso_core.models.providers import Message, Prompt, Reply, Usage
from sayso_core.values import JsonObject
from sayso_workers.providers.adapter import ollama
from sayso_workers.providers.adapter.messages import model_messages, outline
from sayso_workers.providers.adapter.offered_actions import offer
from sayso_workers.providers.adapter.reply_checks import ARGUMENT_TEXT
from sayso_workers.providers.adapter.requests import check_finished, request
from sayso_workers.providers.adapter.transcript import context_changed, prompt_turns, turns
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.tools.schemas import is_strict
from sayso_workers.providers.tools.toolbox import Toolbox
from sayso_workers.providers.transport import failures

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class ModelSource(Protocol):
    """Holds a model of the library, with the key and the connections that it needs."""

    name: str  # Workers that agree on the name share the model's limits.

    @property
    def model(self) -> Model: ...

    def start(self, http: httpx.AsyncClient | None = None) -> None: ...

    async def aclose(self) -> None: ...


class ModelUser:
    """The part that language models and decision models share."""

    def __init__(self, source: ModelSource, prices: Prices | None) -> None:
        self._source = source
        self._prices = prices or Prices()
        self.name = source.name

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        self._source.start(http)

    async def aclose(self) -> None:
        await self._source.aclose()

    def _usage(self, tokens: RequestUsage) -> Usage | None:
        counts = (
            tokens.input_tokens,
            tokens.output_tokens,
            tokens.cache_read_tokens,
            tokens.cache_write_tokens,
        )
        if min(counts) < 0:
            raise failures.unreadable()
        return self._prices.usage(*counts) if any(counts) else None


class ModelProvider(ModelUser):
    def __init__(
        self,
        source: ModelSource,
        *,
        stream: bool = True,
        strict: bool = False,
        max_tokens: int | None = None,
        temperature: float | None = None,
        prices: Prices | None = None,
        options: JsonObject | None = None,
        settings: JsonObject | None = None,
    ) -> None:
        super().__init__(source, prices)
        self._stream, self._strict = stream, strict
        given = {
            "max_tokens": max_tokens,
            "temperature": temperature,
            "extra_body": options or None,
        }
        self._settings: Any = {name: value for name, value in given.items() if value is not None}
        self._settings |= settings or {}

    async def propose(self, prompt: Prompt) -> Reply:
        model = self._source.model
        transcript = prompt_turns(prompt, model.model_name)
        actions = offer(prompt, transcript)
        toolbox = Toolbox(
            replace(prompt, actions=actions.first), actions.added, strict=self._strict
        )
        tools = [
            ToolDefinition(
                name=name,
                description=tool.description,
                parameters_json_schema=tool.strict_schema if self._strict else tool.schema.plain,
                strict=self._strict,
            )
            for name, tool in toolbox.tools.items()
        ]
        parameters = ModelRequestParameters(
            function_tools=tools, instruction_parts=_instructions(prompt.instructions)
        )
        settings = self._cache_settings(prompt, toolbox) | self._settings
        messages = model_messages(transcript, model, toolbox)
        response = await request(
            model, messages, settings, parameters, stream=self._stream, on_text=prompt.on_text
        )
        opaque: JsonObject = {"author": model.model_name, **outline(response)}
        opaque["actions"] = [action.name for action in actions.new]
        if context_changed(transcript, prompt.context):
            opaque["context"] = prompt.context
        with failures.charging(self._usage(response.usage)) as usage:
            ollama.check_nothing_was_cut(response, prompt.instructions, transcript, tools)
            check_finished(response, _token_limit(model, settings))
            return toolbox.reply(response.text or "", _calls(response), usage, opaque)

    async def complete(
        self,
        messages: Sequence[Message],
        *,
        instructions: str = "",
        schema: JsonObject | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        model = self._source.model
        parameters = ModelRequestParameters(instruction_parts=_instructions(instructions))
        if schema is not None:
            native = model.profile.get("supports_json_schema_output", False)
            parameters.output_mode = "native" if native else "prompted"
            parameters.output_object = OutputObjectDefinition(
                schema, name="answer", strict=is_strict(schema)
            )
        settings = self._settings | ({"max_tokens": max_tokens} if max_tokens else {})
        transcript = turns(messages, model.model_name)
        response = await request(
            model, model_messages(transcript, model), settings, parameters, stream=False
        )
        with failures.charging(self._usage(response.usage)) as usage:
            ollama.check_nothing_was_cut(response, instructions, transcript, ())
            check_finished(response, _token_limit(model, settings))
        return Reply(text=response.text or "", usage=usage)

    def _cache_settings(self, prompt: Prompt, toolbox: Toolbox) -> Any:
        """Tools and instructions serve every run, so they are always cached.

        The transcript serves only this run, and is worth the surcharge once it has several turns.
        Models of other vendors ignore these settings.
        """
        return {
            "anthropic_cache_tool_definitions": True,
            "anthropic_cache_instructions": bool(prompt.instructions),
            "anthropic_cache_messages": len(prompt.messages) > 1,
        }


def _instructions(text: str) -> list[InstructionPart]:
    return [InstructionPart(content=text)] if text else []


def _token_limit(model: Model, settings: ModelSettings) -> int | None:
    merged: Any = {**(model.settings or {}), **settings}
    fields = merged | (merged.get("extra_body") or {})
    return min((fields[name] for name in _TOKEN_LIMITS if fields.get(name)), default=None)


def _calls(response: ModelResponse) -> list[tuple[str, Any]]:
    return [(call.tool_name, _arguments(call)) for call in response.tool_calls]


def _arguments(call: ToolCallPart) -> Any:
    """Return the arguments as they came. The library's own readers would round or wrap them."""
    if isinstance(call.args, dict) and call.args.keys() == {ARGUMENT_TEXT}:
        return call.args[ARGUMENT_TEXT]
    return call.args
