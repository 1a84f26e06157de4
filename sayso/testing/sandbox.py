"""A copy of an app that runs for real, on a scratch database."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar
from unittest.mock import patch

from sqlalchemy import URL, text
from sqlalchemy.orm import Session

from sayso.app import App
from sayso.config.loading import load_app
from sayso.testing import isolation, scratch
from sayso.testing.model import ScriptedModel, Turn
from sayso_core.access.identity import DEFAULT_TENANT
from sayso_core.actions.calls import Call
from sayso_core.state.runs import Run
from sayso_storage.drivers import parse_url
from sayso_workers.providers.local import Local

Row = TypeVar("Row")

_POLL = 0.02  # Closing waits for one poll, so it is short.
_PATIENCE = 60


class Sandbox:
    """Takes an App, `module:attribute` or a TOML path. Other options are App's, and win."""

    def __init__(
        self,
        app: App | str | Path,
        rows: Sequence[object] = (),
        *,
        schema: Any = None,
        database_url: str | URL | None = None,
        perform_effects: bool = False,
        **options: Any,
    ) -> None:
        original = app if isinstance(app, App) else load_app(str(app))
        self.model = ScriptedModel()
        with ExitStack() as opened:
            folder = opened.enter_context(TemporaryDirectory(prefix="sayso-sandbox-"))
            url = parse_url(database_url or URL.create("sqlite", database=f"{folder}/sandbox.db"))
            if database_url:
                isolation.check_is_scratch(url, original)
            self.engine = scratch.open_engine(url, original)
            opened.callback(self.engine.dispose)
            scratch.create_tables(self.engine, original, schema, rows)
            opened.enter_context(isolation.diverted(original, self.engine))
            self.add(*rows)

            options = {"provider": self.model, "perform_effects": perform_effects} | options
            self.app = isolation.copy_of(original, database_url=url, **options)
            self.app.limits = self.app.limits.model_copy(update={"poll": _POLL})
            with patch.dict(os.environ, SAYSO_REDIS_URL="", SAYSO_PUBLIC_URL=""):
                opened.callback(self.app.start(workers=True, migrate=True).close)
            self._opened = opened.pop_all()

    def ask(self, intent: str, *turns: Turn, **options: Any) -> Run:
        """The model answers with `turns`. Given none, the local parser reads the sentence."""
        self.model.add(*turns)
        self.model.otherwise = None if self.model.turns else Local()
        try:
            run = self._start(intent=intent, **options)
            if unused := len(self.model.turns):
                raise AssertionError(
                    f"The run is {run.state} with {unused} of the model's turns unused. "
                    f"Calls of one batch go in one list. {run.error or ''}".strip()
                )
        finally:
            self.model.turns.clear()
        return run

    def submit(self, *calls: Call, **options: Any) -> Run:
        """Propose one batch, with no model."""
        return self._start(actions=calls, **options)

    def approve(
        self, run: Run, by: str = "approver", *, roles: Sequence[str] = (), **options: Any
    ) -> Run:
        """Approve as `by`. The run comes back parked if it needs more approvals."""
        client = self.app.client(by, tenant=run.tenant, roles=roles)
        return self._at_rest(client.approve(run, **options))

    def reject(
        self, run: Run, by: str = "approver", *, roles: Sequence[str] = (), reason: str = "No."
    ) -> Run:
        return self.app.client(by, tenant=run.tenant, roles=roles).reject(run, reason)

    def add(self, *rows: object) -> None:
        """Store copies of mapped objects, in order, so that tests can share the originals."""
        with Session(self.engine) as db, db.begin():
            for row in rows:
                db.merge(row)
                db.flush()

    def get(self, model: type[Row], key: Any) -> Row | None:
        """Return a row as it is now."""
        with Session(self.engine) as db:
            return db.get(model, key)

    def sql(self, statement: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
        """Run and commit one statement, and return its rows."""
        with self.engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return [tuple(row) for row in result] if result.returns_rows else []

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(
        self,
        requester: str = "requester",
        tenant: str = DEFAULT_TENANT,
        roles: Sequence[str] = (),
        **options: Any,
    ) -> Run:
        client = self.app.client(requester, tenant=tenant, roles=roles)
        return self._at_rest(client.submit(**options))

    def _at_rest(self, run: Run) -> Run:
        """Parked, or ended with its effects delivered as far as they can be."""
        client = self.app.client(run.requester, tenant=run.tenant)
        run, deadline = client.wait(run, timeout=_PATIENCE), time.monotonic() + _PATIENCE
        while _is_delivering(run):
            if time.monotonic() > deadline:
                raise TimeoutError(f"The run's effects are still being tried: {run.effects}")
            time.sleep(_POLL)
            run = client.get(run)
        return run


def _is_delivering(run: Run) -> bool:
    states = {effect.state for effect in run.effects}
    return "uncertain" not in states and bool(states & {"pending", "sending"})
