"""`sayso worker`: one worker process, and the others that it keeps beside it."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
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
    own_core, *other_cores = _cores_for(processes)
    _stay_on(own_core)
    app = apps.load_for_fleet()
    bound = None if port is None else bind(host, port)

    def announce() -> None:
        where = {"url": url_of(bound)} if bound else {}
        log.info("The worker is ready.", extra={"queues": queues, "pid": os.getpid(), **where})

    with running(app, workers=queues) as stopping:
        for core in other_cores:
            threading.Thread(target=_keep_child, args=(queues, log_level, core, stopping)).start()
        if bound:
            serve_http(app, bound, stopping, announce, probes_only=True)
        else:
            announce()
            stopping.wait()


def _cores_for(processes: int) -> Sequence[int | None]:
    """Threads that pass the GIL between cores waste time, so each process keeps to one.

    Only when there is one for each core: on a shared machine, all would pick the same few.
    """
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    return cores if len(cores) == processes > 1 else [None] * processes


def _stay_on(core: int | None) -> None:
    """Before any thread starts, since each inherits it."""
    if sys.platform == "linux" and core is not None:
        with suppress(OSError):  # A sandbox may forbid it, or the core may have been taken away.
            os.sched_setaffinity(0, {core})


def _keep_child(
    queues: Sequence[str], log_level: str, core: int | None, stopping: Stopping
) -> None:
    """Not a daemon thread, so the parent outlives its child's drain."""
    # This process already has threads, so it must not fork.
    spawn = multiprocessing.get_context("spawn")
    while not stopping.asked:
        child = spawn.Process(target=_child, args=(queues, log_level, core))
        child.start()
        while not stopping.wait(_RESTART_SECONDS):
            if not child.is_alive():
                log.warning("A worker process died.", extra={"exit_code": child.exitcode})
                break
        child.terminate()
        child.join()


def _child(queues: Sequence[str], log_level: str, core: int | None) -> None:
    def stop_with(parent: BaseProcess) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    _stay_on(core)
    parent = multiprocessing.parent_process()
    threading.Thread(target=stop_with, args=(parent,), daemon=True).start()
    with reporting_errors():
        work(queues, log_level)
