"""Django's ORM inside Sayso's batches. Call `install(app)` once Django is set up."""

from typing import TYPE_CHECKING

from django.db import DEFAULT_DB_ALIAS, connections

from sayso.django import models, submitting
from sayso.django.framework import CloseOldConnections, Django, current_context
from sayso_core.errors import Misconfigured
from sayso_core.values import did_you_mean

if TYPE_CHECKING:
    from sayso.app import App

__all__ = ["current_context", "install", "rehearsing"]

models.register()
submitting.register()


def install(app: "App", *, using: str = DEFAULT_DB_ALIAS) -> None:
    """Let the app's actions use Django's ORM, on the database that Django calls `using`."""
    if using not in connections:
        hint = did_you_mean(using, list(connections))
        raise Misconfigured(f"Django's DATABASES has no {using!r}.{hint}")
    if app.contributions.frameworks:
        raise Misconfigured("sayso.django.install has been called for this app already.")
    app.framework(Django(using))
    app.middleware = (*app.middleware, CloseOldConnections())


def rehearsing() -> bool:
    """Return whether the code that asks, such as a signal's receiver, is running in a rehearsal."""
    ctx = current_context()
    return ctx is not None and ctx.rehearsing
