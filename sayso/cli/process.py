"""The life of a server process: starting the app, listening, and draining on a signal."""

import asyncio
import logging
import math
import resource
import signal
import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

import uvicorn

from sayso.app import App
from sayso.cli.collector import tune_collector
from sayso_core.errors import Misconfigured

log = logging.getLogger("sayso")

_OPEN_FILES = 65_536
_IDLE_SECONDS = 75  # This is longer than a load balancer keeps an idle connection.
_LAST_ANSWERS_SECONDS = 3


class Stopping:
    """Not an Event: a signal handler that sets one deadlocks if it interrupts a wait on it."""

    asked = False

    def wait(self, seconds: float = math.inf) -> bool:
        deadline = time.monotonic() + seconds
        while not self.asked and time.monotonic() < deadline:
            time.sleep(0.1)
        return self.asked


def bind(host: str, port: int) -> socket.socket:
    """Take the port before anything changes. Connections are refused until it is served."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
    except (OSError, UnicodeError):
        raise Misconfigured(f"There is no host {host!r}. Try --host 127.0.0.1.") from None
    bound = socket.socket(family, kind, protocol)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind(address)
    except OSError as error:
        bound.close()
        raise Misconfigured(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from None
    return bound


def url_of(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def running(
    app: App, *, workers: bool | Collection[str], migrate: bool = False
) -> Iterator[Stopping]:
    """Start the app, and drain it afterwards. SIGTERM and Ctrl-C ask for that."""
    stopping = Stopping()

    def stop(number: int, _: object) -> None:
        stopping.asked = True
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)  # A second Ctrl-C does not wait.

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    _allow_many_connections()
    app.start(workers=workers, migrate=migrate)
    tune_collector()
    if not app.runtime.catalog.actions:
        log.warning("The app has no actions. List a table in sayso.toml, or run `sayso init`.")
    try:
        yield stopping
        log.info("Draining.")
    finally:
        stopping.asked = True
        app.close(drain=app.limits.drain)
    log.info("Stopped.")


def serve_http(
    app: App,
    bound: socket.socket,
    stopping: Stopping,
    on_ready: Callable[[], None],
    *,
    probes_only: bool = False,
) -> None:
    """Return once a signal has come and the requests in hand are answered."""
    # Most workers serve no HTTP, so this is imported on use.
    from sayso.server.application import create_probes, create_server

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            if not stopping.asked:
                on_ready()
                await super().main_loop()
            stopping.asked = True
            await asyncio.to_thread(app.service.end_waits)

    config = uvicorn.Config(
        create_probes(app) if probes_only else create_server(app),
        log_config=None,
        access_log=False,  # A sign-in link holds a credential.
        server_header=False,
        ws="none",
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_LAST_ANSWERS_SECONDS,
    )
    Server(config).run([bound])


def _allow_many_connections() -> None:
    """Each waiting client holds one open file, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    if 0 <= soft < wanted:
        with suppress(ValueError):  # On macOS the real ceiling is lower than the reported one.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
