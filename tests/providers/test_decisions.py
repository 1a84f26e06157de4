"""Typed choices on decision models, against mocks of OpenAI's and TypeSafe's APIs."""

import pytest
from pydantic_ai.models.openai_decisions import OpenAIDecisionsModel
from pydantic_ai.models.typesafe import TypeSafeModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.typesafe import TypeSafeProvider

from sayso_core.errors import Code
from sayso_core.models.providers import ProviderError
from sayso_workers.providers.failover import Failover
from tests.local.schemas import MUSIC, brief, prompt
from tests.providers.mock_server import Raw
from tests.providers.test_config import config

CITY = "customer 5 has moved, the city is Oslo these days"
PICKS = {"change customer": 0.95, "customer id = 5": 0.9, "city = Oslo": 0.9}
pytestmark = pytest.mark.parametrize("kind", ["openai-decisions", "typesafe"])


def deciding(picks):
    """Picks the listed options with their probabilities, and otherwise the last, which is none."""

    def answer(options, question):
        assert 2 <= len(options) <= 255
        right = [o for o in options if o in picks and ("Oslo" in o) == ("new values" in question)]
        choice = right[0] if right else options[-1]
        sure = picks.get(choice, 1.0)
        other = next(option for option in options if option != choice)
        likelihood = dict.fromkeys(options, 0.0) | {choice: sure, other: round(1 - sure, 2)}
        return {"type": "choice", "choice": choice, "confidence": sure, "probabilities": likelihood}

    def play(request):
        questions, usage = request.json["questions"], {"input_tokens": 10, "output_tokens": 0}
        if request.path.endswith("/systemone"):
            answers = {
                name: answer(list(asked["criteria"]), asked["instructions"])
                for name, asked in questions.items()
            }
            return Raw({"model": "m", "answers": answers, "usage": usage})
        answers = []
        for asked in questions:
            found = answer([choice["value"] for choice in asked["choices"]], asked["instructions"])
            listed = [{"value": v, "probability": p} for v, p in found["probabilities"].items()]
            answers.append(found | {"name": asked["name"], "probabilities": listed})
        usage |= {
            "total_tokens": 10,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        return Raw({"model": "m", "answers": answers, "usage": usage})

    return play


@pytest.fixture
def decide(server, run, kind):
    def ask(intent, played, line=""):
        provider = config(
            f'kind = "{kind}"\nmodel = "m"\nbase_url = "{server.url}"\n{line}'
        ).build()
        server.play(played)
        try:
            return run(provider.propose(prompt(intent, MUSIC)))
        finally:
            run(provider.aclose())

    return ask


def test_sure_picks_become_the_action(decide):
    reply = decide(CITY, deciding(PICKS))
    assert brief(reply) == "update_Customer [CustomerId eq 5] City='Oslo'"
    assert reply.usage.input_tokens == 20


def test_one_column_can_be_compared_twice(decide):
    picks = dict.fromkeys(["show invoice", "total > 5", "total < 9"], 0.9)
    reply = decide("invoices with a total over 5 and under 9", deciding(picks))
    assert [term["op"] for term in reply.calls[0].arguments["where"]] == ["gt", "lt"]


@pytest.mark.parametrize("unsure", PICKS)
def test_a_pick_with_low_confidence_becomes_a_question(decide, unsure):
    played = deciding(PICKS | {unsure: 0.6})
    reply = decide(CITY, played)
    assert (f'"{unsure}"' in reply.question, reply.calls) == (True, ())
    assert decide(CITY, played, "min_confidence = 0.5").calls


def test_a_change_with_no_condition_picked_becomes_a_question(decide):
    assert "Which rows" in decide(CITY, deciding({"change customer": 1.0})).question


def test_a_failing_server_gets_saysos_attempts_and_no_more(decide, server):
    with pytest.raises(ProviderError) as caught:
        decide(CITY, Raw(status=503), "attempts = 2")
    assert (caught.value.code, len(server.requests)) == (Code.PROVIDER_FAILED, 2)


def test_a_decision_model_given_as_an_object_picks_from_choices(server, run, kind):
    if kind == "typesafe":
        model = TypeSafeModel("m", provider=TypeSafeProvider(api_key="k", base_url=server.url))
    else:
        model = OpenAIDecisionsModel("m", provider=OpenAIProvider(api_key="k", base_url=server.url))
    server.play(deciding(PICKS), deciding(PICKS), Raw(status=307, headers={"location": "/other"}))
    assert run(Failover(model).propose(prompt(CITY, MUSIC))).calls
    with pytest.raises(ProviderError, match="follows no redirects"):
        run(Failover(model).propose(prompt(CITY, MUSIC)))
