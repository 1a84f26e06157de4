import asyncio
import json

import httpx
import pytest

from sayso_core.errors import Code
from sayso_core.models.providers import Message, Prompt, ProviderError, Reply, Usage
from sayso_core.state.runs import Selection
from sayso_workers.providers.choices import TypedChoices
from sayso_workers.providers.openai import OpenAI
from tests.local.schemas import MUSIC, SHOP, brief, prompt, table

CITY = "customer 5 has moved, the city is Oslo these days"
CHANGE = {"action": "change customer"}


class Scripted:
    name = "scripted"

    def __init__(self, *answers):
        self.answers, self.schemas = list(answers), []

    async def complete(self, messages, *, instructions="", schema=None, max_tokens=None):
        self.schemas.append(schema)
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        text = answer if isinstance(answer, str) else json.dumps(answer)
        return Reply(text=text, usage=Usage(input_tokens=10, output_tokens=2))


def choose(intent, *answers, actions=MUSIC, **more):
    return asyncio.run(TypedChoices(Scripted(*answers)).propose(prompt(intent, actions, **more)))


@pytest.mark.parametrize(
    ("intent", "action", "details", "expected"),
    [
        (
            CITY,
            "change customer",
            {"where": ["customer id = 5"], "set": ["city = Oslo"]},
            "update_Customer [CustomerId eq 5] City='Oslo'",
        ),
        (
            "lose the company of customers 3 and 4, clear it",
            "change customer",
            {"where": ["customer id = 3, 4"], "set": ["company = null"]},
            "update_Customer [CustomerId in [3, 4]] Company=None",
        ),
        (
            "we stock a genre now: 'Drum \"n\" Bass'",
            "add genre",
            {"set": ["name = Drum 'n' Bass"]},
            "create_Genre Name='Drum \"n\" Bass'",
        ),
        (
            "top 3 invoices by total, below 9.50",
            "show invoice",
            {"where": ["total < 9.50"], "order": ["highest total first"], "limit": ["3"]},
            "find_Invoice [Total lt '9.50'] by Total desc limit=3",
        ),
    ],
)
def test_the_action_is_built_from_the_models_picks(intent, action, details, expected):
    assert brief(choose(intent, {"action": action}, details)) == expected


def test_the_model_decides_and_not_a_parser():
    reply = choose("delete genre 5", {"action": "show genre"}, {"where": ["genre id > 5"]})
    assert brief(reply) == "find_Genre [GenreId gt 5]"


def test_custom_actions_are_offered_with_their_arguments():
    picks = {"action": "refund"}, {"set": ["order = 1042", "amount = 20"]}
    assert (
        brief(choose("pay 20 back on 1042", *picks, actions=SHOP)) == "refund order=1042 amount=20"
    )


def test_the_selection_is_a_choice_only_for_its_own_table():
    picks = {"where": ["the selected rows"]}
    chosen = Selection(table="Customer", keys=(1,))
    assert brief(choose("bin these", {"action": "delete customer"}, picks, selection=chosen)) == (
        "delete_Customer"
    )
    assert not choose(
        "bin these Rock genres", {"action": "delete genre"}, picks, selection=chosen
    ).calls


@pytest.mark.parametrize(("noun", "singular"), [("the customer", True), ("customers", False)])
def test_a_request_for_one_row_is_marked_singular(noun, singular):
    reply = choose(f"bin {noun} in Oslo", {"action": "delete customer"}, {"where": ["city = Oslo"]})
    assert reply.calls[0].singular is singular


def test_only_allowed_operations_on_the_named_tables_are_offered():
    model = Scripted({"action": "something else"})
    reply = asyncio.run(TypedChoices(model).propose(prompt("drop order 5", SHOP[:6])))
    assert model.schemas[0]["properties"]["action"]["enum"] == [
        "show order",
        "change order",
        "something else",
    ]
    assert reply.question


