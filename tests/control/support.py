"""Callers with few scopes, and policies, for the control plane's tests."""

from contextlib import contextmanager

import pytest

from sayso import Client, Principal, SaysoError, allow
from sayso_producers.local import LocalChannel


def caller(app, name, *scopes, tenant="default"):
    principal = Principal(name=name, scopes=scopes, tenant=tenant)
    return Client.over(LocalChannel(app.service, principal))


def holder(app, token):
    return Client.over(LocalChannel(app.service, app.service.authenticate(token).result()))


def agent(app, name="bot", scopes=("submit",), **options):
    return holder(app, app.create_token(name, scopes, agent=True, **options))


def start(shop, *policies, **options):
    app = shop.app(**options)
    for policy in policies:
        app.policy(policy)
    return shop.start(app)


def allow_all(step):
    return allow()


@contextmanager
def refused(code, saying=None):
    with pytest.raises(SaysoError, match=saying) as raised:
        yield
    assert raised.value.code == code


def ending(run):
    return run.state, run.error and run.error.code
