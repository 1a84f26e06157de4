import asyncio

import pytest

from sayso_core.models.providers import Message, Prompt, Reply
from sayso_core.state.runs import Attachment, Selection
from tests.local.schemas import LOCAL, MUSIC, SHOP, ask, brief, table

CUSTOMERS = Selection(table="customer", keys=(3, 4))


@pytest.mark.parametrize(
    ("earlier", "answer", "expected"),
    [
        (["change customer 5's city"], "Oslo", "update_Customer [CustomerId eq 5] City='Oslo'"),
        (
            ["change customer 5's city"],
            "it's oslo",
            "update_Customer [CustomerId eq 5] City='oslo'",
        ),
        (
            ["set the total of invoice 1 to lots"],
            "20, thanks",
            "update_Invoice [InvoiceId eq 1] Total=20",
        ),
        (
            ["set the total of invoice 1 to 1,299"],
            "1299",
            "update_Invoice [InvoiceId eq 1] Total=1299",
        ),
        (
            ["change the city of customer 5."],
            "Oslo",
            "update_Customer [CustomerId eq 5] City='Oslo'",
        ),
        (["set the city to Oslo"], "customer 5", "update_Customer [CustomerId eq 5] City='Oslo'"),
        (["set the customer's city to Oslo"], "5", "update_Customer [CustomerId eq 5] City='Oslo'"),
        (["delete the invoice line"], "5", "delete_InvoiceLine [InvoiceLineId eq 5]"),
        (["delete the customer"], "5", "delete_Customer [CustomerId eq 5]"),
        (["delete the customer"], "customer 5", "delete_Customer [CustomerId eq 5]"),
        (["show customers in Paris"], "the city", "find_Customer [City eq 'Paris']"),
        (["delete customer Ana"], "first name", "delete_Customer [FirstName eq 'Ana']"),
        (
            ["set the support rep of customer 5 to Jane"],
            "employee 3",
            "update_Customer [CustomerId eq 5] SupportRepId=3",
        ),
        (
            ["set the hire date of employee 2 to 03/04/2020"],
            "3 April 2020",
            "update_Employee [EmployeeId eq 2] HireDate='3 April 2020'",
        ),
        (["add an album called Live."], "7", "create_Album Title='Live' ArtistId=7"),
        (["add a genre"], "Polka", "create_Genre Name='Polka'"),
        (
            ["add a customer with first name Ana", "last name Lee"],
            "a@b.example",
            "create_Customer FirstName='Ana' LastName='Lee' Email='a@b.example'",
        ),
        (
            ["delete the playlist Music"],
            "8",
            "delete_Playlist [Name eq 'Music'] [PlaylistId eq 8]",
        ),
        (
            ["hello", "change customer 5's city"],
            "Oslo",
            "update_Customer [CustomerId eq 5] City='Oslo'",
        ),
        (["change customer 5's city"], "delete genre 2", "delete_Genre [GenreId eq 2]"),
        (["delete the customer"], "invoice 5", "find_Invoice [InvoiceId eq 5]"),
    ],
)
def test_a_short_answer_completes_the_request(earlier, answer, expected):
    assert brief(ask(answer, MUSIC, earlier)) == expected


def test_an_answer_gives_a_custom_action_its_missing_argument():
    assert brief(ask("$20", SHOP, ["refund order 9"])) == "refund order=9 amount=20"
    recalled = ask("not safe", SHOP, ["recall product W101"])
    assert brief(recalled) == "recall product='W101' reason='not safe'"


def test_all_of_them_makes_a_singular_request_plural():
    [call] = ask("all of them", MUSIC, ["delete the playlist Music"]).calls
    assert not call.singular


@pytest.mark.parametrize(
    "answer", ["no", "Never mind", "cancel", "what?", "Oslo?", "yes", "I don't know", "Thanks"]
)
def test_a_refusal_is_not_taken_for_the_value(answer):
    assert not ask(answer, MUSIC, ["change customer 5's company"]).calls


def test_an_earlier_placeholder_is_never_written_as_a_value():
    reply = ask("Ana", SHOP, ["add a user with password [redacted-1]"])
    assert "whole request" in reply.question


def test_a_bare_value_means_nothing_unless_a_question_is_open():
    messages = [
        Message(role="user", text="change customer 5's city"),
        Message(role="assistant", text="Done."),
        Message(role="user", text="Oslo"),
    ]
    assert not asyncio.run(
        LOCAL.propose(Prompt(intent="Oslo", messages=messages, actions=MUSIC))
    ).calls


@pytest.mark.parametrize("failed", [False, True])
def test_a_tool_result_ends_the_run(failed):
    messages = [Message(role="tool", text="[]", call_id="a1", failed=failed)]
    prompt = Prompt(intent="show customers", messages=messages, actions=MUSIC)
    assert asyncio.run(LOCAL.propose(prompt)) == Reply()


def test_an_attachment_is_not_silently_ignored():
    image = Attachment(media_type="image/png", data="AAAA")
    assert "images" in ask("delete customer 5", attachments=[image]).question


@pytest.mark.parametrize(
    ("intent", "expected"),
    [
        ("delete these customers", "delete_Customer"),
        ("delete the selected rows", "delete_Customer"),
        ("set the city of these to Oslo", "update_Customer City='Oslo'"),
        ("assign them to employee 3", "update_Customer SupportRepId=3"),
        ("show these customers", "find_Customer"),
        ("show all customers", "find_Customer [CustomerId not_null]"),
        ("delete customer 9", "delete_Customer [CustomerId eq 9]"),
    ],
)
def test_these_means_the_selection(intent, expected):
    assert brief(ask(intent, selection=CUSTOMERS)) == expected


@pytest.mark.parametrize("intent", ["delete these invoices", "delete all customers"])
def test_the_selection_does_not_stand_in_for_other_rows(intent):
    assert not ask(intent, selection=CUSTOMERS).calls


def test_a_ref_takes_the_selection():
    reply = ask("cancel these orders", SHOP, selection=Selection(table="orders", keys=(1, 2)))
    assert brief(reply) == "cancel_order order=1; cancel_order order=2"


@pytest.mark.parametrize(
    ("intent", "singular"),
    [
        ("delete the customer whose city is Oslo", True),
        ("delete the customer Ana Lee", True),
        ("delete the customers whose city is Oslo", False),
        ("delete every customer whose city is Oslo", False),
        ("delete customer 3 and 4", False),
        ("set the total to 0 for the invoice of customers 3 and 4", False),
        ("delete this customer", True),
        ("delete these customers", False),
    ],
)
def test_a_request_for_one_row_is_marked_singular(intent, singular):
    [call] = ask(intent, selection=CUSTOMERS).calls
    assert call.singular is singular


def test_a_narrower_catalog_is_not_answered_from_a_wider_ones_names():
    assert ask("delete genre 1", MUSIC).calls
    assert not ask("delete genre 1", table("Genre", "id:integer", operations=("find",))).calls


def test_two_tables_with_one_spoken_name_yield_a_question():
    twins = (*table("order_item", "id:integer"), *table("OrderItem", "id:integer"))
    choices = ask("delete order item 1", twins).choices
    assert [(c.label, c.actions[0].name) for c in choices] == [
        ("order_item", "delete_order_item"),
        ("OrderItem", "delete_OrderItem"),
    ]
