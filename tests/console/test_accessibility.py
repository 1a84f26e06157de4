from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.console.pages import PHONE, button, go, tick
from tests.support.shop import call, set_email

DESKTOP = {"width": 1280, "height": 800}
_RUN_AXE = """async options => (await axe.run({resultTypes: ["violations"], ...options}))
    .violations.map(({id, nodes}) => `${id}: ${nodes.map(node => node.target)}`)"""


def faults(page):
    """What axe-core finds in both themes and at both widths, and any overflow on a phone."""
    found = []
    for size in (PHONE["viewport"], DESKTOP):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme="light")
        found += page.evaluate(_RUN_AXE, {})
        # The dark theme changes only colours.
        page.emulate_media(color_scheme="dark")
        found += page.evaluate(_RUN_AXE, {"runOnly": ["color-contrast", "link-in-text-block"]})
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            found.append(f"wider than {size['width']} px")
    return found


def test_every_page_passes_axe_in_light_and_dark_and_fits_a_phone(console):
    client = console.serve()
    done = client.ask(actions=[set_email(1, "x" * 200 + "@shop.example")])
    client.wait(client.approve(done))
    run = client.ask(actions=[set_email(2, "y@shop.example"), call("refund", order=1, amount=5)])
    client.halt("A drill.", agent="bot", force=True)

    page = console.visit()
    page.get_by_label("Token").fill(console.site.token("bo"))
    page.evaluate(AXE_SCRIPT)
    found = {"sign-in": faults(page)}
    page.keyboard.press("Enter")
    tick(page, "update customer 2").uncheck()
    button(page, "Edit").click()
    page.get_by_role("dialog").wait_for()
    found["edit"] = faults(page)
    landmarks = {
        "runs": "2 runs",
        f"inbox/{run.id}": "Approvals",
        "ask": "show customer",
        f"runs/{done.id}": "Timeline",
        "audit": "A review opened",
        "audit/row?table=customer&key=1": "Approved by",
        "playground": "Try",
        "fleet": "Update customer",
    }
    for path, text in landmarks.items():
        go(page, path)
        expect(page.get_by_role("main").get_by_text(text).first).to_be_visible()
        found[path] = faults(page)
    assert {path: each for path, each in found.items() if each} == {}
