import re

import pytest
from fastapi import FastAPI
from playwright.sync_api import Error, expect

from sayso import Principal
from sayso.console.sign_in import link
from sayso.server.application import create_server
from tests.console.pages import button, review, section
from tests.support.shop import call, set_email


def menu(page):
    return page.get_by_role("navigation", name="Pages").get_by_role("link")


def test_each_response_has_its_own_nonce_and_cannot_be_framed_or_stored(console):
    console.serve()
    http = console.site.http()
    nonces = set()
    for response in (http.get("/"), http.get("/")):
        policy = response.headers["content-security-policy"]
        (nonce,) = set(re.findall(r"'nonce-([\w-]+)'", policy))
        assert set(re.findall(r'nonce="(.*?)"', response.text)) == {nonce}
        assert "frame-ancestors 'none'" in policy
        assert response.headers["cache-control"] == "no-store"
        nonces.add(nonce)
    assert len(nonces) == 2
    for name in ("index.html", "%2e%2e/web.py", "missing.js"):
        assert http.get(f"/static/{name}").status_code == 404


def test_the_browser_refuses_to_turn_text_into_markup(console):
    console.serve()
    with pytest.raises(Error, match="TrustedHTML"):
        console.visit().evaluate("document.body.innerHTML = '<b>bold</b>'")
    console.excuse("TrustedHTML")


def test_a_token_signs_in_until_sign_out_and_a_wrong_one_is_explained(console):
    console.serve()
    page = console.visit()
    page.get_by_label("Token").fill("not a token")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("token")
    console.excuse("401")

    page.get_by_label("Token").fill(f" Bearer {console.site.token('bo')} ")
    button(page, "Sign in").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert page.evaluate("document.cookie + localStorage.length + sessionStorage.length") == "00"
    page.reload()
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    # A request of the inbox's may have been under way.
    console.errors[:] = [error for error in console.errors if "401" not in error]


def test_a_link_signs_in_once_under_a_prefix_and_shows_the_waiting_review(console, shop):
    def host(app):
        outer = FastAPI()
        outer.mount("/tools/sayso", create_server(app))
        return outer

    console.serve(host=host, prefix="/tools/sayso").ask(actions=[call("record")])
    site = console.site
    fragment = link(site.app, site.token("bo"), "").removeprefix("/")
    page = console.visit(fragment)
    button(page, "Approve").click()
    expect(section(page, "Just answered")).to_contain_text("Executed")
    assert "sign-in" not in page.url
    assert shop.ledger() == ["noted"]

    expect(console.visit(fragment).get_by_role("alert")).to_contain_text("link")
    console.excuse("401")


def test_the_hosts_own_sign_on_needs_no_token(console, shop):
    app = shop.app(authenticate=lambda request: Principal(name="cy", scopes=["approve"]))
    console.serve(app).ask(actions=[call("record")])
    page = console.visit()
    button(page, "Approve").click()
    expect(section(page, "Just answered")).to_contain_text("Executed")
    expect(button(page, "Sign out")).to_have_count(0)


def test_only_what_the_scopes_allow_is_shown(console):
    run = console.serve().ask(actions=[set_email(1, "private@shop.example")])
    page = console.sign_in(f"#/runs/{run.id}", scopes=["read"])
    expect(menu(page)).to_have_text(["Runs", "Audit", "Fleet"])
    expect(page.get_by_text("rows need the scope agents:approve")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    menu(page).last.click()
    expect(section(page, "Pending approvals")).to_contain_text("Update customer")
    expect(button(page, "Halt everything…")).to_have_count(0)
    page.evaluate("location.hash = '#/playground'")
    expect(page.get_by_text("needs the scope agents:simulate")).to_be_visible()


def test_an_answer_that_fails_offline_keeps_its_ticks_and_its_key(console, shop):
    console.serve().ask(actions=[call("record", note="one"), call("record", note="two")])
    page, keys = console.sign_in(), []
    page.on("request", lambda request: keys.append(request.headers.get("idempotency-key")))
    review(page).get_by_role("checkbox").first.uncheck()
    page.context.set_offline(True)
    button(page, "Approve 1 of 2").click()
    expect(review(page).get_by_role("alert")).to_contain_text("Sending it again is safe")
    expect(page.get_by_role("status")).to_contain_text("Offline")

    page.context.set_offline(False)
    button(page, "Approve 1 of 2").click()
    expect(section(page, "Just answered")).to_contain_text("Executed")
    expect(page.get_by_role("status")).to_have_text("")
    first, second = filter(None, keys)
    assert (first, shop.ledger()) == (second, ["two"])
    console.excuse("ERR_INTERNET_DISCONNECTED")


def test_a_session_that_ends_takes_the_rows_off_the_screen(console):
    console.serve().ask(actions=[call("record")])
    page = console.sign_in()
    expect(review(page)).to_be_visible()
    page.context.clear_cookies()
    page.evaluate("location.hash = '#/runs'")  # the menu is gone if the inbox refreshed first
    expect(page.get_by_role("alert")).to_contain_text("session has ended")
    expect(menu(page)).to_have_count(0)
    console.excuse("401")
