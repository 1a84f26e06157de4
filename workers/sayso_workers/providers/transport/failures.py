"""What went wrong at a model server, and what to do about it."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from sayso_core.errors import Code
from sayso_core.models.providers import ProviderError, Usage
from sayso_core.values import JsonObject
from sayso_workers.providers.transport.server_messages import Sent

_TRANSIENT = {
    "api_error", "overloaded_error", "rate_limit_error", "rate_limit_exceeded", "server_error",
    "timeout_error", "unavailable_error",
}  # fmt: skip
_FILTERED = {"content_filter", "content_policy_violation"}
_TOO_LONG = "The prompt is longer than the model's context. Offer it fewer actions or less context."
_UNPAID = "Check the account's plan and billing."
_ADVICE_BY_LABEL = {
    "billing_error": _UNPAID,
    "insufficient_quota": _UNPAID,
    "context_length_exceeded": _TOO_LONG,
    "exceed_context_size_error": _TOO_LONG,
    "model_not_found": "Check `model`.",
    "unsupported_parameter": "The model does not take one of the provider's settings.",
    "unsupported_value": "The model does not take one of the provider's settings.",
    "invalid_function_parameters": "The server does not take the schema of an action.",
}
_ADVICE_BY_STATUS = {
    400: "Check that the model takes tool calls and the provider's settings.",
    401: "Check the key that `api_key_env` names.",
    402: _UNPAID,
    403: "Check that the key which `api_key_env` names may use this model.",
    404: "Check `base_url` and `model`.",
    413: _TOO_LONG,
    429: "Set `requests_per_minute` or `concurrency` to stay within its limits.",
}
_KNOWN = _TRANSIENT | _FILTERED | set(_ADVICE_BY_LABEL)
_SAYS_TOO_LONG = re.compile(r"maximum context length|prompt is too long")


def reported(
    body: Any, sent: Sent, status: int = 200, headers: Mapping[str, str] | None = None
) -> ProviderError:
    """Return the error for a bad status, or for an error inside a reply with a good one."""
    details = _details(body)
    label = next((v for key in ("code", "type") if (v := str(details.get(key))) in _KNOWN), "")
    if label in _FILTERED:
        return refused()
    summary = f"answered HTTP {status}" if status >= 300 else "reported an error in its reply"
    if status < 300 and isinstance(details.get("code"), int):
        status = details["code"]
    message, parameter = details.get("message") or details.get("detail"), details.get("param")
    if label:
        summary += f" ({label})"
    if isinstance(parameter, str) and parameter:
        summary += f" about `{sent.redact(parameter)}`"
    if isinstance(message, str) and message:
        summary += f': "{sent.redact(message)}"'
    advice = _advice(status, label, str(message))
    transient = status in (408, 409, 425, 429) or 500 <= status < 600
    return ProviderError(
        f"The model server {summary}. {advice}".strip(),
        retryable=(transient or (status < 300 and label in _TRANSIENT)) and advice != _UNPAID,
        retry_after=retry_after(headers) if headers else None,
    )


def _details(body: Any) -> JsonObject:
    error = body.get("error") or body if isinstance(body, dict) else None
    if isinstance(error, str):
        return {"message": error}
    return error if isinstance(error, dict) else {}


def _advice(status: int, label: str, message: str) -> str:
    if 300 <= status < 400:
        return "Sayso follows no redirects: set `base_url` to the final address."
    if _SAYS_TOO_LONG.search(message):
        return _TOO_LONG
    if "/responses" in message and status == 400:
        return 'If the model needs the Responses API, set `api = "responses"`.'
    return _ADVICE_BY_LABEL.get(label) or _ADVICE_BY_STATUS.get(status, "")


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            wait = float(headers[name]) / per_second
        except (KeyError, ValueError):
            continue
        return max(0, wait) if math.isfinite(wait) else None
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


@contextmanager
def charging(usage: Usage | None) -> Iterator[Usage | None]:
    """Attach the usage to any error, since a reply that cannot be used is still paid for."""
    try:
        yield usage
    except ProviderError as error:
        error.usage = usage
        raise


def refused() -> ProviderError:
    return ProviderError(
        "The model, or its content filter, declined this request. Put it another way.",
        code=Code.PROVIDER_REFUSED,
    )


def cut_off() -> ProviderError:
    return ProviderError(
        "The model's reply was cut off, so none of it was used. "
        "Ask for less at once, or raise the provider's `max_tokens`.",
        code=Code.REPLY_CUT_OFF,
    )


def unfinished() -> ProviderError:
    return ProviderError("The model server stopped before its reply was whole.", retryable=True)


def unreadable() -> ProviderError:
    return ProviderError(
        "The model server's reply is not in the expected format. "
        "Check the provider's `kind` and `base_url`.",
        retryable=True,
    )


def too_large(limit: int) -> ProviderError:
    return ProviderError(
        f"The model server's reply is larger than {limit} bytes, so none of it was used. "
        "`reply_bytes` sets that limit."
    )


def disconnected(host: str, error: Exception) -> ProviderError:
    return ProviderError(
        f"The connection to the model server at {host} failed ({type(error).__name__}). "
        "Check `base_url`, and that the server is running.",
        retryable=True,
    )


def bad_call(fault: str) -> ProviderError:
    return ProviderError(
        f"One of the model's tool calls {fault}, so none of them was used.", retryable=True
    )
