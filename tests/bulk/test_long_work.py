import pytest

from sayso_changes.bulk.outputs import ShownChanges
from sayso_core.errors import Code
from sayso_workers.stages import batch
from tests.bulk.support import ROWS


def test_the_app_can_write_between_the_pages_of_a_rehearsal(warehouse, monkeypatch):
    add, writes = ShownChanges.add, []

    def after_a_page(self, rows):
        # This runs on the rehearsal's own thread, so it would wait for ever for a lock held there.
        writes.append(warehouse.sql("UPDATE item SET owner = owner WHERE id = 1 RETURNING id"))
        add(self, rows)

    monkeypatch.setattr(ShownChanges, "add", after_a_page)
    assert len(warehouse.start().ask().review.changes) == ROWS
    assert writes == [[(1,)]] * 5


def test_a_caller_sees_how_far_a_large_batch_has_come(warehouse, monkeypatch):
    report, seen = batch.Batch.report, []

    def reported(self, *progress):
        report(self, *progress)
        seen.append(warehouse.client.get(self.run.id).activity)

    monkeypatch.setattr(batch, "_REPORT_EVERY", -1)
    monkeypatch.setattr("sayso_runs.service._SLOW", -1)
    monkeypatch.setattr(batch.Batch, "report", reported)
    warehouse.approve(warehouse.start().ask())
    halfway = [each.doing for each in seen if (each.done, each.total) == (2000, ROWS)]
    assert halfway == ["rehearsing", "summarising", "storing", "committing"]


@pytest.mark.parametrize("backend", ["embedded"])
def test_no_max_rows_lets_more_than_the_limit_through(warehouse):
    warehouse.start(max_rows=1_000_000).sql(
        """WITH RECURSIVE up (n) AS (SELECT 3000 UNION ALL SELECT n + 1 FROM up WHERE n < 101000)
           INSERT INTO item (id) SELECT n FROM up"""
    )
    error = warehouse.ask().error
    assert error.code is Code.TOO_MANY_ROWS and "split the request" in error.message


def test_a_small_review_takes_without_too(warehouse):
    where = [{"column": "id", "op": "lt", "value": 4}]
    run = warehouse.start().ask({"where": where, "set": {"status": "retired"}})
    assert run.review.summary is None and len(run.review.digest) == 64
    done = warehouse.approve(run, without=["c2"])
    assert [change.key["id"] for change in done.result.receipt.changes] == [1, 3]
