"""Checks on a reply before the library reads it, for each wire format.

The library reads well-formed replies. Left alone it would round the numbers in arguments that
come as an object, drop a tool call that has no name, merge calls that share an index, and take a
chat stream that breaks off for a whole reply. It would also refuse the small liberties that
compatible servers take. A check changes how a reply is framed, and never what the model wrote.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sayso_core import exact_json
from sayso_core.values import JsonObject
from sayso_workers.providers.transport import failures
from sayso_workers.providers.transport.server_messages import Sent
from sayso_workers.providers.transport.text_deltas import TextDeltas

# Where the library insists on an object, the arguments' exact text travels under this key.
ARGUMENT_TEXT = "sayso:argument_text"

_FINISHED = {"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"}
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}


class ReplyCheck:
    """Sees one reply, whole or event by event, and may amend each document in place."""

    def __init__(self, sent: Sent) -> None:
        self.sent = sent
        self.ended = False  # The last event has come, though the server may hold the stream open.
        self.details: JsonObject = {}  # These are facts that the library does not keep.

    def whole(self, reply: JsonObject) -> None:
        pass

    def event(self, event: JsonObject) -> None:
        pass

    def end_of_stream(self) -> None:
        pass


@dataclass
class _StreamedCall:
    index: int
    id: str = ""
    name: str = ""
    arguments: TextDeltas = field(default_factory=TextDeltas)

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Some servers give every call the same index, and others repeat the name in each delta."""
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        if name != self.name:
            return bool(id or self.arguments)  # Otherwise this is the rest of the name.
        return bool(arguments) and self.arguments.ends_with("}") and _is_json(str(self.arguments))


