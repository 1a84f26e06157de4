import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp
from playwright.sync_api import expect

from sayso import Context, Ref, Refuse, confirm
from tests.console.pages import (
    PHONE,
    button,
    give_reason,
    go,
    outcomes,
    review,
    section,
    tick,
    waiting,
)
from tests.support.shop import Customer, call, record, set_email


def rename(ids, name):
    where = [{"column": "id", "op": "in", "value": ids}]
    return call("update_customer", where=where, set={"name": name})


def note(client, text):
    return client.ask(text, actions=[call("record", note=text)])


def names(shop):
    return [name for (name,) in shop.sql("SELECT name FROM customer ORDER BY id LIMIT 3")]


def test_only_the_ticked_rows_commit_on_a_phone_too(console, shop):
    console.serve().ask(actions=[rename([1, 2, 3], "Renamed")])
    page = console.sign_in(**PHONE)
    waiting(page).tap()
    page.get_by_label("Include update customer 2").tap()
    approve = button(page, "Approve 2 of 3")
    assert approve.evaluate("button => button.scrollWidth <= button.clientWidth")
    approve.tap()
    expect(outcomes(page)).to_contain_text("Committed 2 rows")
    assert names(shop) == ["Renamed", "Customer 2", "Renamed"]


def test_the_keyboard_moves_ticks_approves_and_rejects(console, shop):
    client = console.serve()
    first = note(client, "first")
    client.ask("second", actions=[rename([1, 2], "Renamed")])
    page = console.sign_in()
    title, press = review(page).get_by_role("heading", level=2), page.keyboard.press
    expect(title).to_have_text("first")
    press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next or previous review")
    press("Escape")
    page.keyboard.type("j1kj")
    expect(title).to_be_focused()
    expect(button(page, "Approve 1 of 2")).to_be_enabled()
    page.keyboard.type("ga")
    press("a")
    expect(title).to_have_text("first")

    press("r")
    page.keyboard.type("a jarring idea\n")
    expect(page.get_by_text("All clear")).to_be_visible()
    expect(outcomes(page)).to_contain_text("Executed")
    assert client.get(first).error.message == "bo rejected it: a jarring idea"
    assert (names(shop)[:2], shop.ledger()) == (["Customer 1", "Renamed"], [])


def test_a_second_press_does_not_approve_the_review_that_comes_next(console, shop):
    client = console.serve()
    note(client, "first")
    second = note(client, "second")
    page, posts = console.sign_in(), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    # The same spot is pressed again the moment that the next review is drawn.
    button(page, "Approve").evaluate("""approve => new MutationObserver((_, observer) => {
        observer.disconnect();
        document.querySelector(".controls .primary").click();
    }).observe(approve.closest(".reader"), {childList: true})""")
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Executed")
    expect(review(page)).to_contain_text("second")
    assert (len(posts), client.get(second).state) == (1, "parked")


def test_keys_do_nothing_while_an_answer_is_on_its_way(console, shop):
    client = console.serve()
    note(client, "first")
    note(client, "second")
    page, held = console.sign_in(), []
    page.route("**/decisions", lambda route: held.append(route), times=1)
    expect(button(page, "Approve")).to_be_enabled()
    with page.expect_request("**/decisions"):
        page.keyboard.press("a")
    page.keyboard.type("rne")
    expect(page.get_by_role("dialog")).to_have_count(0)
    held[0].continue_()
    expect(review(page)).to_contain_text("second")
    page.keyboard.press("r")
    expect(page.get_by_role("dialog")).to_contain_text("second")


def test_new_reviews_arrive_by_expiry_without_disturbing_ticks_or_typing(console, shop):
    app = shop.app()
    app.policy(lambda step: confirm(expires="5m") if step.name == "record" else None)
    client = console.serve(app)
    client.ask("later", actions=[rename([1, 2], "Renamed")])
    page = console.sign_in()
    page.get_by_label("Include update customer 1").uncheck()
    button(page, "Add note").click()
    page.keyboard.type("Only the ")
    note(client, "sooner")
    expect(page.locator(".queue .title")).to_have_text(["sooner", "later"])
    page.keyboard.type("second.\n")
    expect(outcomes(page)).to_contain_text("Committed 1 row.")
    assert names(shop)[:2] == ["Customer 1", "Renamed"]
    assert "Only the second." in str(shop.sql("SELECT detail FROM sayso.audit"))


