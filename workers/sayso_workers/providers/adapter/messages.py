"""A transcript as the library's messages, and what is stored of a reply to replay it."""

import base64
from collections.abc import Iterator, Sequence

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_core import to_jsonable_python

from sayso_core import exact_json
from sayso_core.errors import Code
from sayso_core.models.providers import ProviderError
from sayso_core.state.runs import Attachment
from sayso_core.values import JsonObject
from sayso_workers.providers.adapter.transcript import Turn
from sayso_workers.providers.tools.toolbox import Toolbox

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_PART_FIELDS = ("id", "provider_name", "provider_details")
_THINKING_FIELDS = (*_PART_FIELDS, "content", "signature")


def outline(response: ModelResponse) -> JsonObject:
    """Keep thinking in full, since it must go back unchanged, and only the places of the rest.

    Text and arguments are replayed from the transcript, where they are redacted.
    """
    parts = []
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart | ToolCallPart):
            names = _THINKING_FIELDS if isinstance(part, ThinkingPart) else _PART_FIELDS
            fields = {name: value for name in names if (value := getattr(part, name))}
            parts.append({"kind": part.part_kind, **to_jsonable_python(fields)})
    kept = {
        "ids": [call.tool_call_id for call in response.tool_calls],
        "parts": parts,
        "provider": response.provider_name,
        "system": response.canonical_system,
        "reasoning_details": (response.provider_details or {}).get("reasoning_details"),
    }
    return {name: value for name, value in kept.items() if value}


def has_signed_thinking(turn: Turn) -> bool:
    return any(part.get("signature") for part in turn.opaque.get("parts", ()))


def model_messages(
    transcript: Sequence[Turn], model: Model, toolbox: Toolbox | None = None
) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    waiting: list[ModelRequestPart] = []

    def add_response(response: ModelResponse) -> None:
        messages.extend([ModelRequest(list(waiting)), response] if waiting else [response])
        waiting.clear()

    for turn in transcript:
        if turn.role == "user":
            # Mistral's models refuse a user's message right after a tool's, on any server.
            after_result = waiting and isinstance(waiting[-1], ToolReturnPart)
            if after_result and isinstance(model, OpenAIChatModel):
                add_response(ModelResponse([TextPart("OK")]))
            content: list[UserContent] = [turn.text] if turn.text else []
            content += map(_image, turn.images)
            waiting.append(UserPromptPart(content if turn.images else turn.text))
            continue
        names = [toolbox.wire_name(u.call.name) if toolbox else u.call.name for u in turn.uses]
        add_response(_response(turn, names, model))
        waiting += (
            ToolReturnPart(name, use.result, use.id, outcome="failed" if use.failed else "success")
            for name, use in zip(names, turn.uses, strict=True)
        )
    return [*messages, ModelRequest(waiting)] if waiting else messages


def _response(turn: Turn, names: Sequence[str], model: Model) -> ModelResponse:
    kept = turn.opaque
    if "blocks" in kept or "fields" in kept:
        kept = _from_first_release(kept, model.system)
    reasoning = kept.get("reasoning_details")
    return ModelResponse(
        list(_parts(turn, names, kept.get("parts", ()))),
        model_name=kept.get("author"),
        provider_name=kept.get("provider"),
        canonical_system=kept.get("system"),
        provider_details={"reasoning_details": reasoning} if reasoning else None,
    )


def _parts(
    turn: Turn, names: Sequence[str], kept: Sequence[JsonObject]
) -> Iterator[ModelResponsePart]:
    """Yield the text and the calls, with the model's thinking back in its places between them."""
    text = turn.text if turn.text.strip() else ""
    calls = list(zip(names, turn.uses, strict=True))
    for part in (*kept, {"kind": "text"}, *[{"kind": "tool-call"}] * len(calls)):
        fields = {name: value for name, value in part.items() if name != "kind"}
        if part["kind"] == "thinking":
            yield ThinkingPart(**{"content": "", **fields})
        elif part["kind"] == "text" and text:
            yield TextPart(text, **fields)
            text = ""
        elif part["kind"] == "tool-call" and calls:
            name, use = calls.pop(0)
            yield ToolCallPart(name, exact_json.spaced(use.call.arguments), use.id, **fields)


def _from_first_release(opaque: JsonObject, provider: str) -> JsonObject:
    """Version 0.1.0 stored these fields in each vendor's own format."""
    fields, parts = opaque.get("fields", {}), list[JsonObject]()
    thinking = {"kind": "thinking", "provider_name": provider}
    if reasoning := fields.get("reasoning_content"):
        parts.append(thinking | {"id": "reasoning_content", "content": reasoning})
    for extra in opaque.get("extra_content", ()):
        details = {"provider_name": provider, "provider_details": {"extra_content": extra}}
        parts.append({"kind": "tool-call", **(details if extra else {})})
    for block in opaque.get("blocks", ()):
        if block["type"] == "thinking":
            parts.append(thinking | {"content": block["thinking"], "signature": block["signature"]})
        elif block["type"] == "redacted_thinking":
            parts.append(thinking | {"id": "redacted_thinking", "signature": block["data"]})
        else:
            parts.append({"kind": "tool-call" if block["type"] == "tool_use" else block["type"]})
    return {**opaque, **fields, "parts": parts, "provider": provider}


def _image(image: Attachment) -> BinaryContent:
    media_type = image.media_type.lower().replace("/jpg", "/jpeg")
    if media_type not in _IMAGE_TYPES:
        raise ProviderError(
            "A model takes only JPEG, PNG, GIF and WebP images.", code=Code.INVALID_REQUEST
        )
    try:
        return BinaryContent(base64.b64decode(image.data), media_type=media_type)
    except ValueError:
        raise ProviderError(
            "The image's `data` is not valid base64.", code=Code.INVALID_REQUEST
        ) from None