@pytest.mark.parametrize(
    "answers",
    [
        ["Sure! I have changed the city."],
        ['["change customer"]'],
        [{"action": ["change customer"]}],
        [{"action": "delete invoice"}],
        [ProviderError("cut off", code=Code.REPLY_CUT_OFF)],
        [CHANGE, "UPDATE customer SET city = 'Oslo'"],
        [CHANGE, {"where": ["customer id = 6"], "set": ["city = Oslo"]}],
        [CHANGE, {"where": ["customer id = 5"], "set": ["city = Rome"]}],
        [CHANGE, {"where": ["customer id = 5"], "set": []}],
        [CHANGE, {"where": ["customer id = 5"], "set": [{"city": "Oslo"}]}],
        [CHANGE, {"where": ["customer id = 5"]}],
    ],
)
def test_a_server_that_ignores_the_schema_yields_a_question(answers):
    reply = choose(CITY, *answers)
    assert "response_format" in reply.question
    assert not reply.calls


@pytest.mark.parametrize(
    ("intent", "details", "words"),
    [
        (
            "customers 5 and 6: city Oslo",
            {"where": ["customer id = 5"], "set": ["city = Oslo"]},
            '"6"',
        ),
        (
            "customer 5: city Oslo, no phone",
            {"where": ["customer id = 5"], "set": ["city = Oslo"]},
            "the phone",
        ),
        (
            "customer 5: city Oslo in Norway",
            {"where": ["customer id = 5"], "set": ["city = Oslo"]},
            "Norway",
        ),
        ("customer city Oslo", {"where": ["city = Oslo"], "set": ["city = Oslo"]}, "Which column"),
        (
            "customer 5: city Oslo, was Rome",
            {"where": ["customer id = 5"], "set": ["city = Oslo", "city = Rome"]},
            "two values",
        ),
    ],
)
def test_picks_that_do_not_add_up_to_the_request_yield_a_question(intent, details, words):
    assert words in choose(intent, CHANGE, details).question


@pytest.mark.parametrize(
    "intent",
    ["don't delete genre 5", "Do not delete genre 5", "double track 1's price", "x " * 600],
)
def test_what_no_choice_can_say_is_asked_about_without_a_model_call(intent):
    assert choose(intent).question


def test_a_menu_too_long_for_a_server_yields_a_question():
    wide = table("sheet", ", ".join(f"c{n}x:integer" for n in range(200)))
    assert "too many" in choose("sheet with 1", {"action": "show sheet"}, actions=wide).question


def test_a_short_answer_is_read_with_its_request():
    details = {"where": ["customer id = 5"], "set": ["city = Oslo"]}
    reply = choose("Oslo", CHANGE, details, earlier=["change customer 5's city"])
    assert brief(reply) == "update_Customer [CustomerId eq 5] City='Oslo'"


def test_usage_is_summed_also_when_the_end_is_a_question():
    assert choose(CITY, CHANGE, "prose").usage == Usage(input_tokens=20, output_tokens=4)


def test_a_failing_server_is_an_error_so_that_failover_can_act():
    with pytest.raises(ProviderError):
        choose(CITY, ProviderError("down", retryable=True))


def test_a_tool_result_ends_the_run():
    done = Prompt(intent="x", messages=[Message(role="tool", call_id="a1")], actions=MUSIC)
    assert asyncio.run(TypedChoices(Scripted()).propose(done)) == Reply()


def test_the_completer_gets_the_apps_http_client_and_sends_the_choices():
    answers, sent = [{"action": "delete genre"}, {"where": ["genre id = 5"]}], []

    def serve(request):
        sent.append(json.loads(request.content))
        message = {"role": "assistant", "content": json.dumps(answers.pop(0))}
        return httpx.Response(
            200, json={"choices": [{"message": message, "finish_reason": "stop"}]}
        )

    async def run():
        provider = TypedChoices(OpenAI("small", base_url="http://127.0.0.1/v1", stream=False))
        async with httpx.AsyncClient(transport=httpx.MockTransport(serve)) as http:
            provider.start(http)
            reply = await provider.propose(prompt("bin genre 5", MUSIC))
            await provider.aclose()
        return reply

    assert brief(asyncio.run(run())) == "delete_Genre [GenreId eq 5]"
    assert "genre id = 5" in json.dumps(sent[1]["response_format"])
