"""A model's last words: redacted, put to the output guardrails and, if typed, validated."""

import asyncio
from typing import Any

import orjson
from pydantic import ValidationError

from sayso_core.errors import SaysoError
from sayso_core.models.answer_schemas import AnswerSchema, invalid_answer
from sayso_core.values import JsonObject, problems
from sayso_workers.agent_loop.guardrails import guard
from sayso_workers.agent_loop.proposal import Proposal, Task
from sayso_workers.agent_loop.secrets import without_placeholders


async def words(proposal: Proposal, task: Task, text: str) -> str:
    return await guard(proposal, task.output_guardrails, proposal.secrets.shown(text))


async def typed(proposal: Proposal, task: Task, text: str, schema: JsonObject) -> Any:
    """Parse a typed answer, or raise INVALID_ANSWER so that the model tries again."""
    redactor, hidden = proposal.secrets.redactor, proposal.runtime.tables.hidden

    def read(text: str) -> Any:
        try:
            answer = AnswerSchema(schema).read(text)
            if isinstance(model := task.agent.answer, type) and task.answer_schema is None:
                # This runs the validators that no schema can express.
                model.model_validate_json(text)
        except ValidationError as error:
            raise invalid_answer(redactor.text(problems(error))) from None
        except SaysoError as error:
            raise SaysoError(error.code, redactor.text(error.message)) from None
        redactor.learn(answer, hidden)
        return without_placeholders(redactor.value(answer, hidden))

    answer = await asyncio.to_thread(read, text)
    shown = orjson.dumps(answer).decode()
    guarded = await guard(proposal, task.output_guardrails, shown)
    return answer if guarded == shown else await asyncio.to_thread(read, guarded)
