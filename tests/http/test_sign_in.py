from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Principal
from sayso.console.sign_in import link
from sayso.server.callers import COOKIE
from tests.support.http import refused
from tests.support.shop import Gate

HALT = {"reason": "Looping."}
INTENT = {"X-Agent-Control-Intent": "mutate"}


def browser_at(site):
    return site.http(headers={"Origin": site.origin, **INTENT})


def who(http, **options):
    principal = http.get("/v1/session", **options).json()["principal"]
    return principal and principal["name"]


def assert_cookie_needs_both_headers(site, cookie):
    http, own = site.http(headers={"Cookie": cookie}), {"Origin": site.origin}
    wrong = own | {"X-Agent-Control-Intent": "read"}
    for headers in ({}, own, INTENT, wrong, INTENT | {"Origin": "null"}):
        assert refused(http.post("/v1/halt", json=HALT, headers=headers)) == (403, "forbidden")
    assert (
        http.post("/v1/halt", json=HALT, headers={"Authorization": "Bearer x"}).status_code == 401
    )
    assert http.get("/v1/inventory").json()["halts"] == []
    assert http.post("/v1/halt", json=HALT, headers=own | INTENT).status_code == 200


def test_a_session_cookie_stands_for_its_token_under_the_cookie_rule(shop, site):
    browser, token = browser_at(site), site.token()
    assert who(browser) is None
    assert refused(site.http().put("/v1/session", json={"token": token}))[0] == 403
    assert refused(browser.put("/v1/session", json={"token": token[:20] + "A" * 60}))[0] == 401
    cookie = browser.put("/v1/session", json={"token": token}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and token not in cookie
    assert browser.cookies[COOKIE] not in str(shop.sql("SELECT * FROM sayso.sessions"))
    assert who(browser) == "ana"
    assert_cookie_needs_both_headers(site, cookie.partition(";")[0])


@pytest.mark.parametrize("ending", ["sign-out", "revocation", "expiry"])
def test_a_copy_of_the_cookie_is_worthless_once_the_session_has_ended(shop, site, ending):
    browser = browser_at(site)
    principal = browser.put("/v1/session", json={"token": site.token()}).json()["principal"]
    copy = site.http(headers={"Cookie": f"{COOKIE}={browser.cookies[COOKIE]}"})
    assert who(copy) == "ana"
    if ending == "sign-out":
        assert refused(copy.delete("/v1/session"))[0] == 403
        assert browser.delete("/v1/session").status_code == 204 and not browser.cookies
    elif ending == "revocation":
        site.app.runtime.store.tokens.revoke("default", [principal["token_id"]], "test", "Left.")
    else:
        shop.sql("UPDATE sayso.sessions SET expires_at = expires_at - 12 * 3600")
    assert refused(copy.get("/v1/me")) == (401, "unauthenticated")


def test_a_link_signs_in_once_and_only_while_it_is_fresh(site):
    token, browser = site.token(), browser_at(site)
    page, _, secret = link(site.app, token, site.url + "/").partition("#sign-in=")
    assert page == site.url + "/" and token not in secret
    assert who(site.http(headers={"Cookie": f"{COOKIE}={secret}"})) is None
    browser.put("/v1/session", json={"link": secret})
    assert who(browser) == "ana"
    stale = link(site.app, token, site.url, lifetime=0).partition("=")[2]
    for useless in (secret, stale, browser.cookies[COOKIE]):
        assert refused(browser_at(site).put("/v1/session", json={"link": useless}))[0] == 401


def test_behind_a_proxy_only_the_public_origin_is_the_servers_own(serve):
    site = serve(public_url="https://Sayso.Example:443/tools/")
    body = {"token": site.token()}
    assert "SAYSO_PUBLIC_URL" in browser_at(site).put("/v1/session", json=body).json()["detail"]
    for origin in ("http://sayso.example", "https://sayso.example.org", "https://sayso.example:1"):
        headers = {"Origin": origin, **INTENT}
        assert refused(site.http().put("/v1/session", json=body, headers=headers))[0] == 403
    public = site.http(headers={"Origin": "https://sayso.example", **INTENT})
    assert "Secure" in public.put("/v1/session", json=body).headers["set-cookie"]


def host_sign_on(request):
    known = "h0st" in (request.cookies.get("host"), request.headers.get("authorization", "")[7:])
    return Principal(name="hana", scopes=["read", "revoke"]) if known else None


async def async_host_sign_on(request):
    return host_sign_on(request)


@pytest.mark.parametrize("authenticate", [host_sign_on, async_host_sign_on])
def test_the_hosts_sign_on_works_beside_tokens_and_under_the_cookie_rule(serve, authenticate):
    site = serve(authenticate=authenticate)
    assert [who(http) for http in (site.http(), site.http("h0st"), site.user())] == [
        None,
        "hana",
        "ana",
    ]
    assert_cookie_needs_both_headers(site, "host=h0st")


def test_a_request_never_joins_a_check_that_began_before_a_revocation(site, monkeypatch):
    ana, service, gate = site.user(), site.app.service, Gate()
    principal = Principal(**ana.get("/v1/me").json())
    with ThreadPoolExecutor() as threads:
        with monkeypatch.context() as patch:
            patch.setattr(
                service, "authenticate", lambda _: service.in_thread(lambda: gate() or principal)
            )
            earlier = threads.submit(ana.get, "/v1/me")
            gate.wait()
        service.runtime.store.tokens.revoke("default", [principal.token_id], "test", "Left.")
        later = ana.get("/v1/me")
        gate.opened.set()
    assert (earlier.result().status_code, later.status_code) == (200, 401)


def test_a_tab_that_shows_another_person_or_tenant_is_refused(site):
    browser = browser_at(site)

    def sign_in(name, tenant):
        token = site.token(name, tenant=tenant)
        return browser.put("/v1/session", json={"token": token}).json()["account"]

    stale = [sign_in("ana", "acme"), sign_in("bo", "globex")]
    current = {"X-Sayso-Account": sign_in("ana", "globex")}
    for account in stale:
        tab = {"X-Sayso-Account": account}
        assert refused(browser.post("/v1/halt", json=HALT, headers=tab)) == (412, "conflict")
        assert browser.delete("/v1/session", headers=tab).status_code == 412
        assert browser.get("/v1/inbox/events", params={"account": account}).status_code == 412
    export = {"account": current["X-Sayso-Account"], "format": "csv"}
    assert browser.get("/v1/audit/export", params=export).is_success
    assert browser.get("/v1/inventory", headers=current).json()["halts"] == []


def test_blank_text_is_refused_in_plain_words(site):
    for blank in ("", "   "):
        signed_in = browser_at(site).put("/v1/session", json={"token": blank})
        asked = site.user().post("/v1/runs", json={"intent": blank})
        assert signed_in.json()["detail"] == "token: must not be blank"
        assert asked.json()["detail"] == "intent: must not be blank"
