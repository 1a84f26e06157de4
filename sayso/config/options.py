"""The parts that an App takes ready-made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx
from dramatiq import Middleware
from sqlalchemy import URL, Engine
from sqlalchemy.ext.asyncio import async_sessionmaker
from sqlalchemy.orm import sessionmaker

from sayso.server.oidc import Oidc
from sayso_core.access.identity import Acting
from sayso_core.actions.database_options import DatabaseOptions
from sayso_core.actions.index import Index
from sayso_core.limits import Limits
from sayso_core.media import Transcriber
from sayso_core.models.conversations import Memory
from sayso_core.models.providers import Provider, PydanticAIModel
from sayso_core.oversight.notifications import Notification
from sayso_core.review.rulings import Ruling, confirm
from sayso_core.state.events import AuditSink, Observer
from sayso_policies.budgets import Budget


@dataclass(kw_only=True, eq=False)
class Options:
    provider: Provider | PydanticAIModel | None = None  # The default is the local parser.
    # Each of these three falls back on its SAYSO_ setting.
    database_url: str | URL | Engine | None = field(default=None, repr=False)
    redis_url: str | None = field(default=None, repr=False)
    public_url: str | None = None
    # This makes ctx.db, and may name the database.
    sessionmaker: "sessionmaker[Any] | async_sessionmaker[Any] | None" = None
    database: DatabaseOptions = field(default_factory=DatabaseOptions)

    default_confirm: Ruling = field(default_factory=confirm)
    limits: Limits = field(default_factory=Limits)
    budgets: Sequence[Budget] = ()

    # The host's own sign-on: from an HTTP request to a Principal or None, sync or async.
    authenticate: Callable[[Any], Any] | None = None
    oidc: Oidc | None = None
    # At commit, this is asked whether the requester and each approver still have access.
    standing: Callable[[Acting], bool] | None = None

    memory: Memory | None = None
    index: Index | None = None
    transcriber: Transcriber | None = None
    http: httpx.AsyncClient | None = None
    observers: Sequence[Observer] = ()
    audit_sinks: Sequence[AuditSink] = ()
    middleware: Sequence[Middleware] = ()  # Dramatiq middleware sees each stage of a run.
    notifications: Sequence[Notification] = ()
    perform_effects: bool = True  # False marks effects done without calling them, as tests want.