class ChatCompletions(ReplyCheck):
    def __init__(self, sent: Sent) -> None:
        super().__init__(sent)
        self._text = TextDeltas()
        self._calls: list[_StreamedCall] = []
        self._by_index: dict[int | None, _StreamedCall] = {}
        self._finish = ""

    def whole(self, reply: JsonObject) -> None:
        self._read_envelope(reply, "chat.completion")
        [choice] = reply["choices"]
        message = choice["message"]
        message["role"] = "assistant"
        self._keep_reasoning(message)
        for call in message.get("tool_calls") or ():
            function = call["function"]
            function |= {"name": function.get("name") or "", "arguments": _argument_text(function)}
            call |= {"id": str(call.get("id") or ""), "type": "function"}
        choice["finish_reason"] = self._read_finish(choice) or "stop"

    def event(self, event: JsonObject) -> None:
        self._read_envelope(event, "chat.completion.chunk")
        for choice in event["choices"]:
            # A few servers put a whole message in a stream, or repeat it there as a summary.
            message = choice.pop("message", None)
            is_whole = bool(message) and not (self._text or self._calls)
            delta = choice["delta"] = message if is_whole else choice.get("delta") or {}
            if isinstance(delta.get("content"), str):
                delta["content"] = self._text.add(delta["content"])
            self._keep_reasoning(delta)
            for call in delta.get("tool_calls") or ():
                self._number_call(call, is_whole)
            choice["finish_reason"] = self._read_finish(choice) or None

    def end_of_stream(self) -> None:
        if not self._finish:
            raise failures.unfinished()
        if self._finish in _FINISHED and not all(call.name for call in self._calls):
            raise failures.bad_call("has no name")

    def _read_envelope(self, reply: JsonObject, kind: str) -> None:
        first = [choice for choice in reply.get("choices") or () if not choice.get("index")][:1]
        reply |= {"object": kind, "choices": [choice | {"index": 0} for choice in first]}
        reply |= {name: str(reply.get(name) or "") for name in ("id", "model")}
        if usage := reply.get("usage"):
            tokens = {name: usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens")}
            usage |= tokens | {"total_tokens": usage.get("total_tokens") or sum(tokens.values())}
        else:
            reply["usage"] = None
        if reply.get("system_fingerprint") == "fp_ollama":
            self.details["ollama"] = True

    def _keep_reasoning(self, message: JsonObject) -> None:
        if reasoning := message.get("reasoning_details"):  # OpenRouter wants these back.
            self.details.setdefault("reasoning_details", []).extend(reasoning)

    def _number_call(self, delta: JsonObject, is_whole: bool) -> None:
        function = delta.get("function") or {}
        id, name = str(delta.get("id") or ""), function.get("name") or ""
        arguments = _argument_text(function)
        call = self._by_index.get(delta.get("index"))
        if is_whole or call is None or call.is_followed_by(id, name, arguments):
            call = self._by_index[delta.get("index")] = _StreamedCall(len(self._calls))
            self._calls.append(call)
        name = "" if name == call.name else name
        call.id, call.name = call.id or id, call.name + name
        function = {"name": name or None, "arguments": call.arguments.add(arguments)}
        delta |= {"index": call.index, "id": call.id or None, "function": function}

    def _read_finish(self, choice: JsonObject) -> str:
        """A later "stop" does not undo an earlier "length"."""
        reason = (choice.get("finish_reason") or "").lower()
        native = (choice.get("native_finish_reason") or "").lower()  # OpenRouter adds this one.
        if {self._finish, reason, native} & _CUT_OFF:
            self._finish = "length"
        elif "content_filter" in (self._finish, reason):
            self._finish = "content_filter"
        elif reason in _FINISHED:
            self._finish = "tool_calls" if reason == "tool_calls" else "stop"
        elif reason:
            raise failures.unfinished()
        return self._finish


class Responses(ReplyCheck):
    def __init__(self, sent: Sent) -> None:
        super().__init__(sent)
        self._arguments: defaultdict[str, TextDeltas] = defaultdict(TextDeltas)

    def whole(self, reply: JsonObject) -> None:
        if not isinstance(reply.get("output"), list):
            raise failures.unreadable()

    def event(self, event: JsonObject) -> None:
        if event.get("type") == "response.failed":
            raise failures.reported(event["response"], self.sent)
        if event.get("type") == "response.function_call_arguments.delta":
            event["delta"] = self._arguments[event["item_id"]].add(event["delta"])
        elif event.get("type") == "response.output_item.done":
            # The library keeps the deltas even when the finished call contradicts them.
            item = event["item"]
            if not _argument_text(item).startswith(str(self._arguments[item.get("id")])):
                raise failures.bad_call("has arguments that changed on the way")
        self.ended = event.get("type") in ("response.completed", "response.incomplete")

    def end_of_stream(self) -> None:
        if not self.ended:
            raise failures.unfinished()


class AnthropicMessages(ReplyCheck):
    def __init__(self, sent: Sent) -> None:
        super().__init__(sent)
        self._started: set[int] = set()

    def whole(self, reply: JsonObject) -> None:
        reply["stop_reason"] = reply.get("stop_reason") or "end_turn"
        reply.setdefault("usage", {"input_tokens": 0, "output_tokens": 0})
        for block in reply["content"]:
            self._keep_arguments_exact(block)

    def event(self, event: JsonObject) -> None:
        if event["type"] == "content_block_start":
            self._started.add(event["index"])
            self._keep_arguments_exact(event["content_block"])
        elif event["type"] == "content_block_delta" and event["index"] not in self._started:
            raise failures.unreadable()
        self.ended = event["type"] == "message_stop"

    def _keep_arguments_exact(self, block: JsonObject) -> None:
        if block["type"] == "tool_use":
            if not block["name"]:
                raise failures.bad_call("has no name")
            if block.get("input"):
                block["input"] = {ARGUMENT_TEXT: _argument_text(block, "input")}


class Gemini(ReplyCheck):
    def whole(self, reply: JsonObject) -> None:
        for call in self._calls(reply):
            if not call.get("name"):
                raise failures.bad_call("has no name")
            call["args"] = {ARGUMENT_TEXT: _argument_text(call, "args")}

    def event(self, event: JsonObject) -> None:
        self.whole(event)

    def _calls(self, reply: JsonObject) -> Iterator[JsonObject]:
        for candidate in reply.get("candidates") or ():
            for part in (candidate.get("content") or {}).get("parts") or ():
                if "functionCall" in part:
                    yield part["functionCall"]


_BY_PATH: dict[str, type[ReplyCheck]] = {
    "/chat/completions": ChatCompletions,
    "/responses": Responses,
    "/messages": AnthropicMessages,
    ":generateContent": Gemini,
    ":streamGenerateContent": Gemini,
}


def check_for(path: str, sent: Sent) -> ReplyCheck | None:
    return next((check(sent) for end, check in _BY_PATH.items() if path.endswith(end)), None)


def _argument_text(call: JsonObject, key: str = "arguments") -> str:
    arguments: Any = call.get(key)
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else exact_json.spaced(arguments)


def _is_json(text: str) -> bool:
    try:
        exact_json.loads(text)
    except ValueError:
        return False
    return True
