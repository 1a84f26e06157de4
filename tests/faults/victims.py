"""Processes for tests to kill. They fork from a server that has done the slow imports once."""

import multiprocessing
import signal
import threading

from tests.faults.app import armed_app

_FORK = multiprocessing.get_context("forkserver")
_FORK.set_forkserver_preload(["tests.faults.victims", "psycopg", "fakeredis"])


def _live(folder, urls, workers, errand, ready):
    app = armed_app(folder, **urls).start(workers=workers)
    ready.send(True)
    if errand:
        name, options = errand
        getattr(app.client(), name)(**options)
    threading.Event().wait()


class Victims:
    def __init__(self, shop, folder):
        self._urls = {"database_url": shop.database_url, "redis_url": shop.redis_url}
        self.folder, self._started = folder, []

    def arm(self, failpoint, how=signal.SIGKILL):
        (self.folder / failpoint).write_text(how.name)

    def has_sprung(self, failpoint):
        return not (self.folder / failpoint).exists()

    def start(self, errand=None):
        """A worker; or a caller, if `errand` names a client's method and its arguments."""
        heard, ready = _FORK.Pipe(duplex=False)
        arguments = (self.folder, self._urls, not errand, errand, ready)
        process = _FORK.Process(target=_live, args=arguments, daemon=True)
        process.start()
        self._started.append(process)
        ready.close()
        with heard:
            assert heard.poll(60)
        return process

    def close(self):
        for process in self._started:
            process.kill()
            process.join()


def assert_killed(process):
    process.join(60)
    assert process.exitcode == -signal.SIGKILL
