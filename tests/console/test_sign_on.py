import re
from contextlib import closing

from fastapi import FastAPI
from playwright.sync_api import expect

from tests.console.pages import PHONE, button, review
from tests.support.http import Site
from tests.support.issuer import QUIET_ISSUER, Issuer, Later
from tests.support.shop import call, eventually

pytestmark = QUIET_ISSUER

ELSEWHERE = re.compile(r"^https?://(?!localhost:|127\.0\.0\.1:)")


def sign_on(page, user):
    button(page, "Continue with single sign-on").click()
    page.get_by_placeholder("sub").fill(user)
    button(page, "Authorize").click()


def test_a_notifications_link_leads_through_sign_on_to_its_review(console, shop, monkeypatch):
    with closing(Issuer(monkeypatch)) as issuer:
        issuer.add_user("olga", email="olga@shop.example", roles=["finance"])
        issuer.add_user("gus", email="gus@shop.example")
        console.site = site = Site(None, host := Later(), "/tools/sayso")
        config = issuer.config(f"{site.url}/v1/sign-on-callback")
        site.app, host.app = shop.start(oidc=config, public_url=site.url), FastAPI()
        host.app.mount("/tools/sayso", site.app.asgi())
        run = site.app.client("ana").ask(actions=[call("record")])

        page = console.visit(f"#/runs/{run.id}", **PHONE)
        # The issuer's own page links to a style sheet on the internet.
        page.route(ELSEWHERE, lambda route: route.fulfill(content_type="text/css", body=""))
        sign_on(page, "gus")
        expect(page.get_by_role("alert")).to_contain_text("the `roles` claim is missing")
        sign_on(page, "olga")
        button(review(page), "Approve").click()
        eventually(lambda: shop.ledger() == ["noted"])
        assert page.url == f"{site.url}/#/runs/{run.id}"

        shop.sql("UPDATE sayso.sessions SET expires_at = 0")
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
        console.excuse("401")
        sign_on(page, "olga")
        button(page, "Sign out").click()
        expect(button(page, "Continue with single sign-on")).to_be_visible()
        assert shop.sql("SELECT id FROM sayso.sessions WHERE expires_at > 0") == []
        # A request may have been under way at the sign-out, and the issuer has no icon.
        console.errors[:] = [e for e in console.errors if "401" not in e and "404" not in e]


def test_a_tab_reloads_when_another_signs_in_as_someone_else(console):
    console.serve()
    page = console.sign_in("#/ask", name="bo")
    # This request shares the tabs' cookies.
    headers = {"Origin": console.site.origin, "X-Agent-Control-Intent": "mutate"}
    assert page.request.put(
        f"{console.site.url}/v1/session", data={"token": console.site.token("cy")}, headers=headers
    ).ok

    page.evaluate("location.hash = '#/runs'")
    expect(page.get_by_text("Another tab signed in as cy")).to_be_visible()
    console.excuse("412")


def test_a_token_of_spaces_gets_plain_words(console):
    console.serve()
    page = console.visit()
    page.get_by_label("Token").fill("   ")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_have_text("Paste a token. It starts with sayso_.")
