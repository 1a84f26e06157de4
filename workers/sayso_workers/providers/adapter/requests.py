"""One request to a model, with whatever goes wrong turned into a ProviderError."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from pydantic_ai import direct, exceptions
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
    ToolCallPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from sayso_core.models.providers import ProviderError
from sayso_workers.providers.adapter.exchange import HttpExchange, open_exchange
from sayso_workers.providers.transport import failures
from sayso_workers.providers.transport.bodies import REPLY_BYTES

# Failover does the retrying, and its deadline is the one that counts.
SETTINGS = ModelSettings(max_retries=0, timeout=24 * 3600)

# The chat templates of Qwen, Hermes and their kin open and close a call with these tags.
_CALL_OPENS, _CALL_CLOSES = "<tool_call>", "</tool_call>"


@asynccontextmanager
async def model_call() -> AsyncIterator[HttpExchange]:
    """An error that the HTTP exchange saw fails the call, even if the library went on."""
    async with open_exchange() as exchange:
        try:
            yield exchange
        except ProviderError:
            raise
        except Exception as error:
            if not (failure := exchange.failure or _translated(error, exchange)):
                raise
        else:
            failure = exchange.failure
    if failure:
        raise failure from None


def _translated(error: Exception, exchange: HttpExchange) -> ProviderError | None:
    match error:
        case exceptions.ContentFilterError():
            return failures.refused()
        case exceptions.ModelHTTPError():
            return failures.reported(error.body, exchange.sent, error.status_code, error.headers)
        case exceptions.ModelConnectionError():
            return failures.disconnected("its address", error)
        case exceptions.UnexpectedModelBehavior():
            return failures.unreadable()
        case exceptions.ModelAPIError() | exceptions.UserError():
            message = exchange.sent.redact(error.message)
            transient = (
                exceptions.ModelRateLimitError,
                exceptions.ModelUnavailableError,
                exceptions.ModelServerError,
            )
            return ProviderError(
                f"The model call failed: {message}", retryable=isinstance(error, transient)
            )
        case ValueError() | LookupError() | TypeError() | AttributeError() if exchange.sent.body:
            return failures.unreadable()  # The library tripped over the shape of the reply.
    return None


async def request(
    model: Model,
    messages: Sequence[ModelMessage],
    settings: ModelSettings,
    parameters: ModelRequestParameters,
    *,
    stream: bool,
    on_text: Callable[[str], None] | None = None,
) -> ModelResponse:
    async def read(streaming: bool) -> ModelResponse:
        exchange.streaming = streaming
        if streaming:
            return await _streamed(model, messages, SETTINGS | settings, parameters, on_text)
        return await direct.model_request(
            model,
            messages,
            model_settings=SETTINGS | settings,
            model_request_parameters=parameters,
            instrument=False,
        )

    async with model_call() as exchange:
        try:
            response = await read(stream)
        except Exception as error:
            if not (exchange.unread or (stream and isinstance(error, NotImplementedError))):
                raise
            response = await read(not stream)
    response.provider_details = (response.provider_details or {}) | exchange.details
    # A stream that gives no reason for its end was broken off. Test doubles never give one.
    said_nothing = (
        response.finish_reason is None and "finish_reason" not in response.provider_details
    )
    if said_nothing and (not exchange.streaming or model.system in ("function", "test")):
        response.finish_reason = "stop"
    return response


async def _streamed(
    model: Model,
    messages: Sequence[ModelMessage],
    settings: ModelSettings,
    parameters: ModelRequestParameters,
    on_text: Callable[[str], None] | None,
) -> ModelResponse:
    size, limit, has_text = 0, REPLY_BYTES.get(), False
    async with direct.model_request_stream(
        model,
        messages,
        model_settings=settings,
        model_request_parameters=parameters,
        instrument=False,
    ) as events:
        async for event in events:
            text = ""
            match event:
                case PartStartEvent(part=TextPart(content=text), previous_part_kind=previous):
                    if has_text and previous != "text":  # `ModelResponse.text` joins them so too.
                        text = f"\n\n{text}"
                    has_text = True
                case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                    pass
                case PartDeltaEvent(delta=ToolCallPartDelta(args_delta=str(arguments))):
                    size += len(arguments)
            # This caps the models whose traffic does not pass through an HttpExchange.
            if (size := size + len(text)) > limit:
                raise failures.too_large(limit)
            if text and on_text:
                on_text(text)
        return events.get()


def check_finished(response: ModelResponse, max_tokens: int | None) -> None:
    """Raise unless the model ended its reply of its own accord."""
    text = response.text or ""
    has_calls = any(isinstance(part, ToolCallPart) for part in response.parts)
    if response.finish_reason == "content_filter":
        raise failures.refused()
    # vLLM and others say `tool_calls` even when the limit stopped a reply between two calls.
    at_limit = bool(max_tokens and response.usage.output_tokens >= max_tokens)
    call_left_open = text.rfind(_CALL_OPENS) > text.rfind(_CALL_CLOSES)
    if response.finish_reason == "length" or (has_calls and (at_limit or call_left_open)):
        raise failures.cut_off()
    if response.finish_reason not in ("stop", "tool_call"):
        raise failures.unfinished()
    if response.finish_reason == "tool_call" and not (has_calls or text):
        raise failures.unfinished()
