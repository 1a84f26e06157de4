"""Reading a chat completion, whole or streamed, as the many compatible servers really send it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import NonNegativeInt

from sayso_core import exact_json
from sayso_core.models.providers import Usage
from sayso_core.values import JsonObject, Value
from sayso_workers.providers import failures
from sayso_workers.providers.pieces import Pieces
from sayso_workers.providers.prices import Prices

_WHOLE = {"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"}
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}
# What opens a call in the chat templates of Qwen, Hermes and their kin, and what closes it.
_OPENS, _CLOSES = "<tool_call>", "</tool_call>"


class _Function(Value):
    name: str | None = None
    arguments: Any = None


class _ToolCall(Value):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None
    extra_content: JsonObject | None = None  # Gemini's thought signature


class _Message(Value):
    content: str | list[JsonObject] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    reasoning_content: str | None = None  # DeepSeek, llama.cpp
    reasoning_details: list[JsonObject] | None = None  # OpenRouter


class _Choice(Value):
    index: int | None = None
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None  # OpenRouter: what the model's own server said


class _InputDetails(Value):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class _Tokens(Value):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _InputDetails | None = None


class _Chunk(Value):
    choices: list[_Choice] | None = None
    usage: _Tokens | None = None


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    text: Pieces = field(default_factory=Pieces)
    value: Any = None  # arguments that did not come as text
    extra_content: JsonObject | None = None

    def is_followed_by(self, id: str, function: _Function) -> bool:
        """Some servers give every call the same index, and others repeat the name in each delta."""
        if not (function.name and self.name):
            return False
        if (id and self.id and id != self.id) or self.value is not None:
            return True
        if function.name != self.name:
            return bool(id or self.text)  # or else it is the rest of the name
        return bool(function.arguments) and self.text.ends_with("}") and _is_json(str(self.text))


def _is_json(text: str) -> bool:
    try:
        exact_json.loads(text)
    except ValueError:
        return False
    return True


class Completion:
    def __init__(self, on_text: Callable[[str], None] | None = None) -> None:
        self.text = Pieces(on_text)
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._reasoning = Pieces()
        self._reasoning_details: list[JsonObject] = []
        self._tokens: _Tokens | None = None
        self._finish = ""

    def read(self, document: JsonObject) -> None:
        chunk = _Chunk.model_validate(document)
        self._tokens = chunk.usage or self._tokens
        if not (choice := next((c for c in chunk.choices or () if not c.index), None)):
            return
        # A few servers send both: an empty delta in a whole reply, or a summary in a stream.
        whole = choice.message if not (self.text or self._calls) else None
        if message := whole or choice.delta:
            self._add(message, whole=whole is not None)
        if self._finish in ("", *_WHOLE):  # a later "stop" does not undo an earlier "length"
            implied = "stop" if choice.message and not choice.delta else self._finish
            self._finish = (choice.finish_reason or implied).lower()
        if (choice.native_finish_reason or "").lower() in _CUT_OFF:
            self._finish = "length"

    def _add(self, message: _Message, *, whole: bool) -> None:
        if message.refusal:
            raise failures.refused()
        if isinstance(message.content, str):
            self.text.add(message.content)
        elif message.content:
            for part in message.content:
                if part.get("type") == "refusal":
                    raise failures.refused()
                if part.get("type") == "text":
                    self.text.add(str(part.get("text", "")))
        self._reasoning.add(message.reasoning_content or "")
        self._reasoning_details += message.reasoning_details or ()
        for delta in message.tool_calls or ():
            self._add_call(delta, whole=whole)

    def _add_call(self, delta: _ToolCall, *, whole: bool) -> None:
        id, function = str(delta.id or ""), delta.function or _Function()
        call = self._by_index.get(delta.index)
        if whole or call is None or call.is_followed_by(id, function):
            call = self._by_index[delta.index] = _Call()
            self._calls.append(call)
        call.id = call.id or id
        call.extra_content = delta.extra_content or call.extra_content
        if function.name and function.name != call.name:
            call.name += function.name
        if isinstance(function.arguments, str):
            call.text.add(function.arguments)
        elif function.arguments is not None:
            call.value = function.arguments

    def check_whole(self, *, streamed: bool, max_tokens: int | None) -> None:
        if self._finish == "content_filter":
            raise failures.refused()
        if self._finish in _CUT_OFF or (self._calls and self._stops_short(max_tokens)):
            raise failures.cut_off()
        if self._finish == "tool_calls" and not (self._calls or self.text):
            raise failures.unfinished()
        if self._finish not in _WHOLE:
            raise failures.unfinished() if streamed or self._finish else failures.unreadable()

    def _stops_short(self, max_tokens: int | None) -> bool:
        """vLLM and others say `tool_calls` even when the limit stopped a reply between calls."""
        spent, text = (self._tokens and self._tokens.completion_tokens) or 0, str(self.text)
        return bool(max_tokens and spent >= max_tokens) or text.rfind(_OPENS) > text.rfind(_CLOSES)

    def calls(self) -> list[tuple[str, Any]]:
        return [(call.name, str(call.text) or call.value) for call in self._calls]

    def opaque(self) -> JsonObject:
        fields = {
            "reasoning_content": str(self._reasoning),
            "reasoning_details": self._reasoning_details,
        }
        return {
            "ids": [call.id for call in self._calls],
            "extra_content": [call.extra_content for call in self._calls],
            "fields": {name: value for name, value in fields.items() if value},
        }

    def usage(self, prices: Prices) -> Usage | None:
        if (tokens := self._tokens) is None:
            return None
        details = tokens.prompt_tokens_details or _InputDetails()
        return prices.usage(
            tokens.prompt_tokens or 0,
            tokens.completion_tokens or 0,
            details.cached_tokens or 0,
            details.cache_write_tokens or 0,
        )
