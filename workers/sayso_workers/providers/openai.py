"""Any server that speaks OpenAI's chat completions: hosted, vLLM, Ollama, llama.cpp."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

from sayso_core import exact_json
from sayso_core.models.providers import Message, Prompt, Reply
from sayso_core.values import JsonObject
from sayso_workers.providers import failures
from sayso_workers.providers.endpoint import Endpoint, Remote
from sayso_workers.providers.openai_reply import Completion
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.schemas import is_strict
from sayso_workers.providers.tools import Tool, Toolbox
from sayso_workers.providers.transcript import Turn, prompt_turns, turns

HOSTED = "https://api.openai.com/v1"


def _is_hosted(base_url: str) -> bool:
    return base_url.rstrip("/") == HOSTED


def openai_endpoint(base_url: str, api_key_env: str | None, allow_http: bool) -> Endpoint:
    """OPENAI_API_KEY goes to no other server unless it is named."""
    variable = api_key_env or ("OPENAI_API_KEY" if _is_hosted(base_url) else None)
    return Endpoint(base_url, api_key_env=variable, allow_http=allow_http)


class OpenAI(Remote):
    """A Provider and a Completer. `options` are further fields for each request's body."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str = HOSTED,
        api_key_env: str | None = None,
        allow_http: bool = False,
        stream: bool = True,
        strict: bool = False,
        max_tokens: int | None = None,
        temperature: float | None = None,
        prices: Prices | None = None,
        options: JsonObject | None = None,
    ) -> None:
        base_url = base_url.rstrip("/").removesuffix("/chat/completions")
        super().__init__(openai_endpoint(base_url, api_key_env, allow_http), model)
        self._hosted = _is_hosted(base_url)
        self._stream = stream
        self._strict = strict
        self._max_tokens = max_tokens
        self._prices = prices or Prices()
        self._options = {} if temperature is None else {"temperature": temperature}
        self._options |= options or {}

    async def propose(self, prompt: Prompt) -> Reply:
        toolbox = Toolbox(prompt, strict=self._strict)
        body: JsonObject = {
            "messages": _messages(
                prompt.instructions, prompt_turns(prompt, self.model), toolbox.wire_name
            ),
            "tools": [self._function(name, tool) for name, tool in toolbox.tools.items()],
        }
        if self._hosted:  # other servers cache a shared prefix unasked, and may reject the field
            prefix = "\n".join([prompt.instructions, *toolbox.tools])
            body["prompt_cache_key"] = hashlib.sha256(prefix.encode()).hexdigest()[:32]
        reply = await self._chat(body, self._max_tokens, self._stream, prompt.on_text)
        opaque = {"author": self.model, **reply.opaque()}
        with failures.costing(reply.usage(self._prices)) as usage:
            return toolbox.reply(str(reply.text), reply.calls(), usage, opaque)

    async def complete(
        self,
        messages: Sequence[Message],
        *,
        instructions: str = "",
        schema: JsonObject | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        body: JsonObject = {"messages": _messages(instructions, turns(messages, self.model), str)}
        if schema is not None:
            shape = {"name": "answer", "schema": schema, "strict": is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        reply = await self._chat(body, max_tokens or self._max_tokens, stream=False)
        return Reply(text=str(reply.text), usage=reply.usage(self._prices))

    def _function(self, name: str, tool: Tool) -> JsonObject:
        function: JsonObject = {"name": name, "description": tool.description}
        if self._strict:
            function |= {"parameters": tool.strict_schema, "strict": True}
        else:
            function["parameters"] = tool.schema.plain
        return {"type": "function", "function": function}

    async def _chat(
        self,
        body: JsonObject,
        max_tokens: int | None,
        stream: bool,
        on_text: Callable[[str], None] | None = None,
    ) -> Completion:
        body = {"model": self.model, **self._options, **body}
        if stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if max_tokens:  # OpenAI's reasoning models reject the old name, and Ollama ignores the new
            body["max_completion_tokens" if self._hosted else "max_tokens"] = max_tokens
        reply = Completion(on_text)
        streamed = await self._endpoint.exchange("/chat/completions", body, reply.read)
        limit = body.get("max_completion_tokens") or body.get("max_tokens")
        with failures.costing(reply.usage(self._prices)):
            reply.check_whole(streamed=streamed, max_tokens=limit)
        return reply


def _messages(
    instructions: str, transcript: Sequence[Turn], wire_name: Callable[[str], str]
) -> list[JsonObject]:
    messages: list[JsonObject] = []
    if instructions:
        messages.append({"role": "system", "content": instructions})
    for turn in transcript:
        if turn.uses:
            messages += _calls_and_results(turn, wire_name)
        elif turn.images:
            urls = (f"data:{image.media_type};base64,{image.data}" for image in turn.images)
            parts: list[JsonObject] = [{"type": "text", "text": turn.text}] if turn.text else []
            parts += [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            messages.append({"role": turn.role, "content": parts})
        else:
            messages.append({"role": turn.role, "content": turn.text})
    return messages


def _calls_and_results(turn: Turn, wire_name: Callable[[str], str]) -> Iterator[JsonObject]:
    calls: list[JsonObject] = [
        {
            "id": use.id,
            "type": "function",
            "function": {
                "name": wire_name(use.call.name),
                "arguments": exact_json.spaced(use.call.arguments),
            },
        }
        for use in turn.uses
    ]
    for call, extra in zip(calls, turn.opaque.get("extra_content", ()), strict=False):
        if extra:
            call["extra_content"] = extra
    fields = turn.opaque.get("fields", {})
    yield {**fields, "role": "assistant", "content": turn.text or None, "tool_calls": calls}
    for use in turn.uses:
        content = f"Error: {use.result}" if use.failed else use.result
        yield {"role": "tool", "tool_call_id": use.id, "content": content}
