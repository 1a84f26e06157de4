"""An observer that exports each run as one OpenTelemetry trace, whichever workers served it."""

import hashlib
import secrets
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from sayso_core.state.events import Event

_NEXT: ContextVar[tuple[int, int]] = ContextVar("trace and span ids")
_NAMES = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
}


class _ChosenIds(IdGenerator):
    def generate_trace_id(self) -> int:
        return _NEXT.get()[0]

    def generate_span_id(self) -> int:
        return _NEXT.get()[1]


def trace_id(run_id: str) -> int:
    """Worked out from the run's id, so that workers agree on it without passing anything."""
    return int.from_bytes(hashlib.sha256(run_id.encode()).digest()[:16])


class OpenTelemetry:
    """`share` of the runs are traced, and every worker picks the same ones."""

    def __init__(
        self, *processors: SpanProcessor, resource: Resource | None = None, share: float = 1
    ) -> None:
        # Its own provider, since only the maker of one can choose a span's id.
        provider = TracerProvider(TraceIdRatioBased(share), resource, id_generator=_ChosenIds())
        for processor in processors:
            provider.add_span_processor(processor)
        self._tracer = provider.get_tracer("sayso")

    def __call__(self, event: Event) -> None:
        data = {name: value for name, value in event.data.items() if value is not None}
        if event.kind == "text" or data.get("state") == "started":
            return
        whole = trace_id(event.run_id)
        root = whole >> 64
        began, parent = event.at - data.pop("seconds", 0), Context()
        if event.kind == "end":
            _NEXT.set((whole, root))
            began = min(began, int(event.run_id[:11], 16) / 1000)  # An id starts with its time.
        else:
            _NEXT.set((whole, secrets.randbits(64) or 1))
            above = trace.NonRecordingSpan(trace.SpanContext(whole, root, is_remote=True))
            parent = trace.set_span_in_context(above, parent)
        attributes = {_NAMES.get(name, f"sayso.{name}"): _plain(v) for name, v in data.items()}
        span = self._tracer.start_span(
            _name(event),
            parent,
            attributes={"sayso.run_id": event.run_id, **attributes},
            start_time=int(began * 1e9),
        )
        if data.get("state") == "failed" or data.get("ok") is False:
            span.set_status(trace.StatusCode.ERROR, _plain(data.get("code", "")))
        span.end(int(event.at * 1e9))


def _name(event: Event) -> str:
    detail = {"phase": "stage", "tool": "name", "child": "agent"}.get(event.kind)
    kind = {"end": "run", "usage": "model call"}.get(event.kind, event.kind)
    return f"{kind} {event.data[detail]}" if detail else kind


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, str) else value  # An enum becomes its text.
