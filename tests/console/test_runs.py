from playwright.sync_api import expect

from sayso import Context, allow, confirm
from tests.console.pages import button, give_reason, go, review, section
from tests.support.shop import call, set_email

TODAY = "new Date().toLocaleDateString('sv')"


def test_an_executed_run_is_undone_through_a_review_of_its_own(console, shop):
    client = console.serve()
    client.wait(client.approve(client.ask("set the email of customer 1 to new@shop.example")))
    page = console.sign_in("#/runs")
    page.get_by_role("link", name="set the email").click()
    expect(page.locator(".entry .badge")).to_have_text(
        ["Submitted", "Reviewed", "Approved", "Executed"]
    )
    button(page, "Undo").click()
    give_reason(page, "Undo", "Wrong customer.")
    expect(review(page)).to_contain_text("Wrong customer.")
    expect(review(page).get_by_role("cell")).to_have_text(["new@shop.example", "c1@shop.example"])
    button(page, "Approve").click()
    expect(section(page, "Receipt")).to_contain_text("Approved by bo")
    assert shop.email(1) == "c1@shop.example"
    page.get_by_role("link", name="set the email").click()
    expect(page.get_by_text("This was undone.")).to_be_visible()
    expect(button(page, "Undo")).to_have_count(0)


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
    page.get_by_role("searchbox").fill("too soon")
    page.get_by_label("Kind").select_option("decided")
    button(page, "Search").click()
    expect(page.locator(".entry .said")).to_contain_text(["Too soon."])
    expect(page.locator(".entry")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    _, line = download.value.path().read_text().splitlines()
    assert "Too soon." in line


def test_an_auditor_finds_a_rows_history_and_exports_it_and_an_admin_erases_it(console):
    client = console.serve()
    run = client.ask("fix the email", actions=[set_email(5, "new@shop.example")])
    client.wait(console.site.app.client("cy").approve(run))
    page = console.sign_in("#/audit", "ida", ["audit"])
    page.get_by_role("searchbox").fill("customer 5")
    page.keyboard.press("Enter")
    page.get_by_text("Changed customer 5, approved by cy.").click()
    page.get_by_role("link", name="History of customer 5").click()
    expect(page.locator(".event")).to_contain_text("Asked by ana. Approved by cy.")
    expect(page.get_by_role("cell")).to_have_text(["c5@shop.example", "new@shop.example"])
    expect(button(page, "Erase…")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export changed values").click()
    _, line = download.value.path().read_text().splitlines()
    assert '"c5@shop.example","new@shop.example"' in line

    admin = console.sign_in("#/audit/row?table=customer&key=5")
    button(admin, "Erase…").click()
    expect(admin.get_by_role("dialog")).to_contain_text("It reaches 1 run")
    give_reason(admin, "Erase")
    expect(admin.get_by_role("cell")).to_have_text(["erased", "erased"])


def test_a_count_that_stopped_early_says_so(console, monkeypatch):
    monkeypatch.setattr("sayso_runs.reading.listing.MAX_COUNTED", 50)
    client = console.serve()
    for n in range(51):
        client.submit(f"look {n}", actions=[call("find_orders")])
    expect(console.sign_in("#/runs").get_by_text("More than 50 runs")).to_be_visible()


def test_runs_are_filtered_and_back_returns_to_the_same_place(console):
    client = console.serve()
    for run in [client.submit(f"look {n}", actions=[call("find_orders")]) for n in range(52)]:
        client.wait(run)
    console.site.app.client("bo").ask("my change", actions=[call("record")])
    page = console.sign_in("#/runs")
    expect(page.get_by_text("53 runs")).to_be_visible()
    button(page, "Show more").click()
    oldest = page.get_by_role("link", name="look 0", exact=True)
    oldest.click()
    page.get_by_role("heading", name="Timeline").wait_for()
    page.go_back()
    expect(oldest).to_be_in_viewport()

    page.get_by_label("Only mine").check()
    expect(page.locator(".run-line a")).to_have_text(["my change"])
    page.get_by_role("radio", name="Look-ups").check()
    expect(page.get_by_text("No run matches")).to_be_visible()
    go(page, f"runs?kind=change&until={page.evaluate(TODAY)}")
    expect(page.locator(".run-line a")).to_have_text(["my change"])


def test_a_run_that_does_not_exist_says_so(console):
    console.serve()
    page = console.sign_in("#/runs/nothing")
    expect(page.get_by_role("main")).to_contain_text("There is no such run.")
    console.excuse("404")
