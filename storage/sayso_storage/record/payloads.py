"""A run's payloads as the JSON that is stored. Defaults are left out."""

from typing import Any, TypeVar

from pydantic import TypeAdapter

from sayso_core import exact_json
from sayso_core.state.payloads import Work

Payload = TypeVar("Payload")

NO_WORK = Work()
_STAGES = ("proposed", "resolved", "decided", "executed")
_adapters: dict[type, TypeAdapter[Any]] = {}


def dump(payload: object, *, exclude: set[str] | None = None) -> str:
    write = _adapter(type(payload)).dump_json
    return exact_json.written(write, payload, exclude_defaults=True, exclude=exclude)


def load(kind: type[Payload], text: str) -> Payload:
    return _adapter(kind).validate_python(exact_json.loads_own(text))


def dump_work(work: Work) -> str:
    """The stages' payloads share one flat object, which every release can read."""
    texts = [dump(work, exclude=set(_STAGES))]
    texts += (
        dump(part) for name in _STAGES if (part := getattr(work, name)) != getattr(NO_WORK, name)
    )
    return "{" + ",".join(text[1:-1] for text in texts if text != "{}") + "}"


def load_work(text: str) -> Work:
    """Each payload takes its own fields from the flat object, and ignores the rest."""
    fields = exact_json.loads_own(text)
    if isinstance(fields, dict):  # Validation refuses anything else.
        fields = fields | dict.fromkeys(_STAGES, fields)
    return _adapter(Work).validate_python(fields)


def _adapter(kind: type[Payload]) -> TypeAdapter[Payload]:
    return _adapters.get(kind) or _adapters.setdefault(kind, TypeAdapter(kind))
