"""Real processes on loopback, and the faults that are done to them."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from sayso_core.errors import Unavailable
from sayso_core.state.places import Queue
from sayso_core.values import new_id
from tests.support.servers import Postgres, Redis, free_port

WORKERS = ("worker-1", "worker-2", "worker-3")
_ROOT = Path(__file__).parents[2]


class Fleet:
    def __init__(self, folder, closing, without):
        self.folder, self._without = folder, without or ""
        self.postgres = Postgres("track_commit_timestamp = on", durable=True, buffers="256MB")
        closing.callback(self.postgres.close)
        self.redis = Redis()
        closing.callback(self.redis.close)
        self.database_url = f"{self.postgres.url}/postgres"
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.processes = {}
        closing.callback(self._kill_all)

    def sql(self, statement, *parameters):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def replace_the_dead(self):
        """What a supervisor would do."""
        for name in ("server", *WORKERS):
            if name not in self.processes or self.processes[name].poll() is not None:
                self._spawn(name)

    def _spawn(self, name):
        command = ["serve", "--port", str(self._port)] if name == "server" else ["worker"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SAYSO_")} | {
            "SAYSO_APP": "tests.chaos.app:app",
            "SAYSO_DATABASE_URL": self.database_url,
            "SAYSO_REDIS_URL": self.redis.url,
            "CHAOS_WITHOUT": self._without,
        }
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "sayso", *command, "--log-level", "warning"],
                cwd=_ROOT,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _kill_all(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


class Faults:
    """One every few seconds. Each round has every kind once, in an order that the seed gives."""

    def __init__(self, fleet, broker, seed, pause):
        self._fleet, self._broker, self._pause = fleet, broker, pause
        self._chance = random.Random(seed)
        self._redis = redis.Redis.from_url(fleet.redis.url)
        self._thaws = []
        self.injected = Counter()
        self.kinds = {
            "SIGKILL of a worker": lambda: self._worker().kill(),
            "SIGTERM of a worker": lambda: self._worker().terminate(),
            "SIGSTOP of a worker, past its claim": lambda: self._freeze(self._worker(), 14),
            "SIGKILL of the server": lambda: fleet.processes["server"].kill(),
            "SIGSTOP of the server": lambda: self._freeze(fleet.processes["server"], 2),
            "Redis flushed": self._redis.flushall,
            "Redis restarted": lambda: self._restart(fleet.redis),
            "PostgreSQL crashed": lambda: self._restart(fleet.postgres),
            "connections cut": self._cut,
            "messages duplicated": self._duplicate,
        }

    def inject_until(self, done):
        try:
            while True:
                for kind in self._chance.sample(list(self.kinds), len(self.kinds)):
                    pause = self._pause * self._chance.uniform(0.5, 1.5)
                    if done.wait(pause) and len(self.injected) == len(self.kinds):
                        return
                    self.kinds[kind]()
                    self.injected[kind] += 1
                    time.sleep(0.1)
                    self._fleet.replace_the_dead()
        finally:
            for thaw in self._thaws:
                thaw.join()
            self._redis.close()

    def _worker(self):
        return self._fleet.processes[self._chance.choice(WORKERS)]

    def _freeze(self, process, seconds):
        process.send_signal(signal.SIGSTOP)
        self._thaws.append(threading.Timer(seconds, process.send_signal, [signal.SIGCONT]))
        self._thaws[-1].start()

    def _restart(self, server):
        server.crash()
        time.sleep(self._chance.uniform(0, 1))
        server.start()

    def _cut(self):
        self._fleet.sql(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
        )
        for kind in ("normal", "pubsub"):
            self._redis.client_kill_filter(_type=kind)

    def _duplicate(self):
        """The newest runs, whatever their state, on every queue; and each waiting answer."""
        ids = [
            id for (id,) in self._fleet.sql("SELECT id FROM sayso.runs ORDER BY 1 DESC LIMIT 640")
        ]
        with suppress(Unavailable):
            for start in range(0, len(ids), 32):
                for queue in Queue:
                    self._broker.send({(queue, new_id()): ids[start : start + 32]})
        for _, fields in self._redis.xrange("sayso:decisions"):
            self._redis.xadd("sayso:decisions", fields)
