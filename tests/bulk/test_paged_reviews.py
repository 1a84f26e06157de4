import asyncio
import json
from contextlib import closing
from decimal import Decimal

import pytest
import sqlalchemy as sa

from sayso import SaysoError, allow, deny
from sayso.server.mcp.tools import Tools
from sayso_core.errors import Code
from sayso_core.review.reviews import Review
from tests.bulk.support import EVERY, RISE, ROWS
from tests.support.http import Site

RETIRE = {"where": EVERY, "set": {"status": "retired"}}


def cheap(ctx, item):
    return item.c.price < ctx.db.scalar(sa.text("SELECT 100"))


def test_a_large_review_is_summarised_committed_and_undone(warehouse):
    run = warehouse.start().ask()
    (group,) = run.review.summary.groups
    (price,) = group.columns
    assert (group.count, Decimal(price.difference.total)) == (ROWS, ROWS - 1 + 500)
    assert (price.new.least, price.new.most) == ("11.00", "5500.00")
    assert [each.change.key for each in run.review.summary.outliers] == [{"id": 77}]
    assert run.review.summary.locks.rows == ROWS
    assert [change.key["id"] for change in run.review.changes] == list(range(1, ROWS + 1))

    done = warehouse.approve(run)
    assert warehouse.count("price = 11") == ROWS - 1
    assert done.result.receipt.changes[-1].after == {"price": "11.00"}
    assert len(warehouse.client.audit(table="item", key=2050).entries) == 1
    prefix = "sayso." if warehouse.app.runtime.store.database.is_postgres else "sayso_"
    sizes = warehouse.sql(
        f"""SELECT length(work || review || outcome) FROM {prefix}runs
            UNION ALL SELECT length(detail) FROM {prefix}audit"""
    )
    assert max(sizes)[0] < 10_000

    undo = warehouse.client.wait(warehouse.client.undo(done))
    assert warehouse.approve(undo).state == "executed"
    assert warehouse.count("price = 10") == ROWS - 1


def test_an_approver_on_the_stream_gets_no_partial_list_and_computes_the_digest(warehouse):
    run = warehouse.start().ask()
    with warehouse.app.approver(warehouse.app.create_token("night", ["approve"])) as approver:
        (review,) = approver.reviews(timeout=0)
        sent = json.loads(review.model_dump_json())
        assert sent["changes"] == len(review.changes) == ROWS
        with pytest.raises(SaysoError, match="too many changes"):
            all(change.op == "update" for change in review.changes)
        assert review.compute_digest() == run.review.digest
        assert review.digest.startswith("v2:")
        sent["summary"]["rows_digest"] = "0" * 64
        with pytest.raises(SaysoError) as refused:
            approver.approve(Review.model_validate(sent))
        assert refused.value.code is Code.WRONG_DIGEST
        approver.approve(review, without=["c77"])
    assert warehouse.client.wait(run).state == "executed"
    assert (warehouse.count("price = 11"), warehouse.count("price = 5000")) == (ROWS - 1, 1)


def test_a_new_review_leads_with_moved_rows_and_remembers_what_was_left_out(warehouse):
    run = warehouse.start().ask(RETIRE)
    assert [group.count for group in run.review.summary.groups] == [ROWS - 100, 100]
    warehouse.sql("UPDATE item SET name = 'renamed' WHERE id BETWEEN 1990 AND 2009")
    warehouse.sql("UPDATE item SET status = 'held' WHERE id BETWEEN 501 AND 510")

    again = warehouse.approve(run, without=["g2"])
    summary = again.review.summary
    assert warehouse.count("status = 'retired'") == 0
    assert [each.change.key["id"] for each in summary.moved] == [
        *range(501, 511),
        *range(1990, 2010),
    ]
    assert summary.moved[0].earlier.before == {"status": "live"}
    marks = [(group.count, group.moved, group.left_out) for group in summary.groups]
    assert marks == [(20, True, False), (10, True, False), (1970, False, False), (100, False, True)]

    done = warehouse.approve(again, without=["g4", "c200"])
    assert done.review.approvals[0].only == ("g1", "g2", "g3", "-c200")
    assert warehouse.count("status = 'retired'") == len(done.result.receipt.changes) == ROWS - 101
    assert "c200" not in {change.id for change in done.result.receipt.changes}


def test_rows_are_searched_and_wrong_choices_are_refused(warehouse):
    run = warehouse.start().ask(RETIRE)
    changes = warehouse.client.changes
    assert [change.id for change in changes(run, q="ITEM no2077").changes] == ["c2077"]
    first = changes(run, q="no207", limit=6)
    rest = changes(run, q="no207", after=first.next)
    assert (len(first.changes), len(rest.changes), first.total, rest.total) == (6, 5, 11, 11)
    assert changes(run, q="table").total == changes(run, q="hush").total == 0
    page = changes(run, group="g2", limit=60)
    assert (page.total, len(changes(run, group="g2", after=page.next).changes)) == (100, 40)
    for without, why in ((["g9"], "is not an action"), (["g1", "g2"], "nothing is left")):
        with pytest.raises(SaysoError, match=why):
            warehouse.client.approve(run, without=without)