def test_a_review_that_is_replaced_stays_on_screen_and_cannot_approve_the_new_one(console, shop):
    client = console.serve()
    run = note(client, "harmless")
    page = console.sign_in()
    button(page, "Add note").click()
    client.wait(client.approve(run, edit={"a1": {"note": "unseen"}}))
    expect(page.locator(".outdated")).to_contain_text("A new review has replaced it")
    page.keyboard.type("Looks fine.\n")
    expect(page.get_by_role("dialog")).to_contain_text("not the run's present review")
    console.excuse("409")
    page.keyboard.press("Escape")
    expect(button(page, "Approve")).to_be_disabled()
    expect(review(page)).not_to_contain_text("unseen")

    button(page, "Show the new review").click()
    expect(review(page)).to_contain_text("unseen")
    assert shop.ledger() == []


def test_ticks_outlast_a_visit_and_a_stale_review_whose_new_rows_start_unticked(console, shop):
    shop.sql("UPDATE customer SET name = 'Old' WHERE id < 5")
    where = [{"column": "name", "op": "eq", "value": "Old"}]
    console.serve().ask(actions=[call("update_customer", where=where, set={"name": "New"})])
    page = console.sign_in()
    tick(page, "update customer 1").uncheck()
    page.keyboard.press("o")
    page.get_by_role("heading", name="Timeline").wait_for()
    page.go_back()
    page.reload()
    shop.sql("UPDATE customer SET name = 'Moved' WHERE id = 4")
    shop.sql("UPDATE customer SET name = 'Old' WHERE id = 5")
    button(page, "Approve 3 of 4").click()

    expect(outcomes(page)).to_contain_text("Nothing committed. A new review is open.")
    expect(review(page)).to_contain_text("1 row added and 1 row dropped")
    expect(page.get_by_role("list", name="Dropped rows")).to_contain_text("id 4OldDropped")
    expect(page.locator(".change", has=tick(page, "update customer 5"))).to_contain_text("OldNew")
    # Someone who never ticked anything starts from what the last approval chose.
    expect(button(console.sign_in(name="cy"), "Approve 2 of 4")).to_be_visible()
    button(page, "Approve 2 of 4").click()
    expect(outcomes(page)).to_contain_text("Executed")
    assert shop.sql("SELECT id FROM customer WHERE name = 'New'") == [(2,), (3,)]


def test_an_approved_run_that_fails_says_why_until_it_is_dismissed(console, shop):
    app = shop.app()

    @app.action
    def close_books(ctx: Context) -> None:
        raise Refuse("The books are locked.")

    console.serve(app).ask(actions=[call("close_books")])
    page = console.sign_in()
    expect(review(page)).to_contain_text("No preview")
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("The books are locked.")
    button(page, "Dismiss").click()
    expect(outcomes(page)).to_have_count(0)


