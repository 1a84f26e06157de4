"""A mask is never stored, and a masked value that changes says so."""

import json

import pytest

from sayso import SaysoError
from tests.support.shop import call

WHERE = [{"column": "id", "op": "eq", "value": 1}]
STORED = {"theme": "dark", "api_key": "k-123456"}


@pytest.fixture
def client(shop):
    shop.sql("CREATE TABLE profile (id INTEGER PRIMARY KEY, prefs JSON, note TEXT)")
    shop.sql(
        "INSERT INTO profile VALUES (1, :prefs, 'This cookie is optional')",
        prefs=json.dumps(STORED),
    )
    app = shop.app()
    app.expose("profile", operations=["find", "update"])
    return shop.start(app).client()


def test_a_document_that_is_read_edited_and_written_back_keeps_its_secret(shop, client):
    (row,) = client.ask(actions=[call("find_profile")]).result.records
    edited = row["prefs"] | {"theme": "light"}
    assert edited["api_key"] == "[redacted]"
    escaped = json.dumps(edited).replace("[", "\\u005b")
    for action in (
        call("update_profile", where=WHERE, set={"prefs": edited}),
        call("update_profile", where=WHERE, set={"prefs": escaped}),
        call("record", note="the key is [redacted]"),
        call("record", note="the key is [REDACTED]"),
    ):
        run = client.ask(actions=[action])
        assert (run.error.code, run.review) == ("invalid_arguments", None)
        assert "never stored" in run.error.message

    run = client.ask(actions=[call("update_profile", where=WHERE, set={"note": "x"})])
    with pytest.raises(SaysoError, match="redacted"):
        client.approve(run, edit={"a1": {"where": WHERE, "set": {"prefs": edited}}})
    assert json.loads(shop.sql("SELECT CAST(prefs AS TEXT) FROM profile")[0][0]) == STORED


def test_a_review_shows_ordinary_words_and_marks_a_secret_that_changes(client):
    def change(**values):
        run = client.ask(actions=[call("update_profile", where=WHERE, set=values)])
        return run.review.changes[0]

    rotated = change(prefs=STORED | {"api_key": "k-654321"}, note="This cookie is essential")
    assert rotated.before["note"] == "This cookie is optional"
    assert rotated.after["note"] == "This cookie is essential"
    assert rotated.before["prefs"] == rotated.after["prefs"]
    assert rotated.masked_changes == (("prefs", "api_key"),)
    assert change(prefs=STORED | {"theme": "light"}).masked_changes == ()
