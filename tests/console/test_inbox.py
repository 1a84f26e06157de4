import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp
from playwright.sync_api import expect

from sayso import Context, Ref, Refuse, confirm
from tests.console.pages import PHONE, button, give_reason, review, section, waiting
from tests.support.shop import Customer, call, record, set_email


def rename(ids, name):
    where = [{"column": "id", "op": "in", "value": ids}]
    return call("update_customer", where=where, set={"name": name})


def note(client, text):
    return client.ask(text, actions=[call("record", note=text)])


def names(shop):
    return [name for (name,) in shop.sql("SELECT name FROM customer ORDER BY id LIMIT 3")]


def outcomes(page):
    return section(page, "Just answered")


def test_only_the_ticked_rows_commit_on_a_phone_too(console, shop):
    console.serve().ask(actions=[rename([1, 2, 3], "Renamed")])
    page = console.sign_in(**PHONE)
    waiting(page).tap()
    page.get_by_label("Include update customer 2").tap()
    button(page, "Approve 2 of 3").tap()
    expect(outcomes(page)).to_contain_text("Committed 2 rows")
    assert names(shop) == ["Renamed", "Customer 2", "Renamed"]


def test_an_edit_opens_a_new_review_and_a_slip_in_it_loses_nothing(console, shop):
    console.serve().ask(actions=[set_email(1, "typo@shop.example")])
    page = console.sign_in()
    button(page, "Edit").click()
    where = page.get_by_label("where (JSON)")
    original = where.input_value()
    where.fill("[oops")
    page.get_by_label("set email").fill("right@shop.example")
    page.get_by_label("Reason").fill("A typo.")
    button(page, "Review the edit").click()
    expect(page.get_by_role("dialog")).to_contain_text("where is not valid JSON")
    where.fill(original)
    button(page, "Review the edit").click()

    expect(review(page)).to_contain_text("bo edited a1")
    assert shop.email(1) == "c1@shop.example"
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Executed")
    assert shop.email(1) == "right@shop.example"


def test_a_key_past_53_bits_is_shown_and_edited_exactly(console, shop):
    key = 2**53 + 1
    shop.sql("UPDATE customer SET id = :id WHERE id = 1", id=key)
    console.serve().ask(actions=[set_email(key, "a@shop.example")])
    page = console.sign_in()
    expect(page.locator(".key")).to_have_text(f"id {key}")
    button(page, "Edit").click()
    page.get_by_label("set email").fill("b@shop.example")
    give_reason(page, "Review the edit")
    expect(review(page)).to_contain_text(f'id is {key}: set email to "b@shop.example"')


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


def test_a_stale_approval_is_reported_and_comes_back_with_what_differed(console, shop):
    console.serve().ask(actions=[set_email(1, "new@shop.example")])
    page = console.sign_in()
    shop.sql("UPDATE customer SET email = 'moved@shop.example' WHERE id = 1")
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Nothing committed. A new review is open.")
    expect(review(page)).to_contain_text("Different from the last review")
    expect(page.locator(".before")).to_have_text("moved@shop.example")
    assert shop.email(1) == "moved@shop.example"
    button(page, "Approve").click()
    expect(outcomes(page)).to_contain_text("Executed")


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


def test_a_quorum_shows_its_progress_and_an_earlier_subset_can_be_matched(console, shop):
    app = shop.app(default_confirm=confirm(quorum=2, by="others"))
    run = console.serve(app).ask(actions=[rename([1, 2], "Renamed")])
    page = console.sign_in()
    expect(page.locator(".approvals")).to_contain_text("0 of 2")
    app.client("cy").approve(run, only=["c2"])
    expect(page.locator(".approvals")).to_contain_text("cy approved 1 of 2")
    button(page, "Tick the same").click()
    button(page, "Approve 1 of 2").click()
    expect(outcomes(page)).to_contain_text("Executed")
    assert names(shop)[:2] == ["Customer 1", "Renamed"]


def test_a_long_inbox_comes_a_page_at_a_time(console):
    client = console.serve()
    for run in [client.submit(actions=[call("record")]) for _ in range(27)]:
        client.wait(run)
    page = console.sign_in()
    expect(page.get_by_text("25+ waiting")).to_be_visible()
    button(page, "Show more").click()
    expect(waiting(page)).to_have_count(27)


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
    expect(actions.nth(0).locator(".change .change")).to_contain_text("ordersid 1by cascade")
    expect(actions.nth(0).get_by_role("checkbox")).to_have_count(1)
    expect(actions.nth(0).locator(".special")).to_have_text("NULL")
    expect(actions.nth(1).locator(".key .special")).to_have_text("generated")
    expect(actions.nth(2)).to_contain_text("Refers toordersid 3")
    expect(actions.nth(3).get_by_role("cell")).to_have_text(["“NULL”", "empty text"])


def test_hidden_columns_and_unseen_writes_show_by_name_and_count(console, shop):
    app = shop.app()

    @app.action(preview=True)
    def reissue(ctx: Context, customer: Ref[Customer]) -> None:
        customer.tax_id = "TAX-NEW"
        record(ctx)

    console.serve(app).ask(actions=[call("reissue", customer=1)])
    shown = review(console.sign_in())
    expect(shown).to_contain_text("Hidden columns change too: tax_id")
    expect(shown).to_contain_text("ledger1 row")
    expect(shown).not_to_contain_text("TAX-")


def test_hostile_text_is_inert_and_visible_wherever_it_shows(console, shop):
    hostile = "<img src=x onerror=alert(1)>\x1b[2J\u202egpj.exe\u200b\n=1+1"
    spelled = r"<img src=x onerror=alert(1)>\u001b[2J\u202egpj.exe\u200b\n=1+1"
    shop.sql("UPDATE customer SET name = :name WHERE id = 1", name=hostile)
    run = console.serve().ask(hostile, actions=[rename([1, 2], "Tame")])
    page = console.sign_in()
    expect(page.locator(".before").first).to_have_text(spelled)
    for path in ("inbox", "runs", f"runs/{run.id}", "audit"):
        page.evaluate("path => location.hash = `#/${path}`", path)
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
