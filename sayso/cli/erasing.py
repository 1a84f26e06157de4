"""Whom `sayso erase` acts as."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sayso.cli.session import credentials
from sayso_core.errors import Code, SaysoError
from sayso_producers.client import Client


@contextmanager
def erasing_client(tenant: str | None) -> Iterator[Client]:
    """With a token it asks the server. Without one it opens the database, as `sayso token` does."""
    if os.environ.get("SAYSO_TOKEN", "").strip():
        with Client(*credentials()) as client:
            if tenant and tenant != (own := client.me().tenant):
                raise SaysoError(Code.FORBIDDEN, f"SAYSO_TOKEN is for the tenant {own}.")
            yield client
        return
    from sayso.cli.apps import load_if_any
    from sayso_core.access.identity import DEFAULT_TENANT
    from sayso_runs.access.tokens import OPERATOR

    with load_if_any().start(workers=False, migrate=False) as app:
        yield app.client(OPERATOR, tenant=tenant or DEFAULT_TENANT)
