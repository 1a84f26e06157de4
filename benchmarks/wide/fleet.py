"""A server and workers as real processes, on durable throwaway servers."""

import os
import ssl
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import httpx
import psycopg
import redis

import workload
from sayso import App
from tests.support.servers import Postgres, Redis, free_port
from wide import apps

_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
ACCOUNTS_FOR = 30_000  # There are accounts for this many runs.
TRACKS = (
    "CREATE TABLE track (id integer PRIMARY KEY, name text, composer text, price numeric(10, 2))",
    """WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 3500)
       INSERT INTO track SELECT n, 'Track ' || n, NULL, 0.99 FROM up""",
)


@dataclass
class Fleet:
    app: App  # in this process, with no workers
    url: str
    token: str
    db: psycopg.Connection
    redis_url: str
    server: subprocess.Popen[bytes]
    workers: list[subprocess.Popen[bytes]]


def megabytes(process: subprocess.Popen[bytes]) -> float:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(*command: str, **options: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, *command], **options) as process:  # type: ignore[call-overload]
        try:
            yield process
        finally:
            process.terminate()


class Servers:
    def __init__(self, closing_: ExitStack) -> None:
        self.postgres = closing_.enter_context(closing(Postgres(durable=True, buffers="512MB")))
        self.redis = closing_.enter_context(closing(Redis()))

    @contextmanager
    def fleet(
        self, name: str, *, workers: int = 2, ports: tuple[int, int] | None = None, **settings: str
    ) -> Iterator[Fleet]:
        """`ports` are where Sayso finds PostgreSQL and Redis, if not directly."""
        database = f"bench_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.postgres.url}/postgres", autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {database}")
        redis.Redis.from_url(self.redis.url).flushall()
        pg_port, redis_port = ports or (self.postgres.port, self.redis.port)
        redis_url = f"redis://127.0.0.1:{redis_port}/0"
        environment = dict(
            {"CATALOG": "0", "LAT": "0", **settings},
            SAYSO_APP=f"wide.apps:{name}",
            SAYSO_DATABASE_URL=f"postgresql://postgres@127.0.0.1:{pg_port}/{database}",
            REDIS_URL=redis_url,
            SAYSO_REDIS_URL=redis_url,
        )
        with ExitStack() as stack:
            stack.enter_context(patch.dict(os.environ, environment))
            db = stack.enter_context(
                psycopg.connect(f"{self.postgres.url}/{database}", autocommit=True)
            )
            workload.reset(db, ACCOUNTS_FOR)
            for statement in (*TRACKS, "ANALYZE accounts, track"):
                db.execute(statement)
            app = stack.enter_context(getattr(apps, name).start(workers=False, migrate=True))
            port, quiet = free_port(), {"stderr": subprocess.DEVNULL}
            server = stack.enter_context(
                running("-m", "sayso", "serve", "--port", str(port), **quiet)
            )
            started = [
                stack.enter_context(running("-m", "sayso", "worker", **quiet))
                for _ in range(workers)
            ]
            url = f"http://127.0.0.1:{port}"
            _wait_until_up(app, url, workers)
            token = app.create_token("driver", ["submit", "approve"])
            yield Fleet(app, url, token, db, redis_url, server, started)


def is_ready(url: str) -> bool:
    try:
        # Loading certificates for each look would take CPU from the server that is starting.
        return httpx.get(f"{url}/readyz", verify=_NO_CERTIFICATES).is_success
    except httpx.TransportError:
        return False


def _wait_until_up(app: App, url: str, workers: int) -> None:
    for _ in range(600):
        time.sleep(0.1)
        if is_ready(url) and len(app.runtime.transport.workers()) == workers:
            return
    raise RuntimeError("The fleet did not start.")
