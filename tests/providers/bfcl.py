"""The Berkeley Function Calling Leaderboard's functions as actions, and its right calls."""

import inspect
import json
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from sayso_core.actions.signatures import action_from

ANSWERED = ("simple_python", "multiple", "parallel", "parallel_multiple")
SCALARS = {"string": str, "integer": int, "float": float, "boolean": bool, "any": Any}


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def cases(folder, part):
    """Each case's id, request, functions, and right calls as (name, arguments)."""
    answers = read(folder / "possible_answer" / f"{part}.jsonl")
    truth = {answer["id"]: answer["ground_truth"] for answer in answers}
    for case in read(folder / f"{part}.jsonl"):
        calls = [(name, first(given)) for c in truth[case["id"]] for name, given in c.items()]
        yield case["id"], case["question"][0][-1]["content"], case["function"], calls


def first(value):
    """Answers list each argument's accepted values, where "" means that it may be left out."""
    if isinstance(value, list):
        return [first(item) for item in value]
    if not isinstance(value, dict):
        return value
    chosen = {}
    for name, options in value.items():
        options = options if isinstance(options, list) else [options]
        real = [option for option in options if option not in ("", None)]
        if real or "" not in options:
            chosen[name] = first((real or options)[0])
    return chosen


def hint(schema):
    if schema["type"] in ("array", "tuple"):
        found = list[hint(schema["items"])] if "items" in schema else list[Any]
    elif schema["type"] == "dict" and schema.get("properties"):
        fields = {
            name: hint(item) if name in schema.get("required", ()) else NotRequired[hint(item)]
            for name, item in schema["properties"].items()
        }
        found = with_config(ConfigDict(extra="forbid"))(TypedDict("Fields", fields))
    elif schema["type"] == "dict":
        found = dict[str, Any]
    else:
        found = Literal[tuple(schema["enum"])] if "enum" in schema else SCALARS[schema["type"]]
    return Annotated[found, Field(description=schema.get("description"))]


class _Parameter(inspect.Parameter):
    """Some of the data's argument names are Python keywords."""

    def __init__(self, name, default):
        super().__init__("placeholder", self.KEYWORD_ONLY, default=default)
        self._name = name


def action(spec):
    """An argument that was left out is None."""

    def function(): ...

    properties, required = spec["parameters"]["properties"], spec["parameters"].get("required", ())
    function.__doc__ = spec["description"]
    function.__annotations__ = {name: hint(item) for name, item in properties.items()}
    function.__signature__ = inspect.Signature(
        [_Parameter(name, _Parameter.empty if name in required else None) for name in properties]
    )
    return action_from(function, kind="command", name=spec["name"])
