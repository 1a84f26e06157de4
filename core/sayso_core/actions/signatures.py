"""Turning a typed Python function into an action."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, get_type_hints

import orjson
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from sayso_core import exact_json
from sayso_core.actions.catalog import Action, Arguments, Kind
from sayso_core.actions.context import Context
from sayso_core.errors import Misconfigured
from sayso_core.values import JsonObject


def arguments_model(function: Callable[..., Any], skip: int = 0) -> type[BaseModel]:
    """Build a model of the function's parameters, after the first `skip`."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for place, parameter in enumerate(list(inspect.signature(function).parameters.values())[skip:]):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter {parameter} cannot be passed by name")
        default = ... if parameter.default is parameter.empty else parameter.default
        # Fields go by alias, so that a parameter may be called `schema`, `copy` or `_from`.
        hint = Annotated[hints.get(parameter.name, Any), Field(alias=parameter.name)]  # type: ignore[valid-type]
        fields[f"field_{place}"] = (hint, default)
    config = ConfigDict(extra="forbid", allow_inf_nan=False, serialize_by_alias=True)
    return create_model(function.__name__, __config__=config, **fields)


def action_from(
    function: Callable[..., Any],
    *,
    kind: Kind,
    name: str | None = None,
    preview: bool = False,
    aliases: Sequence[str] = (),
    summary: str | None = None,
    version: str = "",
) -> Action:
    name = name or function.__name__
    try:
        model = arguments_model(function, skip=_context_parameters(function, kind))
        parameters = model.model_json_schema()
        summarize = summarizer(name, summary, parameters["properties"])
    except KeyError as error:
        raise Misconfigured(f"The summary of {name} names no argument: {error}.") from None
    except (TypeError, NameError, PydanticUserError) as error:
        raise Misconfigured(f"{name} cannot be an action: {error}") from None
    schema = orjson.dumps(parameters)
    keywords = {field: str(info.alias) for field, info in model.model_fields.items()}

    def validate(given: JsonObject) -> Arguments:
        valid = model.model_validate(given)
        values = {keywords[field]: value for field, value in vars(valid).items()}
        return Arguments(values, valid.model_dump(), exact_json.plain(valid))

    return Action(
        name=name,
        description=inspect.getdoc(function) or "",
        kind=kind,
        parameters=parameters,
        validate=validate,
        summarize=summarize,
        version=hashlib.sha256(
            schema + _code(function) + f"{preview}{version}".encode()
        ).hexdigest(),
        function=function,
        preview=preview,
        has_refs=b'"x-ref"' in schema,
        aliases=tuple(aliases),
    )


def summarizer(name: str, summary: str | None, names: Iterable[str]) -> Callable[[JsonObject], str]:
    """Return how a call is put in one line.

    It raises KeyError if `summary` names an unknown argument.
    """
    if summary:
        summary.format_map(dict.fromkeys(names, 0))

    def summarize(shown: JsonObject) -> str:
        if summary:
            return summary.format_map({key: _Text(value) for key, value in shown.items()})
        return f"{name}({', '.join(f'{key}={value!r:.80}' for key, value in shown.items())})"

    return summarize


class _Text(str):
    """This text takes any format spec, since redaction may have turned a number into text."""

    def __format__(self, spec: str) -> str:
        return str(self)


def _context_parameters(function: Callable[..., Any], kind: Kind) -> int:
    if inspect.isasyncgenfunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError("it must be a plain `def` or `async def`, with no `yield`")
    first = next(iter(inspect.signature(function).parameters), "")
    if first == "ctx" or get_type_hints(function).get(first) is Context:
        return 1
    if kind == "command":
        return 0
    raise TypeError("its first parameter must be `ctx: Context`")


def _code(function: Callable[..., Any]) -> bytes:
    try:
        # Source, unlike bytecode, is the same on every version of Python.
        return inspect.getsource(function).encode()
    except OSError:
        code = function.__code__
        constants = [value for value in code.co_consts if not inspect.iscode(value)]
        return code.co_code + repr((code.co_names, constants)).encode()
