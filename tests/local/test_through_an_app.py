"""Local's answers meet the questions that validation and rehearsal really ask."""

import pytest
import sqlalchemy as sa

from sayso import App, SaysoError


@pytest.fixture
def client(database_url, redis_url):
    engine = sa.create_engine(database_url.replace("postgresql://", "postgresql+psycopg://"))
    members = sa.Table(
        "Club Members",
        sa.MetaData(),
        sa.Column("MemberNo", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("joined_on", sa.Date),
        sa.Column("password", sa.Text),
    )
    with engine.begin() as connection:
        members.create(connection)
        connection.execute(members.insert(), [{"MemberNo": n, "name": "Ana"} for n in (1, 2)])
    engine.dispose()
    app = App(database_url=database_url, redis_url=redis_url)
    operations = ["find", "create", "update", "delete"]
    app.expose("Club Members", operations=operations, columns=members.columns.keys())
    with app.start(workers=True, migrate=True):
        yield app.client()


@pytest.fixture
def say(client):
    return lambda intent: client.ask(intent, conversation="c")


def test_answers_settle_which_row_and_which_date(say):
    assert "April" in say("set joined on of the club member Ana to 03/04/2020").result.question
    assert say("2020-04-03").result.question
    [change] = say("2").review.changes
    assert (change.key, change.after) == ({"MemberNo": 2}, {"joined_on": "2020-04-03"})


def test_an_answer_gives_a_missing_required_column(say):
    assert "name" in say("add a club member with member no 3").result.question
    [change] = say("Bo").review.changes
    assert (change.op, change.after["name"]) == ("create", "Bo")


def test_a_request_that_holds_a_secret_parks_without_showing_it(say):
    run = say("set the password of club member 1 to hunter2!x")
    assert [change.key for change in run.review.changes] == [{"MemberNo": 1}]
    assert "hunter2" not in run.model_dump_json()


def test_choices_settle_which_date_and_which_row_with_no_parsing(client):
    first = client.ask("set joined on of the club member Ana to 03/04/2020")
    assert [choice.label for choice in first.result.choices] == ["4 March 2020", "3 April 2020"]
    second = client.wait(client.answer(first, choice=2))
    assert [(choice.label, choice.detail) for choice in second.result.choices] == [
        ("Ana", "Club Members 1"),
        ("Ana", "Club Members 2"),
        ("All 2 of them", ""),
    ]
    with pytest.raises(SaysoError, match="has 3 choices"):
        client.answer(second, choice=4)
    last = client.wait(client.answer(second, choice=2), until_ended=False)
    [change] = last.review.changes
    assert (change.key, change.after) == ({"MemberNo": 2}, {"joined_on": "2020-04-03"})
    assert (last.first.id, last.first.intent) == (first.id, first.intent)
    with pytest.raises(SaysoError, match="already answered"):
        client.answer(second, choice=1)


def test_words_answer_a_question_that_was_asked_outside_any_conversation(client):
    asked = client.ask("delete the club member Ana")
    run = client.wait(client.answer(asked, "the second one"), until_ended=False)
    assert [change.key for change in run.review.changes] == [{"MemberNo": 2}]


def test_a_request_that_holds_a_secret_is_not_copied_into_choices(client):
    asked = client.ask("set the password of the club member Ana to hunter2!x")
    assert asked.result.question and "hunter2" not in asked.model_dump_json()
