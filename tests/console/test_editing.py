from playwright.sync_api import expect

from sayso import confirm
from tests.console.pages import button, give_reason, go, outcomes, review, section, tick
from tests.support.shop import call, set_email


def test_a_refused_edit_stays_in_the_dialog_and_a_good_one_is_shown_to_everyone(console, shop):
    run = console.serve().ask("refund 60", actions=[call("refund", order=1, amount=60)])
    page = console.sign_in(scopes=["approve"])
    button(page, "Edit").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill("Only the kettle.")
    for field, typed, refusal in [
        ("Order", "one", "Order must be a number"),
        ("Order", "1", "Nothing has been changed."),
        ("Amount", "500", "refund_within_total"),
    ]:
        dialog.get_by_label(field).fill(typed)
        button(dialog, "Review the edit").click()
        expect(dialog.get_by_role("alert")).to_contain_text(refusal)
    dialog.get_by_label("Amount").fill("40")
    button(dialog, "Review the edit").click()

    expect(review(page).get_by_role("heading", level=2)).to_contain_text("amount 40 (edited)")
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Executed")
    assert shop.sql("SELECT refunded FROM orders WHERE id = 1") == [(40,)]
    receipt = section(console.sign_in(f"#/runs/{run.id}", "ana", ["submit"]), "Receipt")
    expect(receipt).to_contain_text("bo edited the request just now: Only the kettle.")
    expect(receipt.locator(".notice").get_by_role("cell")).to_have_text(["60", "40"])


def test_an_edit_keeps_the_ticks_and_warns_of_the_vote_that_it_costs(console, shop):
    app = shop.app(default_confirm=confirm(by="others"))
    where = [{"column": "id", "op": "in", "value": [1, 2]}]
    client = console.serve(app)
    run = client.ask(actions=[call("update_orders", where=where, set={"refunded": 1})])
    page = console.sign_in()
    tick(page, "update orders 1").uncheck()
    client.wait(app.client("cy").approve(run, edit={"a1": {"where": where, "set": {"total": 9}}}))
    button(page, "Show the new review").click()
    expect(button(page, "Approve 1 of 2")).to_be_visible()

    button(page, "Edit").click()
    expect(page.get_by_role("dialog")).to_contain_text("You will not be able to approve it")
    page.get_by_role("textbox", name="Id is one of").fill("1\n2\n3")
    give_reason(page, "Review the edit")
    expect(review(page)).to_contain_text("1 row added")
    expect(review(page)).to_contain_text("for someone else to answer")
    expect(button(page, "Edit")).to_have_count(0)


def test_numbers_keep_their_digits_and_a_document_shows_each_changed_path(console, shop):
    key = 2**53 + 1
    old = '{"rate":1.000000000000000001,"constructor":{"fee":10.00},"tags":["a","c"]}'
    shop.sql("CREATE TABLE plan (id BIGINT PRIMARY KEY, terms JSON)")
    shop.sql("INSERT INTO plan VALUES (:id, :terms)", id=key, terms=old)
    app = shop.app()
    app.expose("plan", operations=["update"])
    new = old.replace('"a",', '"a","b",')
    where = set_email(key, "").arguments["where"]
    run = console.serve(app).ask(actions=[call("update_plan", where=where, set={"terms": new})])
    page = console.sign_in()
    expect(page.locator(".key")).to_have_text(f"id {key}")
    lines = page.locator(".action .columns tbody tr")
    expect(lines).to_have_text(['terms › tags › item 2absent"b"'])  # noqa: RUF001

    button(page, "Edit").click()
    terms = page.get_by_label("Terms (JSON)")
    terms.fill(terms.input_value().replace("10.00", "10.50"))
    give_reason(page, "Review the edit")
    expect(lines.first).to_contain_text("fee10.0010.50")
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Executed")
    ((stored,),) = shop.sql("SELECT terms FROM plan")
    assert stored.replace(" ", "") == new.replace("10.00", "10.50")
    go(page, f"runs/{run.id}")
    page.get_by_role("link", name=f"History of plan {key}").click()
    expect(page.locator(".event")).to_contain_text("Approved by bo")


def test_an_action_that_is_declared_as_sql_has_typed_fields(console, shop):
    app = shop.app()
    sql = "UPDATE orders SET refunded = refunded + :amount WHERE id = :order"
    app.sql_action("credit", parameters={"order": "orders", "amount": "decimal"}, sql=sql)
    console.serve(app).ask("credit 6 to order 1", actions=[call("credit", order=1, amount=6)])
    page = console.sign_in(scopes=["approve"])
    button(page, "Edit").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill("Less.")
    dialog.get_by_label("Amount").fill("4.50")
    button(dialog, "Review the edit").click()
    expect(review(page).get_by_role("heading", level=2)).to_contain_text("(edited)")
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Executed")
    assert shop.sql("SELECT refunded FROM orders WHERE id = 1") == [(4.5,)]
