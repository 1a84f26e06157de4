"""The authorization code flow, as a browser follows it, against an issuer that others wrote."""

import base64
import hashlib
from contextlib import ExitStack, closing
from datetime import timedelta

import httpx
import pytest
from fastapi import FastAPI

from sayso.server.callers import COOKIE
from tests.support.http import Site, refused
from tests.support.issuer import QUIET_ISSUER, SECRET_VARIABLE, Issuer, Later
from tests.support.processes import Sayso

pytestmark = QUIET_ISSUER

PREFIX = "/tools/sayso"
embedded = pytest.mark.parametrize("backend", ["embedded"])


class Company:
    def __init__(self, shop, monkeypatch, opened, token_life=3600, **settings):
        self.issuer = Issuer(monkeypatch, access_token_max_age=timedelta(seconds=token_life))
        opened.enter_context(closing(self.issuer))
        self.issuer.add_user("u1", email="olga@shop.example", roles=["finance"])
        self.site = site = opened.enter_context(closing(Site(None, host := Later(), PREFIX)))
        config = self.issuer.config(f"{site.url}/v1/sign-on-callback", **settings)
        site.app, host.app = shop.start(oidc=config, workers=False), FastAPI()
        host.app.mount(PREFIX, site.app.asgi())
        self.browser = site.http()

    def callback(self, page="", **form):
        """Go to the issuer, answer its form, and return the address that it sends us back to."""
        away = self.browser.get("/v1/sign-on", params={"page": page}).headers["location"]
        return httpx.post(away, data=form or {"sub": "u1"}).headers["location"]

    def sign_on(self, page="", **form):
        return self.browser.get(self.callback(page, **form)).headers["location"]

    def session(self):
        return self.browser.get("/v1/session").json()

    def failure(self):
        session = self.session()
        assert session["principal"] is None
        return session["sign_on_failure"]


@pytest.fixture
def company(shop, monkeypatch):
    with ExitStack() as opened:
        yield lambda **options: Company(shop, monkeypatch, opened, **options)


def test_sign_on_proves_its_code_and_leads_to_the_page_until_sign_out(company):
    acme = company()
    assert acme.sign_on("/runs/abc") == f"{acme.site.url}/#/runs/abc"
    session = acme.session()
    assert (session["principal"]["name"], session["can_sign_out"]) == ("olga@shop.example", True)
    assert sorted(session["principal"]["scopes"]) == ["agents:approve", "agents:read"]
    assert [(c.name, c.path) for c in acme.browser.cookies.jar] == [(COOKIE, f"{PREFIX}/v1")]

    # This issuer does not check PKCE itself, so the test does.
    authorize, token = (acme.issuer.asked[f"/oauth2/{path}"] for path in ("authorize", "token"))
    proof = base64.urlsafe_b64encode(hashlib.sha256(token["code_verifier"].encode()).digest())
    assert authorize["code_challenge"] == proof.decode().rstrip("=")
    assert authorize["code_challenge_method"] == "S256" and "prompt" not in authorize

    copy = acme.site.http(headers={"Cookie": f"{COOKIE}={acme.browser.cookies[COOKIE]}"})
    mutate = {"Origin": acme.site.origin, "X-Agent-Control-Intent": "mutate"}
    assert acme.browser.delete("/v1/session", headers=mutate).status_code == 204
    assert refused(copy.get("/v1/me")) == (401, "unauthenticated")
    assert acme.sign_on("//other.example").startswith(f"{acme.site.url}/#")
    assert acme.issuer.asked["/oauth2/authorize"]["prompt"] == "login"


def test_a_session_ends_in_time_or_when_an_admin_ends_it(company, shop, tmp_path):
    acme = company(session_lifetime="1h")
    acme.sign_on()
    shop.sql("UPDATE sayso.sessions SET expires_at = expires_at - 3500")
    assert acme.session()["principal"]
    shop.sql("UPDATE sayso.sessions SET expires_at = expires_at - 100")
    assert refused(acme.browser.get("/v1/me")) == (401, "unauthenticated")

    acme.sign_on()
    with Sayso(tmp_path) as shell:
        shell.settings.update(database_url=shop.database_url)
        assert "olga@shop.example" in shell.run("session", "list").stdout
        assert "Did you mean" in shell.run("session", "end", "olga@shop", status=1).stderr
        shell.run("session", "end", "Olga@shop.example", "--reason", "Lost her phone.")
    assert refused(acme.browser.get("/v1/me")) == (401, "unauthenticated")
    (entry,) = acme.site.app.client().audit(kind="signed_out").entries
    assert entry.detail == {"name": "olga@shop.example", "count": 1, "reason": "Lost her phone."}


@embedded
def test_each_failure_is_explained_once_on_the_page_and_in_the_log(company, caplog, monkeypatch):
    acme = company()
    acme.issuer.add_user("no-groups", email="gus@shop.example")
    acme.issuer.add_user("other-role", email="ida@shop.example", roles=["sales"])
    acme.issuer.add_user("unverified", email="olga@shop.example", email_verified=False)
    acme.issuer.add_user("no-email", roles=["finance"])
    attempts = {
        "access_denied": {"action": "deny"},
        "the `roles` claim is missing": {"sub": "no-groups"},
        "none of their roles (sales)": {"sub": "other-role"},
        "not verified": {"sub": "unverified"},
        "no usable `email` claim": {"sub": "no-email"},
    }
    for reason, form in attempts.items():
        assert acme.sign_on("/runs/abc", **form) == f"{acme.site.url}/#/runs/abc"
        assert reason in acme.failure() and reason in caplog.messages[-1]
    assert acme.failure() is None
    monkeypatch.setenv(SECRET_VARIABLE, "hunter2-hunter2")
    acme.sign_on()
    assert "invalid_client" in acme.failure() and "hunter2" not in caplog.text
    monkeypatch.delenv(SECRET_VARIABLE)
    acme.browser.get("/v1/sign-on")
    assert SECRET_VARIABLE in acme.failure()


@embedded
def test_an_answer_counts_only_for_the_attempt_and_the_browser_that_asked(company):
    acme = company()
    first, second = httpx.URL(acme.callback()), httpx.URL(acme.callback())
    stranger = acme.site.http()
    stranger.get(first)
    assert "another browser" in stranger.get("/v1/session").json()["sign_on_failure"]
    acme.browser.get(second.copy_set_param("code", first.params["code"]))
    assert "nonce" in acme.failure()


@embedded
def test_an_expired_id_token_signs_nobody_in(company):
    acme = company(token_life=-100)
    acme.sign_on()
    assert "expired" in acme.failure()
