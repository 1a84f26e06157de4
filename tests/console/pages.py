"""Finding things on a page as a person would: by role and name."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def review(page):
    return page.get_by_role("article", name="Review")


def waiting(page):
    return page.get_by_role("list", name="Waiting reviews").get_by_role("link")


def section(page, name):
    return page.get_by_role("region", name=name, exact=True)


def give_reason(page, verb, reason="Checked."):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(reason)
    button(dialog, verb).click()
    expect(dialog).to_have_count(0)


def go(page, path):
    page.evaluate("path => location.hash = `#/${path}`", path)


def outcomes(page):
    return section(page, "Just answered")


def tick(page, row):
    return page.get_by_role("checkbox", name=f"Include {row}", exact=True)
