"""A question's choices, and the typed answers that pick one."""

import asyncio

import pytest

from sayso_core.actions.calls import Call
from sayso_core.actions.choices import choice_for
from sayso_core.actions.options import narrowing
from sayso_core.models.providers import Message, Prompt
from tests.local.schemas import LOCAL, MUSIC, SHOP, ask, brief

NAMED_ANA = [{"column": "FirstName", "op": "eq", "value": "Ana"}]
DELETE_ANA = Call(name="delete_Customer", arguments={"where": NAMED_ANA}, singular=True)
TWO_ANAS = tuple(
    choice_for(narrowing("a1", {"CustomerId": key}, "Ana Lee", f"city {city}"), [DELETE_ANA])
    for key, city in ((2, "Oslo"), (60, "Lima"))
)


def talk(*said, actions=MUSIC, first_choices=None):
    """The reply to the last thing said, after each earlier one got its own question."""
    messages = []
    for text in said:
        messages.append(Message(role="user", text=text))
        reply = asyncio.run(LOCAL.propose(Prompt(intent=text, messages=messages, actions=actions)))
        choices = first_choices if first_choices and len(messages) == 1 else reply.choices
        messages.append(Message(role="assistant", question=True, choices=choices))
    return reply


def test_a_name_that_two_tables_could_hold_is_kept_through_the_answer():
    reply = ask("find Tim Goyer")
    assert reply.question == "Do you mean the customer or the employee?"
    assert [choice.detail for choice in reply.choices] == ["first name: Tim, last name: Goyer"] * 2
    tim = "[FirstName eq 'Tim'] [LastName eq 'Goyer']"
    assert brief(talk("find Tim Goyer", "customer")) == f"find_Customer {tim}"
    assert brief(talk("find Tim Goyer", "the second one")) == f"find_Employee {tim}"


def test_a_rename_with_no_name_asks_for_it_and_keeps_the_request():
    assert talk("rename album 3", "Blue").calls == ask("rename album 3 to Blue").calls != []


def test_a_choice_tells_the_new_value_from_the_row_that_gets_it():
    choice = ask("change Tim Goyer's first name to Tom").choices[0]
    assert choice.detail == "first name: Tim, last name: Goyer, new first name: Tom"


@pytest.mark.parametrize("answer", ["60", "the second one", "2nd", "the one in Lima", "last"])
def test_a_row_is_picked_by_its_key_place_or_values(answer):
    reply = talk("delete customer Ana Lee", answer, first_choices=TWO_ANAS)
    assert reply.calls == list(TWO_ANAS[1].actions)


@pytest.mark.parametrize("miss", ["99", "2", "the fifth", "Tokyo"])
def test_an_answer_that_misses_keeps_the_request(miss):
    said = ("delete customer Ana Lee", miss)
    assert talk(*said, first_choices=TWO_ANAS).choices == TWO_ANAS
    assert talk(*said, "60", first_choices=TWO_ANAS).calls == list(TWO_ANAS[1].actions)


def test_a_new_request_is_not_taken_for_a_choice():
    reply = talk("find Tim Goyer", "list customers")
    assert brief(reply) == "find_Customer"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (("can I delete customer 1?", "yes"), "delete_Customer [CustomerId eq 1]"),
        (
            ("set the price of track 3 to €1.200", "1200"),
            "update_Track [TrackId eq 3] UnitPrice=1200",
        ),
        (
            ("set the price of track 3 to €1.200", "1.2"),
            "update_Track [TrackId eq 3] UnitPrice='1.2'",
        ),
    ],
)
def test_a_second_reading_is_settled_by_a_word(said, expected):
    assert brief(talk(*said)) == expected


def test_no_does_not_take_the_only_choice():
    assert not talk("can I delete customer 1?", "no").calls


def test_text_that_holds_a_request_can_be_kept_whole():
    said = "set the notes of order 7 to asked us to cancel and delete user 2"
    reply = talk(said, "the first", actions=SHOP)
    assert brief(reply) == "update_orders [id eq 7] notes='asked us to cancel and delete user 2'"
