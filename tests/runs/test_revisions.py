"""Edits, stale reviews, and how far a review is from its quorum."""

import pytest

from sayso import confirm, deny
from sayso.cli.views.changes import values_diff
from sayso.cli.views.run import next_steps, run_lines
from sayso_core import exact_json
from tests.support.scoped import scoped
from tests.support.shop import call


def rename(old, new):
    where = [{"column": "name", "op": "eq", "value": old}]
    return call("update_customer", where=where, set={"name": new})


def terminal(run):
    return "\n".join(line.plain for line in run_lines(run))


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ({"order": 1, "amount": 500}, "refund_within_total"),
        ({"order": 1, "amount": -1}, "A refund must be more than nothing."),
        ({"order": 99, "amount": 1}, "there is no Order 99"),
        ({"order": 1, "amount": 13}, "Unlucky."),
    ],
)
def test_a_refused_edit_leaves_the_review_and_its_votes_standing(shop, arguments, refusal):
    app = shop.app(default_confirm=confirm(quorum=2, by="others"))
    app.policy(lambda step: deny("Unlucky.") if step.arguments["amount"] == 13 else None)
    run = shop.start(app).client("ana").ask(actions=[call("refund", order=1, amount=10)])
    app.client("cy").approve(run)
    bo = app.client("bo")
    after = bo.wait(bo.approve(run, edit={"a1": arguments}))
    assert (after.state, after.review.digest, after.progress.given) == (
        "parked",
        run.review.digest,
        1,
    )
    assert refusal in after.refused_edit.message
    assert scoped(app, "di", "read").get(run).refused_edit is None
    assert bo.runs(decidable=True).total == 1
    assert bo.wait(bo.approve(run)).state == "executed"
    assert shop.sql("SELECT refunded FROM orders WHERE id = 1") == [(10,)]


def test_everyone_is_told_who_edited_what_from_what_and_why(shop):
    app = shop.start()
    run = app.client("ana").ask("refund 10", actions=[call("refund", order=1, amount=10)])
    for name, amount in (("bo", 20), ("cy", 30)):
        editor = app.client(name)
        edit = {"a1": {"order": 1, "amount": amount}}
        run = editor.wait(editor.approve(run, f"It is {amount}.", edit=edit))
    assert scoped(app, "di", "read").get(run).review.edits == ()
    app.client("bo").approve(run)

    run = scoped(app, "ana", "submit").wait(run)
    said = [
        (e.name, e.reason, v.before, v.after) for e in run.result.receipt.edits for v in e.values
    ]
    assert said == [
        ("bo", "It is 20.", {"amount": "10"}, {"amount": "20"}),
        ("cy", "It is 30.", {"amount": "20"}, {"amount": "30"}),
    ]
    assert 'It is 30.\n      - amount  "20"\n      + amount  "30"' in terminal(run)
    assert scoped(app, "di", "read").get(run).result.receipt.edits == ()


def test_a_stale_review_shows_the_rows_added_dropped_changed_and_left_out(shop):
    shop.sql("UPDATE customer SET name = 'Old' WHERE id < 5")
    client = shop.start().client()
    where = [{"column": "name", "op": "starts_with", "value": "Old"}]
    run = client.ask(actions=[call("update_customer", where=where, set={"name": "New"})])
    for id, name in ((2, "Older"), (4, "Gone"), (5, "Old")):
        shop.sql("UPDATE customer SET name = :name WHERE id = :id", id=id, name=name)
    run = client.wait(client.approve(run, only=["c2", "c3", "c4"]))

    revision, ids = run.review.revision, {c.id: c.key["id"] for c in run.review.changes}
    assert [ids[id] for id in revision.added] == [5]
    assert [(c.key, c.before) for c in revision.dropped] == [({"id": 4}, {"name": "Old"})]
    assert {ids[id]: c.before for id, c in revision.earlier.items()} == {2: {"name": "Old"}}
    assert [ids[id] for id in revision.left_out] == [1]
    for text in ("[new]", "[changed]", "[left out last time]", "No longer part of it"):
        assert text in terminal(run)
    assert next(next_steps(run)).plain.endswith("--only c2,c3")
    assert scoped(shop.apps[0], "di", "read").get(run).review.revision is None
    (decided,) = client.audit(run=run.id, kind="decided").entries
    assert decided.detail["left_out"] == ["customer 1"]


