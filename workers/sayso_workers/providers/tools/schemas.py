"""An action's JSON Schema on its way to a model, and the arguments on their way back."""

from contextlib import suppress
from typing import Any

from sayso_core import exact_json
from sayso_core.values import JsonObject

_NAMED = ("properties", "$defs", "patternProperties")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_STRICT_KEYWORDS = ("type", "description", "enum", "const")
_TYPE_NAMES = {str: "string", list: "array", dict: "object", type(None): "null"}


def tidy(schema: Any) -> Any:
    """Drop titles, which only repeat names, and extensions, which some servers reject."""
    if isinstance(schema, list):
        return [tidy(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept: JsonObject = {}
    for keyword, value in schema.items():
        if keyword in _NAMED:
            kept[keyword] = {name: tidy(item) for name, item in value.items()}
        elif keyword not in ("title", "discriminator") and not keyword.startswith("x-"):
            kept[keyword] = tidy(value) if keyword in _NESTED else value
    if kept.get("type") == "array":
        kept.setdefault("items", {})  # OpenAI requires it, even of a tuple.
    return kept


def is_strict(schema: Any) -> bool:
    """Return whether every object is closed and requires all of its properties."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if not schema or "oneOf" in schema or "prefixItems" in schema:
        return False
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return is_strict(
        [item for keyword in _NAMED for item in schema.get(keyword, {}).values()]
        + [schema.get(keyword) for keyword in _NESTED]
    )


class Schema:
    """The parameters of one tool.

    OpenAI's strict mode knows neither optional properties nor open dictionaries. There, null
    stands for "left out", and whatever cannot be said that way travels as JSON text.
    """

    def __init__(self, parameters: JsonObject) -> None:
        self.plain: JsonObject = {"type": "object", "properties": {}, **tidy(parameters)}
        self._definitions: JsonObject = self.plain.get("$defs", {})

    def strict(self) -> JsonObject:
        closed = self._closed(self.plain)
        if self._definitions:
            closed["$defs"] = {name: self._strict(item) for name, item in self._definitions.items()}
        return closed

    def restore(self, arguments: JsonObject, *, strict: bool) -> JsonObject:
        """Undo the strict form, and decode JSON text where only an array or object would do."""
        return self._restore_object(arguments, self.plain, strict)

    def _branches(self, schema: Any, depth: int = 0) -> list[JsonObject]:
        """Return the alternatives that a schema allows. One without a `type` allows anything."""
        if not isinstance(schema, dict) or depth > 16:
            return [{}]
        if "$ref" in schema:
            target = self._definitions.get(schema["$ref"].removeprefix("#/$defs/"))
            return self._branches(target, depth + 1)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return [branch for option in options for branch in self._branches(option, depth + 1)]
        if isinstance(schema.get("type"), list):
            return [{**schema, "type": name} for name in schema["type"]]
        return [schema]

    def _types(self, schema: Any) -> set[str | None]:
        return {branch.get("type") for branch in self._branches(schema)}

    def _nullable(self, schema: Any) -> bool:
        return not self._types(schema).isdisjoint(("null", None))

    def _travels_as_text(self, schema: Any) -> bool:
        branches = self._branches(schema)
        kinds = [branch.get("type") for branch in branches]
        if None in kinds or kinds.count("object") > 1 or kinds.count("array") > 1:
            return True
        return any(
            "prefixItems" in branch or (branch["type"] == "object" and not self._closable(branch))
            for branch in branches
        )

    def _closable(self, schema: JsonObject) -> bool:
        if not schema.get("properties") or schema.get("additionalProperties"):
            return False
        # In an update's `set`, null clears a column, so it cannot also mean "left out".
        return not any(
            name not in schema.get("required", ())
            and self._nullable(item)
            and "default" not in item
            for name, item in schema["properties"].items()
        )

    def _strict(self, schema: JsonObject) -> JsonObject:
        if self._travels_as_text(schema):
            shape = dict(schema)
            if '"$ref"' in exact_json.spaced(shape):
                shape["$defs"] = self._definitions
            # An empty `items` says nothing, and only a real schema needs it.
            text = exact_json.dumps(shape).replace(',"items":{}', "")
            return {"type": "string", "description": f"JSON text for {text}"}
        if "$ref" in schema:
            return {"$ref": schema["$ref"]}
        if len(branches := self._branches(schema)) > 1:
            closed: JsonObject = {"anyOf": [self._strict(branch) for branch in branches]}
        elif branches[0]["type"] == "object":
            closed = self._closed(branches[0])
        else:
            closed = {key: branches[0][key] for key in _STRICT_KEYWORDS if key in branches[0]}
            if closed["type"] == "array":
                closed["items"] = self._strict(branches[0].get("items", {}))
        # Sayso checks these itself, so the model need only be told of them.
        notes = [f"{key}: {schema[key]}" for key in ("format", "default") if key in schema]
        if description := " ".join([schema.get("description", ""), *notes]).strip():
            closed["description"] = description
        return closed

    def _closed(self, schema: JsonObject) -> JsonObject:
        properties = {}
        for name, item in schema["properties"].items():
            closed = self._strict(item)
            needs_null = self._travels_as_text(item) or not self._nullable(item)
            optional = name not in schema.get("required", ())
            properties[name] = (
                {"anyOf": [closed, {"type": "null"}]} if optional and needs_null else closed
            )
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def _restore(self, value: Any, schema: Any, strict: bool) -> Any:
        types = self._types(schema)
        if strict and self._travels_as_text(schema):
            strict = False  # What is inside the text follows the plain schema.
            if isinstance(value, str):
                with suppress(ValueError):
                    value = exact_json.loads(value)
        elif isinstance(value, str) and types.isdisjoint(("string", None)):
            with suppress(ValueError):
                decoded = exact_json.loads(value)
                if isinstance(decoded, list | dict) and _TYPE_NAMES[type(decoded)] in types:
                    value = decoded
        if not isinstance(value, list | dict):
            return value
        fitting = [b for b in self._branches(schema) if b.get("type") == _TYPE_NAMES[type(value)]]
        if len(fitting) != 1:
            return value
        if isinstance(value, dict):
            return self._restore_object(value, fitting[0], strict)
        places = dict(enumerate(fitting[0].get("prefixItems", ())))
        return [
            self._restore(item, places.get(place, fitting[0].get("items")), strict)
            for place, item in enumerate(value)
        ]

    def _restore_object(self, value: JsonObject, schema: JsonObject, strict: bool) -> JsonObject:
        properties, restored = schema.get("properties", {}), {}
        for name, item in value.items():
            if name not in properties:
                restored[name] = self._restore(item, schema.get("additionalProperties"), False)
                continue
            wanted = properties[name]
            left_out = strict and item is None and name not in schema.get("required", ())
            if not left_out or (self._nullable(wanted) and not self._travels_as_text(wanted)):
                restored[name] = self._restore(item, wanted, strict)
        return restored
