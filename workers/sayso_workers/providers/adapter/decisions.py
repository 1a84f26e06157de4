"""Picking among options with a decision model, which says how sure it is of each pick."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai.models.decision import (
    ChoiceAnswer,
    ChoiceQuestion,
    DecisionModel,
    DecisionRequest,
)

from sayso_core.errors import Misconfigured
from sayso_core.models.providers import Usage
from sayso_workers.providers.adapter.provider import ModelSource, ModelUser
from sayso_workers.providers.adapter.requests import SETTINGS, model_call
from sayso_workers.providers.choices.pickers import Pick, Question
from sayso_workers.providers.prices import Prices
from sayso_workers.providers.transport import failures

MIN_CONFIDENCE = 0.7


class Decider(ModelUser):
    def __init__(self, source: ModelSource, prices: Prices | None, min_confidence: float) -> None:
        if not 0 <= min_confidence <= 1:
            raise Misconfigured("`min_confidence` must be from 0 to 1.")
        super().__init__(source, prices)
        self._min_confidence = min_confidence

    async def decide(
        self, text: str, questions: Mapping[str, Question]
    ) -> tuple[dict[str, Pick], Usage | None]:
        if not isinstance(model := self._source.model, DecisionModel):
            raise Misconfigured(f"{self.name} is not a decision model.")
        request = DecisionRequest(
            state=text,
            questions={
                name: ChoiceQuestion(instructions=asked.text, criteria=dict.fromkeys(asked.options))
                for name, asked in questions.items()
            },
        )
        settings: Any = {**(model.settings or {}), **SETTINGS}
        async with model_call():
            response = await model.decide(request, settings)
        with failures.charging(self._usage(response.usage)) as usage:
            picks = {n: self._pick(q, response.answers.get(n)) for n, q in questions.items()}
        return picks, usage

    def _pick(self, question: Question, answer: object) -> Pick:
        if not isinstance(answer, ChoiceAnswer) or answer.choice not in question.options:
            raise failures.unreadable()
        likelihood = {option: answer.probabilities.get(option, 0) for option in question.options}
        # Vendors define confidence in their own ways, so the pick's probability must pass too.
        figures = (answer.confidence, likelihood.pop(answer.choice))
        sure = all(figure >= self._min_confidence for figure in figures)
        return Pick(answer.choice, sure, runner_up=max(likelihood, key=likelihood.__getitem__))