def test_approvers_who_tick_different_rows_are_warned_and_can_still_settle_it(console, shop):
    app = shop.app(default_confirm=confirm(quorum=2, by="others"))
    run = console.serve(app).ask(actions=[rename([1, 2], "Renamed")])
    page = console.sign_in()
    expect(page.locator(".approvals")).to_contain_text("0 of 2")
    app.client("cy").approve(run, only=["c2"])
    expect(page.locator(".approvals")).to_contain_text("Left out: customer 1 (Customer 1).")
    button(page, "Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text("cy approved other rows")
    give_reason(page, "Approve")
    expect(waiting(page)).to_contain_text("approvers disagree")
    button(page, "Tick the same").first.click()
    button(page, "Approve 1 of 2").click()
    expect(outcomes(page)).to_contain_text("Executed")
    assert names(shop)[:2] == ["Customer 1", "Renamed"]


def test_a_long_inbox_is_counted_and_searched_and_keeps_its_place(console, shop):
    shop.sql("UPDATE customer SET name = 'Ana Gonçalves' WHERE id = 3")
    client = console.serve()
    for number in range(1, 28):
        note(client, f"note {number}")
    client.ask("a refund", actions=[call("refund", order=3, amount=1)])
    page = console.sign_in()
    title = review(page).get_by_role("heading", level=2)
    expect(page.get_by_text("28 waiting")).to_be_visible()
    expect(waiting(page)).to_have_count(25)
    waiting(page).last.click()
    expect(title).to_have_text("note 25")
    button(page, "Approve").click()
    expect(title).to_have_text("note 26")

    expect(button(page, "Approve")).to_be_enabled()
    page.keyboard.type("/ana gonc")
    expect(page.get_by_text("1 found")).to_be_visible()
    expect(title).to_have_text("a refund")
    assert shop.ledger() == ["note 25"]


def test_the_diff_shows_cascades_generated_values_referenced_rows_and_nulls(console, shop):
    second = [{"column": "id", "op": "eq", "value": 2}]
    shop.sql("UPDATE customer SET name = 'NULL' WHERE id = 2")
    console.serve().ask(
        actions=[
            call("delete_customer", where=[{"column": "id", "op": "eq", "value": 1}]),
            call("create_customer", values={"name": "New", "email": "new@shop.example"}),
            call("refund", order=3, amount=5),
            call("update_customer", where=second, set={"name": ""}),
        ]
    )
    actions = console.sign_in().locator(".action")
    expect(actions.nth(2).locator(".owners")).to_have_text("customerCustomer 3")
    button(actions.nth(3), "Whole row of customer 2").click()
    expect(actions.nth(3).locator(".whole-row")).to_contain_text("c2@shop.example")
    expect(actions.nth(3)).not_to_contain_text("TAX-")
    expect(actions.nth(0).locator(".change .change")).to_contain_text("ordersid 1as a result")
    expect(actions.nth(0).get_by_role("checkbox")).to_have_count(1)
    expect(actions.nth(0).locator(".special")).to_have_text("NULL")
    expect(actions.nth(1).locator(".key .special")).to_have_text("generated")
    expect(actions.nth(2)).to_contain_text("Refers toordersid 3")
    expect(actions.nth(3).get_by_role("cell")).to_have_text(["“NULL”", "empty text"])


def test_hidden_columns_raw_sql_and_effects_show_in_the_review(console, shop):
    app = shop.app()

    @app.effect
    def send_letter(to: str) -> None:
        pass

    @app.action(preview=True)
    def reissue(ctx: Context, customer: Ref[Customer]) -> None:
        customer.tax_id = "TAX-NEW"
        record(ctx)
        ctx.after_commit(send_letter, to=customer.email)

    console.serve(app).ask(actions=[call("reissue", customer=1)])
    shown = review(console.sign_in())
    expect(shown).to_contain_text("Hidden columns change too: tax id")
    expect(shown).to_contain_text("Createledger")
    expect(shown.locator(".effect")).to_contain_text("Send letter")
    expect(shown.locator(".effect")).to_contain_text("toc1@shop.example")
    expect(shown).not_to_contain_text("TAX-")


def test_a_triggers_row_shows_under_its_cause_as_a_difference(console, shop):
    shop.sql("""CREATE TRIGGER carry AFTER UPDATE OF refunded ON orders WHEN NEW.id = 1
        BEGIN UPDATE orders SET total = total + 20 WHERE id = 2; END""")
    where = [{"column": "id", "op": "eq", "value": 1}]
    console.serve().ask(actions=[call("update_orders", where=where, set={"refunded": 5})])
    caused = console.sign_in().locator(".change .change")
    expect(caused).to_contain_text("ordersid 2as a result")
    expect(caused.locator(".after b")).to_contain_text("+20")


def test_hostile_text_is_inert_and_visible_wherever_it_shows(console, shop):
    hostile = "<img src=x onerror=alert(1)>\x1b[2J\u202egpj.exe\u200b\n=1+1"
    spelled = r"<img src=x onerror=alert(1)>\u001b[2J\u202egpj.exe\u200b\n=1+1"
    shop.sql("UPDATE customer SET name = :name WHERE id = 1", name=hostile)
    run = console.serve().ask(hostile, actions=[rename([1, 2], "Tame")])
    page = console.sign_in()
    expect(page.locator(".before").first).to_have_text(spelled)
    for path in ("inbox", "runs", f"runs/{run.id}", "audit"):
        go(page, path)
        page.reload()
        main = page.get_by_role("main")
        expect(main).to_contain_text(spelled)
        expect(main.locator("img")).to_have_count(0)
        assert not set("\x1b\u202e\u200b") & set(page.content())


def test_what_an_mcp_client_proposes_is_approved_in_the_browser(console, shop):
    console.serve()
    token = console.site.token("assistant", ["submit"], agent=True)
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "sayso", "mcp"],
        env={"SAYSO_URL": console.site.url, "SAYSO_TOKEN": token},
    )

    async def propose():
        async with mcp.Client(server) as client:
            arguments = set_email(5, "a@b.example").arguments
            return json.loads(
                (await client.call_tool("update_customer", arguments)).content[0].text
            )

    with ThreadPoolExecutor() as elsewhere:  # this thread's event loop is Playwright's
        proposed = elsewhere.submit(asyncio.run, propose()).result()
    page = console.sign_in(proposed["url"].removeprefix(f"{console.site.url}/"))
    expect(review(page)).to_contain_text("assistant")
    assert shop.email(5) == "c5@shop.example"
    button(page, "Approve").click()
    expect(section(page, "Receipt")).to_contain_text("Approved by bo")
    assert shop.email(5) == "a@b.example"