def test_a_policy_sees_every_row_and_can_allow_them(warehouse):
    def policy(step):
        if any(change.after.get("price") == "11.00" for change in step.changes[-1:]):
            return deny(f"the last of {step.row_count}")
        return allow()

    assert f"the last of {ROWS}" in warehouse.start(policy=policy).ask().error.message
    assert len(warehouse.ask(RETIRE).result.receipt.changes) == ROWS


def test_an_action_that_is_allowed_unseen_keeps_to_its_scope(warehouse):
    warehouse.start(policy=lambda step: allow(), rows=cheap)
    assert warehouse.ask().state == "executed"
    assert (warehouse.count("price = 11"), warehouse.count("price = 5000")) == (ROWS - 1, 1)
    assert warehouse.ask({"where": EVERY, "set": {"price": 200}}).error.code is Code.DENIED


@pytest.mark.parametrize("cascading", [False, True])
def test_a_large_delete_can_spare_a_row_and_be_undone(warehouse, cascading):
    run = warehouse.start(cascading=cascading).ask({"where": EVERY}, "delete_item")
    assert len(run.review.changes) == ROWS + 2 * cascading
    before = warehouse.sql("SELECT * FROM item ORDER BY id")
    done = warehouse.approve(run, without=["c5"])
    assert warehouse.sql("SELECT id FROM item") == [(5,)]
    assert len(warehouse.sql("SELECT id FROM note")) == 2 - cascading
    warehouse.approve(warehouse.client.wait(warehouse.client.undo(done)))
    assert warehouse.sql("SELECT * FROM item ORDER BY id") == before


def test_erasure_reaches_a_row_deep_in_a_large_run(warehouse):
    done = warehouse.approve(warehouse.start().ask())
    warehouse.client.erase("item", 2042, "Asked to.")
    prefix = "sayso." if warehouse.app.runtime.store.database.is_postgres else "sayso_"
    kept = warehouse.sql(
        f"SELECT change FROM {prefix}changes UNION ALL SELECT content FROM {prefix}pages"
    )
    text = "".join(row[0] for row in kept)
    assert "no2041" in text and "no2042" not in text and "hush-2042" not in text
    assert not warehouse.client.get(done).can_undo


def test_a_secret_in_one_row_is_redacted_in_its_page(warehouse):
    warehouse.start().sql("UPDATE item SET status = 'password: hunter22!' WHERE id = 2099")
    run = warehouse.ask(RETIRE)
    assert "hunter22" not in run.model_dump_json() + str(list(run.review.changes))
    assert "hunter22" not in str(list(warehouse.approve(run).result.receipt.changes))


def test_a_large_plan_is_summarised_and_goes_to_review(warehouse):
    warehouse.start(policy=lambda step: allow())
    actions = [{"name": "update_item", "arguments": RISE}]
    plan = warehouse.client.plan(actions=actions, rehearse=True, reason="Look first.")
    assert (plan.verdict, len(plan.changes), plan.summary.groups[0].count) == (
        "confirm",
        ROWS,
        ROWS,
    )


def test_a_rehearsal_keeps_to_a_scope_that_reads_the_database(warehouse):
    assert len(warehouse.start(rows=cheap).ask().review.changes) == ROWS - 1
    assert warehouse.ask({"where": EVERY, "set": {"price": 200}}).error.code is Code.DENIED


def test_a_reader_without_the_scope_for_values_gets_no_summary(warehouse):
    run = warehouse.approve(warehouse.start().ask())
    with closing(Site(warehouse.app)) as site:
        reader = site.user("di", ["read"])
        for path in (f"/v1/runs/{run.id}", f"/v1/runs/{run.id}/timeline", "/v1/audit"):
            answer = reader.get(path)
            assert answer.is_success and "5500.00" not in answer.text
        assert reader.get(f"/v1/runs/{run.id}/changes.csv").status_code == 403
        values = site.user("al", ["audit"]).get("/v1/audit/export?format=values")
        assert len(values.text.splitlines()) == 1 + ROWS


def test_an_mcp_client_gets_the_summary_and_can_search(warehouse):
    run = warehouse.start().ask()
    tools = Tools(warehouse.app.async_client(), "")
    answer = asyncio.run(tools.call("sayso_check_run", {"run_id": run.id, "rows": "no2077"}))
    assert answer["review"]["changes"] == answer["review"]["summary"]["groups"][0]["count"] == ROWS
    assert [change["id"] for change in answer["rows"]["changes"]] == ["c2077"]


def test_a_large_replace_does_not_reach_into_a_secret(warehouse):
    warehouse.start().sql("UPDATE item SET name = 'Item token=Item-9f8e7d' WHERE id = 2000")
    replace = {"column": "name", "op": "replace", "value": ["Item", "Part"]}
    warehouse.approve(warehouse.ask({"where": EVERY, "adjust": [replace]}))
    assert warehouse.count("name LIKE 'Part no%' OR name = 'Part token=Item-9f8e7d'") == ROWS
