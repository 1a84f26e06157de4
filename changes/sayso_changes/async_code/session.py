"""`ctx.async_db`: an AsyncSession that wraps `ctx.db`, and so shares its transaction and guards."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NoReturn, cast

from asgiref.sync import sync_to_async
from sqlalchemy import Engine, event
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.util.concurrency import await_, in_greenlet

from sayso_core.errors import Code, SaysoError

EXECUTE_EVENTS = ("do_execute", "do_executemany", "do_execute_no_params")


class BatchAsyncSession(AsyncSession):
    """SQLAlchemy's own `execute` expects the cursor of an async driver, which a batch lacks."""

    def __init__(self, session: Session) -> None:
        super().__init__(sync_session_class=cast(type[Session], lambda **_: session))

    async def execute(self, *arguments: Any, **options: Any) -> Any:
        return await self._buffered(self.sync_session.execute, *arguments, **options)

    async def exec(self, *arguments: Any, **options: Any) -> Any:
        """This is SQLModel's method."""
        session: Any = self.sync_session
        return await self._buffered(session.exec, *arguments, **options)

    async def connection(self, *_: Any, **__: Any) -> NoReturn:
        raise SaysoError(
            Code.ACTION_FAILED,
            "ctx.async_db has no AsyncConnection. Use its execute(), or its run_sync().",
        )

    async def _buffered(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Eager loads are made now, since reading the result later could not await them."""
        given = options.pop("execution_options", {})
        options["execution_options"] = {**given, "prebuffer_rows": True}
        return await self.run_sync(lambda _: method(*arguments, **options))


def sync_sessionmaker(maker: sessionmaker[Any] | async_sessionmaker[Any]) -> sessionmaker[Any]:
    """Return the maker of the plain sessions that an async maker's sessions wrap."""
    if isinstance(maker, sessionmaker):
        return maker
    options: dict[str, Any] = maker.kw | {"bind": None}
    session_class = options.pop("sync_session_class", None) or maker.class_.sync_session_class
    if isinstance(session_class, sessionmaker):  # This is SQLAlchemy's recipe for listeners.
        session_class = session_class.class_
    return sessionmaker(class_=session_class, **options)


def await_statements(engine: Engine) -> None:
    """A statement of `ctx.async_db` may wait for a lock, so it must not run on the shared loop."""
    for name in EXECUTE_EVENTS:
        if not event.contains(engine, name, _listener(name)):
            event.listen(engine, name, _listener(name))


@cache
def _listener(name: str) -> Callable[..., bool]:
    def execute(*arguments: Any) -> bool:
        """Return True if the statement has been run here, as SQLAlchemy asks."""
        if not in_greenlet() or (context := arguments[-1]) is None:
            return False
        await_(_on_the_batch_thread(partial(getattr(context.dialect, name), *arguments)))
        return True

    return execute


async def _on_the_batch_thread(statement: Callable[[], None]) -> None:
    running = asyncio.ensure_future(sync_to_async(statement)())
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        # SQLAlchemy closes a cancelled statement's connection, which must be idle by then.
        await asyncio.wait([running])
        raise