def test_erasing_a_row_reaches_the_edits_revisions_and_references_that_show_it(shop):
    shop.sql("UPDATE customer SET name = 'Zebulon Quill' WHERE id = 1")
    client = shop.start().client()
    referring = client.ask(actions=[call("refund", order=1, amount=1)])
    client.wait(client.approve(referring))
    run = client.ask(actions=[rename("Zebulon Quill", "Zebulon Wren")])
    for old, new in (("Zebulon Quill", "Zebulon Lark"), ("Customer 2", "Someone")):
        run = client.wait(client.approve(run, edit={"a1": rename(old, new).arguments}))
    client.wait(client.approve(run))
    client.erase("customer", 1, "They asked.")
    for table in ("runs", "audit", "changes"):
        assert "Zebulon" not in str(shop.sql(f"SELECT * FROM sayso.{table}")), table


def test_progress_counts_each_rule_and_says_who_is_missing(shop):
    app = shop.app()
    for by in (["finance"], ["legal"], "anyone"):
        app.policy(lambda step, by=by: confirm(by=by))
    run = shop.start(app).client().ask(actions=[call("record")])
    run = app.client("fay", roles=["finance"]).approve(run)
    assert (run.progress.given, run.progress.needed) == (1, 2)
    assert [each.by for each in run.progress.requirements if not each.approvers] == [("legal",)]
    for text in ("1 of 2 approvals", "role finance. So far: fay.", "role legal. So far: nobody."):
        assert text in terminal(run)


def test_a_split_vote_stays_in_the_inboxes_of_those_who_can_settle_it(shop):
    shop.sql("UPDATE customer SET name = 'Old'")
    app = shop.start(default_confirm=confirm(quorum=2))
    run = app.client().ask(actions=[rename("Old", "New")])
    bo, cy = app.client("bo"), app.client("cy")
    bo.approve(run)
    assert bo.runs(decidable=True).total == 0
    progress = cy.approve(run, only=["c1"]).progress
    assert (progress.given, progress.needed, progress.split) == (1, 2, True)
    assert [each.runs(decidable=True).total for each in (bo, cy)] == [1, 1]


def test_a_revoked_approvers_vote_neither_shows_nor_counts(shop):
    app = shop.start(default_confirm=confirm(quorum=2))
    run = app.client().ask(actions=[call("record")])
    with app.approver(app.create_token("bo", ["approve"])) as bo:
        bo.approve(run.review)
    (token,) = app.runtime.store.tokens.all()
    app.runtime.store.tokens.revoke("default", [token.principal.token_id], "root", "Left.")
    cy = app.client("cy")
    assert cy.get(run).review.approvals == cy.runs().runs[0].review.approvals == ()
    run = cy.approve(run)
    assert (run.state, [each.name for each in run.review.approvals]) == ("parked", ["cy"])


def test_the_terminal_shows_each_changed_path_of_a_document():
    before = exact_json.loads('{"fee": 10.00, "tags": ["a", "c"], "on": 1, "same": {"x": 1}}')
    after = exact_json.loads('{"fee": 10.0, "tags": ["a", "b", "c"], "on": true, "same": {"x": 1}}')
    lines = values_diff({"terms": before}, {"terms": after})
    assert [" ".join(line.plain.split()) for line in lines] == [
        "- terms.fee 10.00",
        "+ terms.fee 10.0",
        '+ terms.tags[1] "b"',
        "- terms.on 1",
        "+ terms.on true",
    ]
