import asyncio

from playwright.sync_api import expect

from sayso import Context, Reply, allow, confirm
from tests.console.pages import button, give_reason, review, section
from tests.support.shop import Gate, call, set_email


def ask(page, text):
    page.get_by_label("Your request").fill(text)
    page.keyboard.press("Enter")


def test_a_conversation_shows_records_asks_back_and_ends_in_a_review(console, shop):
    console.serve()
    page = console.sign_in("#/ask")
    ask(page, "show customers where id is 2")
    expect(page.get_by_role("cell", name="c2@shop.example")).to_be_visible()
    ask(page, "add a customer with name Newt")
    expect(page.locator(".thread .notice")).to_contain_text("email")
    ask(page, "newt@shop.example")
    button(review(page), "Approve").click()
    expect(page.locator(".thread")).to_contain_text("Committed 1 row")
    assert shop.email(6) == "newt@shop.example"


def test_progress_shows_while_the_model_is_still_working(console, shop):
    gate = Gate()

    class Slow:
        async def propose(self, prompt):
            if prompt.messages[-1].role != "tool":
                return Reply(calls=[call("opening_hours")])
            await asyncio.to_thread(gate)
            return Reply(text="We open at nine.")

    app = shop.app(provider=Slow())
    app.lookup(lambda ctx: "9 to 5", name="opening_hours")
    console.serve(app)
    page = console.sign_in("#/ask")
    ask(page, "when do we open?")
    try:
        expect(page.locator(".thread")).to_contain_text("turn 2")
    finally:
        gate.opened.set()
    expect(page.locator(".thread")).to_contain_text("Answered")
    expect(page.locator(".thread").get_by_text("We open at nine.")).to_have_count(1)


def test_an_executed_run_is_undone_through_a_review_of_its_own(console, shop):
    client = console.serve()
    client.wait(client.approve(client.ask("set the email of customer 1 to new@shop.example")))
    page = console.sign_in("#/runs")
    page.get_by_role("link", name="set the email").click()
    expect(page.locator(".entry .badge")).to_have_text(
        ["Submitted", "Reviewed", "Approved", "Executed"]
    )
    button(page, "Undo").click()
    give_reason(page, "Undo")
    expect(review(page).get_by_role("cell")).to_have_text(["new@shop.example", "c1@shop.example"])
    button(page, "Approve").click()
    expect(section(page, "Receipt")).to_contain_text("Approved by bo")
    assert shop.email(1) == "c1@shop.example"


def test_an_expired_run_is_retried_and_the_new_one_cancelled(console, shop):
    waits = [0.05]
    app = shop.app()
    app.policy(lambda step: confirm(expires=waits[-1]))
    run = console.serve(app).ask(actions=[call("record")])
    waits.append(600)
    page = console.sign_in(f"#/runs/{run.id}")
    button(page, "Retry").click()
    give_reason(page, "Retry")
    button(page, "Cancel run").click()
    give_reason(page, "Cancel run", "Not needed after all.")
    expect(page.locator(".entry").last).to_contain_text("Not needed after all.")
    assert run.id not in page.url


def test_an_uncertain_effect_is_settled_by_sending_it_again(console, shop):
    app, attempts = shop.app(), []
    app.policy(lambda step: allow())

    @app.effect
    def mail() -> None:
        attempts.append("sent")
        if len(attempts) == 1:
            raise TimeoutError

    @app.action
    def remind(ctx: Context) -> None:
        ctx.after_commit(mail)

    run = console.serve(app).ask(actions=[call("remind")])
    page = console.sign_in(f"#/runs/{run.id}")
    button(page, "Send it again").click()
    give_reason(page, "Send it again")
    expect(section(page, "Effects")).to_contain_text("Done")
    assert attempts == ["sent", "sent"]


def test_the_audit_is_searched_and_the_same_search_is_exported(console):
    client = console.serve()
    client.reject(client.ask(actions=[set_email(1, "a@shop.example")]), "Wrong customer.")
    client.reject(client.ask(actions=[set_email(2, "b@shop.example")]), "Too soon.")
    page = console.sign_in("#/audit")
    page.get_by_label("Text", exact=True).fill("too soon")
    page.get_by_label("Kind").select_option("decided")
    button(page, "Search").click()
    expect(page.locator(".entry .said")).to_contain_text(["Too soon."])
    expect(page.locator(".entry")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    _, line = download.value.path().read_text().splitlines()
    assert "Too soon." in line


def test_a_run_that_does_not_exist_says_so(console):
    console.serve()
    page = console.sign_in("#/runs/nothing")
    expect(page.get_by_role("main")).to_contain_text("There is no such run.")
    console.excuse("404")
