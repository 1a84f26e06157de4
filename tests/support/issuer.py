"""An OpenID Connect server that others wrote, `oidc-provider-mock`, on a port of this machine."""

import threading
import time
from operator import attrgetter

import flask
import httpx
import oidc_provider_mock
import pytest
from authlib.oauth2 import OAuth2Request
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

from sayso import Oidc

QUIET_ISSUER = pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning")
SECRET_VARIABLE = "TEST_OIDC_SECRET"


def _fit_to_authlib(monkeypatch):
    """Its release 0.3.4 uses names that Authlib 1.10 replaced. Map them to the new ones."""
    for name in ("redirect_uri", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        monkeypatch.setattr(OAuth2Request, name, moved, raising=False)

    def claims(grant, client):
        config = grant.get_jwt_config(None)
        return {"iss": config["iss"], "exp": int(time.time()) + config["exp"]}

    def key(grant, client):
        return grant.get_jwt_config(None)["key"]

    monkeypatch.setattr(OpenIDCode, "get_client_claims", claims)
    monkeypatch.setattr(OpenIDCode, "resolve_client_private_key", key)


class Issuer:
    def __init__(self, monkeypatch, **options):
        self._monkeypatch, self.asked = monkeypatch, {}
        _fit_to_authlib(monkeypatch)
        app = oidc_provider_mock.app(
            require_client_registration=True, require_nonce=True, **options
        )
        app.before_request(self._note)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        # To a browser, localhost is another site than 127.0.0.1, as a real issuer is.
        self.url = f"http://localhost:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _note(self):
        """Keep the last parameters that each path was sent."""
        self.asked[flask.request.path] = flask.request.values.to_dict()

    def config(self, callback, **options):
        """Register a client, and return the settings for it."""
        registered = httpx.post(f"{self.url}/oauth2/clients", json={"redirect_uris": [callback]})
        client = registered.json()
        self._monkeypatch.setenv(SECRET_VARIABLE, client["client_secret"])
        usual = {"name_claim": "email", "role_scopes": {"finance": ["read", "approve"]}}
        return Oidc(
            issuer=self.url,
            client_id=client["client_id"],
            client_secret_env=SECRET_VARIABLE,
            **usual | options,
        )

    def add_user(self, sub, **claims):
        httpx.put(f"{self.url}/users/{sub}", json=claims).raise_for_status()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Later:
    """An ASGI app that is chosen once its port is known, since the issuer must be told that."""

    app = None

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)
