from playwright.sync_api import expect

from tests.bulk.support import EVERY, RISE, ROWS, Warehouse
from tests.console.pages import PHONE


def test_a_large_review_is_searched_and_approved_in_part_on_a_phone(
    console, database_url, redis_url
):
    warehouse = Warehouse(database_url, redis_url)
    client = console.serve(warehouse.build())
    arguments = {**RISE, "where": EVERY, "set": {"status": "repriced"}}
    run = client.ask("Raise prices", actions=[{"name": "update_item", "arguments": arguments}])
    page = console.sign_in(f"#/runs/{run.id}", **PHONE)

    page.get_by_label("Include group g2").uncheck()
    page.get_by_label("Search the rows").fill("no2077")
    page.get_by_role("button", name="Show rows").click()
    page.get_by_label("Include update item 2077").uncheck()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text().count("c2077") == 2
    warehouse.sql("UPDATE item SET price = 12 WHERE id BETWEEN 501 AND 503")
    approve = page.get_by_role("button", name="Approve 1,999 of 2,100")
    approve.click()

    expect(page.get_by_role("heading", name="3 rows moved since the last review")).to_be_visible()
    approve.click()
    expect(page.get_by_text("Committed 1,999 rows.")).to_be_visible()
    assert warehouse.count("status = 'repriced'") == ROWS - 101
    warehouse.close()
