"""Local's answers meet the questions that validation and rehearsal really ask."""

import pytest
import sqlalchemy as sa

from sayso import App


@pytest.fixture
def say(database_url, redis_url):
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
    app.expose("Club Members", operations=["find", "create", "update", "delete"])
    with app.start(workers=True, migrate=True):
        client = app.client()
        yield lambda intent: client.ask(intent, conversation="c")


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
