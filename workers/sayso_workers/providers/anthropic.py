"""Anthropic's Messages API."""

from collections.abc import Iterator

from sayso_core.errors import Code
from sayso_core.models.providers import Prompt, ProviderError, Reply
from sayso_core.state.runs import Attachment
from sayso_core.values import JsonObject
from sayso_workers.providers import failures
from sayso_workers.providers.anthropic_reply import THOUGHTS, AnthropicReply
from sayso_workers.providers.endpoint import Endpoint, Remote
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.tools import Toolbox
from sayso_workers.providers.transcript import Turn, prompt_turns

HOSTED = "https://api.anthropic.com"
_CACHE = {"cache_control": {"type": "ephemeral"}}
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


class Anthropic(Remote):
    """`options` are further fields for each request's body, such as `thinking`."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str = HOSTED,
        api_key_env: str | None = None,
        allow_http: bool = False,
        stream: bool = True,
        max_tokens: int = 8192,
        prices: Prices | None = None,
        options: JsonObject | None = None,
    ) -> None:
        base_url = base_url.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
        endpoint = Endpoint(
            base_url,
            # ANTHROPIC_API_KEY goes to no other server unless it is named.
            api_key_env=api_key_env or ("ANTHROPIC_API_KEY" if base_url == HOSTED else None),
            allow_http=allow_http,
            key_header="x-api-key",
            headers={"anthropic-version": "2023-06-01"},
        )
        super().__init__(endpoint, model)
        self._settings: JsonObject = {"max_tokens": max_tokens, "stream": stream, **(options or {})}
        self._prices = prices or Prices()

    async def propose(self, prompt: Prompt) -> Reply:
        toolbox = Toolbox(prompt)
        tools: list[JsonObject] = [
            {"name": name, "description": tool.description, "input_schema": tool.schema.plain}
            for name, tool in toolbox.tools.items()
        ]
        messages = _messages(prompt_turns(prompt, self.model), toolbox)
        body = {"model": self.model, **self._settings, "tools": tools, "messages": messages}
        # The cache holds prefixes. Tools and instructions serve every run; the transcript serves
        # this run's next turn, and is worth its surcharge only once there are several.
        tools[-1] |= _CACHE
        if prompt.instructions:
            body["system"] = [{"type": "text", "text": prompt.instructions, **_CACHE}]
        if len(messages) > 1:
            messages[-1]["content"][-1] |= _CACHE
        reply = AnthropicReply(prompt.on_text)
        streamed = await self._endpoint.exchange("/v1/messages", body, reply.read)
        with failures.costing(reply.usage(self._prices)) as usage:
            reply.check_whole(streamed=streamed, max_tokens=body["max_tokens"])
            opaque = {"author": self.model, **reply.opaque()}
            return toolbox.reply(str(reply.text), reply.calls(), usage, opaque)


def _messages(transcript: list[Turn], toolbox: Toolbox) -> list[JsonObject]:
    messages: list[JsonObject] = []

    def add(role: str, blocks: list[JsonObject]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})

    for turn in transcript:
        add(turn.role, [*map(_image, turn.images), *_blocks(turn, toolbox)])
        results = [
            {"tool_use_id": use.id, "content": use.result, "is_error": use.failed}
            for use in turn.uses
        ]
        add("user", [{"type": "tool_result", **result} for result in results])
    return messages


def _blocks(turn: Turn, toolbox: Toolbox) -> Iterator[JsonObject]:
    """Text and calls, with the model's thoughts back in their places between them."""
    unsent: dict[str, list[JsonObject]] = {
        "text": [{"type": "text", "text": turn.text}] if turn.text.strip() else [],
        "tool_use": [
            {
                "type": "tool_use",
                "id": use.id,
                "name": toolbox.wire_name(use.call.name),
                "input": use.call.arguments,
            }
            for use in turn.uses
        ],
    }
    for block in turn.opaque.get("blocks", ()):
        if block["type"] in THOUGHTS:
            yield block
        elif unsent.get(block["type"]):
            yield unsent[block["type"]].pop(0)
    yield from unsent["text"] + unsent["tool_use"]


def _image(image: Attachment) -> JsonObject:
    media_type = image.media_type.lower().replace("/jpg", "/jpeg")
    if media_type not in _IMAGE_TYPES:
        raise ProviderError(
            "This model takes only JPEG, PNG, GIF and WebP images.", code=Code.INVALID_REQUEST
        )
    source = {"type": "base64", "media_type": media_type, "data": image.data}
    return {"type": "image", "source": source}
