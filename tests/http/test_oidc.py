import base64
import json
import time

import pytest
from fastapi import FastAPI, HTTPException
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet, OctKey, RSAKey
from pydantic import ValidationError

from sayso import Oidc
from sayso.server.oidc import issuer as oidc
from tests.support.http import Served, ask, decide, refused, wait
from tests.support.shop import call


def new_key(kid):
    return ECKey.generate_key("P-256", {"kid": kid})


class MockIssuer(Served):
    def __init__(self):
        self.keys, self.fetches, self.up = [new_key("first")], 0, True
        api = FastAPI()

        @api.get("/.well-known/openid-configuration")
        async def discovery():
            self.fetches += 1
            if not self.up:
                raise HTTPException(500)
            return {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}

        @api.get("/keys")
        async def keys():
            return KeySet(self.keys).as_dict(private=False)

        super().__init__(api)

    def claims(self, **changed):
        usual = {"iss": self.url, "aud": ["sayso"], "sub": "olga", "exp": int(time.time()) + 600}
        return {name: value for name, value in (usual | changed).items() if value is not None}

    def token(self, key=None, alg="ES256", **changed):
        key = key or self.keys[0]
        return jwt.encode({"alg": alg, "kid": key.kid}, self.claims(**changed), key)

    def config(self, **options):
        return Oidc(issuer=self.url, audience="sayso", **options)


@pytest.fixture
def issuer():
    issuer = MockIssuer()
    yield issuer
    issuer.close()


def test_claims_give_a_name_a_tenant_scopes_and_roles(shop, serve, issuer):
    config = issuer.config(
        name_claim="email",
        tenant_claim="https://a.example/org",
        roles_claim="realm.roles",
        role_scopes={"finance": ["approve"]},
    )
    site = serve(oidc=config)
    claims = {"email": "o@a.example", "https://a.example/org": "acme"}
    granted = {"scope": "openid revoke agents:submit", "realm": {"roles": ["finance"]}}
    olga = site.http(issuer.token(**claims, **granted))
    me = olga.get("/v1/me").json()
    assert (me["name"], me["tenant"], me["roles"]) == ("o@a.example", "acme", ["finance"])
    assert sorted(me["scopes"]) == ["agents:approve", "agents:submit"]
    run = ask(olga, call("record"))
    decide(olga, run)
    assert wait(olga, run)["state"] == "executed"
    for unusable in ({"email": "o@a.example"}, claims | {"email_verified": False}):
        assert refused(site.http(issuer.token(**unusable)).get("/v1/me"))[0] == 401
    assert issuer.fetches == 1


def test_a_token_that_the_issuer_did_not_make_for_this_server_is_refused(serve, issuer):
    def part(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    site, claims = serve(oidc=issuer.config()), part(issuer.claims())
    public = OctKey.import_key(json.dumps(issuer.keys[0].as_dict(private=False)), {"kid": "first"})
    tokens = {
        "expired": issuer.token(exp=int(time.time()) - 100),
        "endless": issuer.token(exp=None),
        "early": issuer.token(nbf=int(time.time()) + 500),
        "other audience": issuer.token(aud="mail"),
        "no audience": issuer.token(aud=None),
        "other issuer": issuer.token(iss="https://other.example"),
        "nameless": issuer.token(sub=None),
        "other key": issuer.token(new_key("first")),
        "unknown key": issuer.token(new_key("unknown")),
        "public key as a secret": issuer.token(public, "HS256"),
        "unsigned": f"{part({'alg': 'none'})}.{claims}.",
        "odd header": f"{part(['alg'])}.{claims}.AAAA",
        "odd fields": f"{part({'alg': 'ES256', 'kid': [], 'crit': 1})}.{claims}.AAAA",
        "garbage": "a.b.c",
    }
    for name, token in tokens.items():
        assert refused(site.http(token).get("/v1/me")) == (401, "unauthenticated"), name
    assert site.http(issuer.token()).get("/v1/me").json()["name"] == "olga"


def test_keys_rotate_and_outlast_a_short_outage(serve, issuer, monkeypatch):
    monkeypatch.setattr(oidc, "FETCH_PAUSE", 0)
    site = serve(oidc=issuer.config())
    old = site.http(issuer.token())
    issuer.up = False
    assert refused(old.get("/v1/me")) == (503, "unavailable")
    issuer.up = True
    assert old.get("/v1/me").is_success
    issuer.keys.insert(0, RSAKey.generate_key(2048, {"kid": "second"}))
    new = site.http(issuer.token(alg="RS256"))
    assert new.get("/v1/me").is_success
    monkeypatch.setattr(oidc, "KEYS_LAST", 0)
    issuer.keys.pop()
    assert refused(old.get("/v1/me"))[0] == 401
    issuer.up = False
    assert new.get("/v1/me").is_success


def test_made_up_key_ids_do_not_reach_the_issuer(serve, issuer, monkeypatch):
    monkeypatch.setattr(oidc, "FETCH_PAUSE", 600)
    site = serve(oidc=issuer.config())
    for number in range(5):
        assert site.http(issuer.token(new_key(str(number)))).get("/v1/me").status_code == 401
    assert issuer.fetches == 1


def test_an_issuer_must_use_https():
    with pytest.raises(ValidationError, match="https"):
        Oidc(issuer="http://login.example", audience="sayso")


def test_entras_scp_claim_gives_scopes_and_its_two_issuers_are_one(serve, issuer, monkeypatch):
    v1, v2 = "https://sts.windows.net/t1/", "https://login.microsoftonline.com/t1/v2.0"
    assert [Oidc(issuer=each, audience="a").issuer_names for each in (v1, v2)] == [[v2, v1]] * 2
    monkeypatch.setattr(Oidc, "issuer_names", [issuer.url, v1])
    site = serve(oidc=Oidc(issuer=issuer.url, audience=["guid", "api://guid"]))
    token = issuer.token(iss=v1, aud="api://guid", scp="User.Read agents:read")
    assert site.http(token).get("/v1/me").json()["scopes"] == ["agents:read"]
    for claim, wrong in {"iss": "https://sts.windows.net/t2/", "aud": "mail"}.items():
        assert f"`{claim}`" in site.http(issuer.token(**{claim: wrong})).get("/v1/me").text


def test_without_groups_roles_come_from_names_or_a_refusal_names_the_claim(serve, issuer):
    config = issuer.config(
        name_claim="email",
        roles_claim="groups",
        required_claims={"hd": "shop.example"},
        role_members={"finance": ["*@finance.shop.example"]},
        role_scopes={"finance": ["read"]},
    )
    site = serve(oidc=config)

    def snapshot(email, hd="shop.example", **claims):
        return site.http(issuer.token(email=email, hd=hd, **claims)).get("/v1/snapshot")

    assert snapshot("Olga@Finance.shop.example").is_success
    assert "`hd`" in snapshot("olga@finance.shop.example", hd=None).text
    assert "the `groups` claim is missing" in snapshot("gus@shop.example").text
    assert "many groups" in snapshot("gus@shop.example", _claim_names={"groups": "src1"}).text
