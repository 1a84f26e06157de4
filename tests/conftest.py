"""One suite over two backends: SQLite with fakeredis, and PostgreSQL with Redis."""

import os
import shutil
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import redis
from hypothesis import HealthCheck, settings

from sayso_core import failpoints
from tests.support.servers import PgBouncer, Postgres, Redis, pgbouncer_binary, postgres_binaries

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The tests start hundreds of processes. Where bytecode is not kept, each would compile Sayso anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# No test in these folders is about migrating, so on PostgreSQL each starts from a migrated copy.
_START_MIGRATED = {"agents", "control", "http", "local", "providers", "runs"}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A test waits for a third of its time, so a small machine can keep one more process busy."""
    cores = os.cpu_count() or 1
    return cores + 1 if cores <= 4 else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SAYSO_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"This run allows no skips. {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres_server():
    if postgres_binaries() is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def redis_server():
    if shutil.which("redis-server") is None:
        pytest.skip("redis-server is not installed")
    server = Redis()
    yield server
    server.close()


@pytest.fixture(scope="session")
def pgbouncer(postgres_server):
    if pgbouncer_binary() is None:
        pytest.skip("pgbouncer is not installed")
    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {PgBouncer.ROLE} LOGIN")
    pooler = PgBouncer(postgres_server)
    yield pooler
    pooler.close()


@pytest.fixture(scope="session")
def migrated_template(postgres_server):
    from sayso_storage.database import Database
    from sayso_storage.record.migrations import migrate

    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as admin:
        admin.execute("CREATE DATABASE migrated")
    with closing(Database(f"{postgres_server.url}/migrated")) as database:
        migrate(database)
    return "migrated"


@pytest.fixture
def postgres_url(postgres_server, request):
    name, template = f"test_{uuid.uuid4().hex}", "template1"
    if request.path.parent.name in _START_MIGRATED and not os.environ.get("SAYSO_TEST_PGBOUNCER"):
        template = request.getfixturevalue("migrated_template")
    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield f"{postgres_server.url}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def real_redis_url(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
    return redis_server.url


@pytest.fixture(params=["embedded", "fleet"])
def backend(request):
    return request.param


@pytest.fixture
def database_url(backend, request, tmp_path):
    """A database with none of an app's tables."""
    if backend == "fleet":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'test.db'}"


@pytest.fixture
def redis_url(backend, request):
    """An empty Redis, or None for the embedded one."""
    return request.getfixturevalue("real_redis_url") if backend == "fleet" else None


@pytest.fixture(scope="session")
def shared_data():
    if not os.environ.get("SAYSO_SHARED"):
        pytest.skip("SAYSO_SHARED does not name the folder that holds the public data sets")
    return Path(os.environ["SAYSO_SHARED"]) / "data"


@pytest.fixture
def shop(database_url, redis_url, request):
    """With SAYSO_TEST_PGBOUNCER set, its apps reach PostgreSQL as they would in production."""
    from tests.support.shop import Shop

    shop = Shop(database_url, redis_url)
    if os.environ.get("SAYSO_TEST_PGBOUNCER") and database_url.startswith("postgresql"):
        shop.go_through(request.getfixturevalue("pgbouncer"))
    yield shop
    failpoints.armed.clear()
    shop.close()


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in ("APP", "DATABASE_URL", "REDIS_URL", "PUBLIC_URL", "URL", "TOKEN"):
        monkeypatch.delenv(f"SAYSO_{name}", raising=False)
