"""Reading a message from Anthropic's API, whole or streamed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import NonNegativeInt

from sayso_core.models.providers import Usage
from sayso_core.values import JsonObject, Value
from sayso_workers.providers import failures
from sayso_workers.providers.pieces import Pieces
from sayso_workers.providers.prices import Prices

_WHOLE = {"end_turn", "tool_use", "stop_sequence"}
_CUT_OFF = {"max_tokens", "model_context_window_exceeded"}
THOUGHTS = ("thinking", "redacted_thinking")


class _Tokens(Value):
    input_tokens: NonNegativeInt | None = None  # only those that the cache had no part in
    output_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None


class _Content(Value):
    """A block, or a delta to one."""

    type: str = ""
    id: str | None = None
    name: str | None = None
    input: Any = None
    data: str | None = None
    text: str | None = None
    partial_json: str | None = None
    thinking: str | None = None
    signature: str | None = None
    stop_reason: str | None = None


class _Event(Value):
    """An event, or a whole message."""

    type: str = "message"
    index: int = 0
    message: "_Event | None" = None
    content: list[_Content] | None = None
    content_block: _Content | None = None
    delta: _Content | None = None
    stop_reason: str | None = None
    usage: _Tokens | None = None


@dataclass
class _Block:
    start: _Content
    parts: defaultdict[str, Pieces] = field(default_factory=lambda: defaultdict(Pieces))

    def outline(self) -> JsonObject:
        """A thought in full, since it must go back unchanged, and only the place of the rest."""
        if self.start.type == "thinking":
            thought = {name: str(self.parts[name]) for name in ("thinking", "signature")}
            return {"type": "thinking", **thought}
        return self.start.model_dump(include={"type", "data"}, exclude_none=True)


class AnthropicReply:
    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self.text = Pieces(on_text)
        self._blocks: list[_Block] = []
        self._open: dict[int, _Block] = {}
        self._tokens: dict[str, int] = {}
        self._stop: str | None = None

    def read(self, document: JsonObject) -> bool:
        event = _Event.model_validate(document)
        message = event.message or event
        if message.usage:  # each count is a running total
            self._tokens |= message.usage.model_dump(exclude_none=True)
        for content in message.content or ():
            self._begin(content)
        if event.type == "message" and event.content is not None:
            self._stop = event.stop_reason or "end_turn"
        elif event.type == "content_block_start" and event.content_block:
            self._open[event.index] = self._begin(event.content_block)
        elif event.type == "content_block_delta" and event.delta:
            if event.index not in self._open:
                raise failures.unreadable()
            self._extend(self._open[event.index], event.delta)
        elif event.type == "message_delta" and event.delta:
            self._stop = event.delta.stop_reason or self._stop
        return event.type == "message_stop"

    def _begin(self, content: _Content) -> _Block:
        self._blocks.append(block := _Block(content))
        self._extend(block, content)
        return block

    def _extend(self, block: _Block, content: _Content) -> None:
        self.text.add(content.text or "")
        for name in ("partial_json", "thinking", "signature"):
            if piece := getattr(content, name):
                block.parts[name].add(piece)

    def check_whole(self, *, streamed: bool, max_tokens: int) -> None:
        if self._stop == "refusal":
            raise failures.refused()
        spent = self._tokens.get("output_tokens", 0)
        if self._stop in _CUT_OFF or (self._uses() and spent >= max_tokens):
            raise failures.cut_off()
        if self._stop not in _WHOLE:
            raise failures.unfinished() if streamed or self._stop else failures.unreadable()

    def _uses(self) -> list[_Block]:
        return [block for block in self._blocks if block.start.type == "tool_use"]

    def calls(self) -> list[tuple[str, Any]]:
        return [
            (use.start.name or "", str(use.parts["partial_json"]) or use.start.input)
            for use in self._uses()
        ]

    def opaque(self) -> JsonObject:
        return {
            "ids": [use.start.id for use in self._uses()],
            "blocks": [block.outline() for block in self._blocks],
        }

    def usage(self, prices: Prices) -> Usage | None:
        if not self._tokens:
            return None
        tokens = defaultdict(int, self._tokens)
        cached, written = tokens["cache_read_input_tokens"], tokens["cache_creation_input_tokens"]
        total = tokens["input_tokens"] + cached + written
        return prices.usage(total, tokens["output_tokens"], cached, written)
