"""The App: a definition that does nothing until it is started."""

import threading
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from sayso.assembly import assemble, open_database
from sayso.config.options import Options
from sayso.feature import Contributions, Feature
from sayso.installation import install
from sayso_core.access.identity import DEFAULT_TENANT, Principal, Scope
from sayso_core.errors import Misconfigured
from sayso_core.inputs import checked
from sayso_core.state.places import ACTORS
from sayso_core.state.runs import Stage
from sayso_core.values import seconds
from sayso_producers.approver import Approver
from sayso_producers.client import AsyncClient, Client
from sayso_producers.local import AsyncLocalChannel, LocalChannel
from sayso_runs.access import tokens
from sayso_runs.runtime import Runtime
from sayso_runs.service import Service
from sayso_workers.worker import Worker

if TYPE_CHECKING:
    from fastapi import FastAPI


@dataclass(kw_only=True, eq=False)
class App(Options, Feature):
    def __post_init__(self) -> None:
        Feature.__init__(self)
        self._lock = threading.RLock()
        self._service: Service | None = None
        self.worker: Worker | None = None
        self._closing = ExitStack()
        self._drain = 0.0

    def start(
        self, *, workers: bool | Collection[str] | None = None, migrate: bool | None = None
    ) -> Self:
        """Connect, and run workers here: for all queues, for those named, or for none.

        With no Redis URL the app is embedded. Then it runs its own workers unless told otherwise,
        and on SQLite it migrates too.
        """
        with self._lock, ExitStack() as opened:
            if self._service is not None:
                if workers is None:
                    return self
                raise Misconfigured("The app has already started. Call start() before client().")
            served = _stages(workers)
            proposes = None if workers is None else Stage.PROPOSE in served
            runtime = assemble(self, self.contributions, opened, migrate=migrate, proposes=proposes)
            # The service closes after the worker, since work that is draining may use it.
            service = opened.enter_context(closing(Service(runtime)))
            for middleware in self.middleware:
                runtime.transport.broker.add_middleware(middleware)
            if served or (workers is None and runtime.transport.embedded):
                self.worker = worker = Worker(runtime)
                worker.start(served or ACTORS)
                opened.callback(lambda: worker.stop(self._drain))
            self._service, self._closing = service, opened.pop_all()
        return self

    def close(self, *, drain: float = 0) -> None:
        """Give work in hand `drain` seconds, then abort and requeue it, and disconnect."""
        with self._lock:
            self._drain = drain
            try:
                self._closing.close()
            finally:
                self.worker = None
                # If this were cleared earlier, work that is draining would start the app again.
                self._service = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def migrate(self, *, grant_to: str | None = None) -> None:
        """Create or upgrade Sayso's tables and triggers, and grant `grant_to` what it needs."""
        with closing(open_database(self, self.contributions, may_create=True)) as database:
            install(database, self, self.contributions, grant_to=grant_to)

    @property
    def started(self) -> bool:
        return self._service is not None

    @property
    def service(self) -> Service:
        """Starts the app if need be."""
        return self._service or self.start().service

    @property
    def runtime(self) -> Runtime:
        return self.service.runtime

    def client(
        self, name: str = "app", *, tenant: str = DEFAULT_TENANT, roles: Sequence[str] = ()
    ) -> Client:
        """Return a client in this process.

        It has every scope, since your code vouches for `name`.
        """
        return Client.over(LocalChannel(self.service, _trusted(name, tenant, roles)))

    def async_client(
        self, name: str = "app", *, tenant: str = DEFAULT_TENANT, roles: Sequence[str] = ()
    ) -> AsyncClient:
        return AsyncClient.over(AsyncLocalChannel(self.service, _trusted(name, tenant, roles)))

    def asgi(self) -> "FastAPI":
        """Return the HTTP API and the console, to run or to mount in your own app."""
        # Workers never need the server, so it is imported on use.
        from sayso.server.application import create_server

        return create_server(self)

    def approver(self, token: str) -> Approver:
        """Return an approver on this app's own Redis, embedded or not."""
        return Approver(self.runtime.transport.client, token)

    def create_token(
        self,
        name: str,
        scopes: Collection[str],
        *,
        tenant: str = DEFAULT_TENANT,
        roles: Sequence[str] = (),
        agent: bool = False,
        expires: str | float | timedelta | None = None,
    ) -> str:
        principal = checked(
            Principal, name=name, scopes=scopes, tenant=tenant, roles=roles, is_agent=agent
        )
        return tokens.create(self.runtime.store, principal, seconds(expires) if expires else None)

    def _adding(self) -> Contributions:
        if self._service is not None:
            raise Misconfigured("The app has started. Register everything before that.")
        return self.contributions


def _trusted(name: str, tenant: str, roles: Sequence[str]) -> Principal:
    return checked(Principal, name=name, tenant=tenant, roles=roles, scopes=Scope)


def _stages(workers: bool | Collection[str] | None) -> list[Stage]:
    if workers is None or isinstance(workers, bool):
        return list(ACTORS) if workers else []
    if unknown := set(workers) - set(ACTORS):
        raise Misconfigured(f"There is no queue {min(unknown)!r}. Choose from {', '.join(ACTORS)}.")
    return [stage for stage in ACTORS if stage in workers]
