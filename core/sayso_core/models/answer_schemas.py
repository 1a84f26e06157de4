"""Checking a typed answer against the JSON Schema that a caller or an agent gave."""

from itertools import islice
from typing import Any

import jsonschema_rs
import orjson

from sayso_core.errors import Code, SaysoError
from sayso_core.values import JsonObject


class AnswerSchema:
    def __init__(self, schema: JsonObject) -> None:
        try:
            self._validator = jsonschema_rs.validator_for(
                schema,
                validate_formats=True,
                mask="the value",
                # A caller wrote the schema, so it may fetch nothing, and its patterns match in
                # linear time.
                offline=True,
                pattern_options=jsonschema_rs.RegexOptions(),
            )
        except ValueError as error:
            why = str(error).partition("\n")[0][:200]
            raise SaysoError(
                Code.INVALID_REQUEST, f"The answer's schema is not a usable JSON Schema: {why}"
            ) from None

    def read(self, text: str) -> Any:
        try:
            answer = orjson.loads(text)
            faults = list(islice(self._validator.iter_errors(answer), 5))
        except ValueError:
            raise invalid_answer("it is not JSON") from None
        if faults:
            raise invalid_answer("; ".join(map(_worded, faults)))
        return answer


def invalid_answer(why: str) -> SaysoError:
    return SaysoError(Code.INVALID_ANSWER, f"The answer does not fit its schema: {why}.")


def _worded(fault: jsonschema_rs.ValidationError) -> str:
    place = ".".join(map(str, fault.instance_path))
    return f"{place[:80]}: {fault.message[:200]}".removeprefix(": ")
