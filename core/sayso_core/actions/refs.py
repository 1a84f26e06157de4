"""`Ref[Order]`: a key to the model and to policies, and a row to the action."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from sayso_core.actions.orms import mapped_class


@dataclass(frozen=True, slots=True)
class RowKey:
    """A validated `Ref` that has not been loaded yet."""

    model: type
    key: Any  # A composite key is a dict by column name.


class _AsKey:
    def __get_pydantic_core_schema__(self, model: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        if (mapper := getattr(mapped_class(model), "__mapper__", None)) is None:
            raise TypeError(
                f"Ref[{model!r}] needs a class that SQLAlchemy maps to a table, or a Django model"
            )
        parts = {
            column.name: handler.generate_schema(_python_type(column.type))
            for column in mapper.primary_key
        }
        key: CoreSchema = (
            next(iter(parts.values()))
            if len(parts) == 1
            else core_schema.typed_dict_schema(
                {name: core_schema.typed_dict_field(part) for name, part in parts.items()},
                extra_behavior="forbid",
            )
        )
        return core_schema.no_info_after_validator_function(
            lambda value: RowKey(model, value),
            core_schema.no_info_before_validator_function(_not_a_flag, key),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda ref: ref.key),
            metadata={"ref_to": model.__name__},
        )

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        target = schema["metadata"]["ref_to"]
        return {"description": f"The key of a {target}", **handler(schema), "x-ref": target}


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):  # A boolean would otherwise name the row 1 or 0.
        raise ValueError("must be a row's key, not true or false")
    return value


def _python_type(column_type: Any) -> Any:
    found = column_type.python_type
    return int | str if found is object else found


_Model = TypeVar("_Model")
Ref: TypeAlias = Annotated[_Model, _AsKey()]
