"""`sayso worker`: one worker process, and the others that it keeps beside it."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from multiprocessing.process import BaseProcess

from sayso.cli import apps
from sayso.cli.exits import reporting_errors
from sayso.cli.logs import configure_logs
from sayso.cli.process import Stopping, bind, running, serve_http, url_of

log = logging.getLogger("sayso")

_RESTART_SECONDS = 1


def work(
    queues: Sequence[str],
    log_level: str,
    processes: int = 1,
    host: str = "",
    port: int | None = None,
) -> None:
    """The others start only once this one has, so a mistake in the settings is reported once."""
    configure_logs(log_level)
    app = apps.load_for_fleet()
    bound = None if port is None else bind(host, port)

    def announce() -> None:
        where = {"url": url_of(bound)} if bound else {}
        log.info("The worker is ready.", extra={"queues": queues, "pid": os.getpid(), **where})

    with running(app, workers=queues) as stopping:
        for _ in range(processes - 1):
            threading.Thread(target=_keep_child, args=(queues, log_level, stopping)).start()
        if bound:
            serve_http(app, bound, stopping, announce, probes_only=True)
        else:
            announce()
            stopping.wait()


def _keep_child(queues: Sequence[str], log_level: str, stopping: Stopping) -> None:
    """Not a daemon thread, so the parent outlives its child's drain."""
    spawn = multiprocessing.get_context("spawn")  # this process already has threads
    while not stopping.asked:
        child = spawn.Process(target=_child, args=(queues, log_level))
        child.start()
        while not stopping.wait(_RESTART_SECONDS):
            if not child.is_alive():
                log.warning("A worker process died.", extra={"exit_code": child.exitcode})
                break
        child.terminate()
        child.join()


def _child(queues: Sequence[str], log_level: str) -> None:
    def stop_with(parent: BaseProcess) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    parent = multiprocessing.parent_process()
    threading.Thread(target=stop_with, args=(parent,), daemon=True).start()
    with reporting_errors():
        work(queues, log_level)
