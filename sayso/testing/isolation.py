"""Keeping a test away from what the app uses in production."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

from sqlalchemy import URL, Engine, event, make_url

from sayso.app import App
from sayso.config.settings import Settings
from sayso_core.errors import Misconfigured

# What decides a run. Any other option may reach outside, so it is left at its default.
_KEPT = (
    "sessionmaker",
    "database",
    "default_confirm",
    "limits",
    "budgets",
    "authenticate",
    "standing",
)
_SCRATCH = "sayso_scratch"


def copy_of(app: App, **options: Any) -> App:
    """Return the same actions, tables and policies, with no provider or source of its own."""
    copy = App(**{name: getattr(app, name) for name in _KEPT} | options)
    copy.include(app)
    if make_url(options["database_url"]).get_backend_name() == "sqlite":
        # SQLite has no row security to set up.
        copy.database = copy.database.model_copy(update={"settings": {}, "role": None})
    given = copy.contributions
    given.agents = [replace(agent, provider=None) for agent in given.agents]
    given.sources = []
    return copy


def check_is_scratch(url: URL, app: App) -> None:
    own = (framework.database_url() for framework in app.contributions.frameworks)
    for source in (app.database_url, Settings().database_url, *_engines(app), *own):
        if source and _place(source) == _place(url):
            raise Misconfigured(
                f"{url.database} is the database that the app or SAYSO_DATABASE_URL points to. "
                "Give the sandbox another."
            )


@contextmanager
def diverted(app: App, scratch: Engine) -> Iterator[None]:
    """The app's sessionmaker opens on `scratch`, and its own engines refuse to connect."""

    def refuse(*_: object) -> NoReturn:
        raise Misconfigured(
            "The app's own engine is off while a sandbox is open. "
            "Use ctx.db or the app's sessionmaker."
        )

    with ExitStack() as undo:
        for engine in _engines(app):
            # The first stops a new connection, and the second one that is already in the pool.
            for moment in ("do_connect", "engine_connect"):
                event.listen(engine, moment, refuse)
                undo.callback(event.remove, engine, moment, refuse)
        if app.sessionmaker:
            bind = scratch.execution_options(**{_SCRATCH: True})
            undo.enter_context(patch.dict(app.sessionmaker.kw, bind=bind, binds=None))
        yield


def _engines(app: App) -> set[Engine]:
    given = app.sessionmaker.kw if app.sessionmaker else {}
    found = (app.database_url, given.get("bind"), *(given.get("binds") or {}).values())
    return {e for e in found if isinstance(e, Engine) and _SCRATCH not in e.get_execution_options()}


def _place(source: str | URL | Engine) -> object:
    """A host has many names, so a database of the same name on the same port counts as the same."""
    url = source.url if isinstance(source, Engine) else make_url(source)
    if url.get_backend_name() == "sqlite":
        return Path(url.database or "").resolve()
    return url.port or 5432, url.database
