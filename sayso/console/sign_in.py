"""A link that signs a browser in to the console."""

from sayso.server.served_app import ServedApp
from sayso_runs.access import sessions

LINK_LIFETIME = 3600


def link(app: ServedApp, token: str, base_url: str, lifetime: float = LINK_LIFETIME) -> str:
    """The link signs one browser in as `token`, once. Browsers never send a URL's fragment."""
    principal = app.service.authenticate(token).result()
    secret = sessions.begin(app.runtime.store, principal, "link", lifetime)
    return f"{base_url.rstrip('/')}/#sign-in={secret}"
