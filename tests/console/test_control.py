import pytest
from playwright.sync_api import expect

from sayso import SaysoError, allow, deny
from tests.console.pages import button, give_reason, review, section
from tests.support.shop import call


class StuckJobs:
    def list(self, tenant, agent):
        return ["nightly-export"]

    def clean_up(self, tenant, agent):
        raise ConnectionError


def test_a_halt_reports_its_cleanup_and_restore_needs_the_name_typed(console, shop):
    app = shop.app()
    app.source("jobs", StuckJobs())
    client = console.serve(app)
    run = client.ask(actions=[call("record")])
    page = console.sign_in("#/fleet")
    button(page, "Take inventory").click()
    expect(section(page, "Inventory")).to_contain_text("nightly-export")
    button(page, "Halt everything…").click()
    give_reason(page, "Halt", "A drill.")
    report = section(page, "Cleanup report")
    expect(report.get_by_role("row", name="jobs")).to_contain_text("ConnectionError")
    expect(report.get_by_role("row", name="runs").get_by_role("cell").nth(1)).to_have_text("1")

    for scope in ("submit", "approve"):
        alerts = console.sign_in(scopes=[scope]).get_by_role("complementary", name="Alerts")
        expect(alerts).to_have_text("Everything is halted. Halted by bo, just now: A drill.")

    button(page, "Restore…").click()
    page.get_by_label("to confirm").fill("yes")
    page.get_by_label("Reason").fill("Over.")
    button(page, "Restore").click()
    expect(page.get_by_role("dialog")).to_contain_text("To restore, type default.")
    with pytest.raises(SaysoError, match="kill switch"):
        client.ask(actions=[call("record")])
    page.get_by_label("to confirm").fill("default")
    give_reason(page, "Restore")
    expect(button(page, "Restore…")).to_have_count(0)
    assert client.ask(actions=[call("record")]).state == "parked"
    assert client.get(run).error.code == "halted"


def test_the_fleet_page_plots_runs_halts_one_agent_and_revokes_a_grant(console):
    client = console.serve()
    client.wait(client.approve(client.ask(actions=[call("record")])))
    grant = {"name": "helper", "scopes": ["submit"], "expires": "1h", "reason": "Help."}
    console.site.user("root").post("/v1/delegations", json=grant).raise_for_status()
    bot = console.site.user("bot", ["submit"], agent=True)
    request = {"actions": [{"name": "record"}]}
    client.wait(bot.post("/v1/runs", json=request).json()["id"])

    page = console.sign_in("#/fleet")
    expect(page.get_by_role("img", name="How runs ended: at most 1")).to_be_visible()
    button(page, "Revoke root/helper").click()
    give_reason(page, "Revoke")
    expect(section(page, "Delegations")).to_contain_text("Nothing is delegated.")
    button(page, "Halt bot").click()
    give_reason(page, "Halt")
    expect(section(page, "Agents").get_by_role("row", name="bot")).to_contain_text("Halted")
    assert bot.post("/v1/runs", json=request).status_code == 409
    assert client.ask(**request).state == "parked"


@pytest.mark.parametrize("backend", ["fleet"])
def test_with_no_worker_the_console_says_so_until_a_separate_one_starts(console, shop, backend):
    console.serve(workers=False)
    page = console.sign_in("#/ask")
    alerts = page.get_by_role("complementary", name="Alerts")
    page.get_by_label("Your request").fill("set the email of customer 1 to new@shop.example")
    page.keyboard.press("Enter")
    expect(alerts).to_contain_text("No worker is running.")

    shop.start()
    button(review(page), "Approve").click()
    expect(page.locator(".thread")).to_contain_text("Committed 1 row")
    expect(alerts).to_have_text("")


def test_delegations_past_the_first_page_can_be_reached(console):
    console.serve()
    root = console.site.user("root")
    for number in range(104):
        grant = {"name": f"helper-{number}", "scopes": ["submit"], "expires": "1h", "reason": "A."}
        root.post("/v1/delegations", json=grant).raise_for_status()
    card = section(console.sign_in("#/fleet"), "Delegations")
    button(card, "Show more").click()
    expect(card.locator("tbody tr")).to_have_count(104)


def test_the_playground_executes_only_what_policy_allows(console, shop):
    app = shop.app()
    rulings = {"record": allow(), "delete_customer": deny("Customers are kept.")}
    app.policy(lambda step: rulings.get(step.name))
    console.serve(app)
    page = console.sign_in("#/playground")
    plan, request = section(page, "Plan"), page.get_by_role("textbox", name="Request")
    request.fill("delete customer 1")
    button(page, "Make a plan").click()
    expect(plan).to_contain_text("Customers are kept.")
    expect(plan.get_by_role("button")).to_have_count(0)

    request.fill("set the email of customer 1 to new@shop.example")
    button(page, "Make a plan").click()
    expect(plan).to_contain_text("It has not been rehearsed")
    button(plan, "Rehearse").click()
    expect(plan.get_by_role("cell")).to_have_text(["c1@shop.example", "new@shop.example"])
    expect(plan.get_by_role("button")).to_have_text(["Send for review"])
    button(plan, "Send for review").click()
    give_reason(page, "Send for review")
    expect(review(page)).to_be_visible()

    page.go_back()
    page.get_by_role("combobox", name="Try").select_option("record")
    page.get_by_label("Arguments (JSON)").fill('{"note": "played"}')
    button(page, "Make a plan").click()
    button(plan, "Execute").wait_for()
    page.get_by_label("Arguments (JSON)").press("Space")
    expect(plan).to_have_count(0)
    button(page, "Make a plan").click()
    button(plan, "Execute").click()
    assert shop.ledger() == []
    give_reason(page, "Execute")
    expect(section(page, "Receipt")).to_contain_text("Allowed by policy")
    assert (shop.ledger(), shop.email(1)) == (["played"], "c1@shop.example")
