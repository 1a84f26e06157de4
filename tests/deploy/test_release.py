"""The rendered chart, running against real PostgreSQL, Redis and Prometheus."""

from contextlib import closing

import pytest

from sayso import App, Client
from tests.deploy.chart import one, program
from tests.deploy.queries import Prometheus, shipped_queries
from tests.support.servers import Redis
from tests.support.shop import eventually

pytestmark = pytest.mark.timeout(300)

COMPONENTS = ("server", "propose", "resolve", "execute")
SHOP_APP = """
import os
from sayso import App

app = App()
app.expose(os.environ["SHOP_TABLE"], operations=["find", "update"])
"""


def check_probes(release, **expected):
    assert set(release.pods) == set(COMPONENTS)
    for pod in release.pods.values():
        for kind, status in expected.items():
            assert status in (pod.probe(kind) for _ in range(3)), pod.log  # as Kubernetes tries


def change_an_email(release, database, postgres_url):
    with App(database_url=postgres_url).start(workers=False) as app:
        token = app.create_token("ana", ["submit", "read", "approve"])
    with Client(f"http://{release.pods['server'].address()}", token) as client:
        run = client.ask("set the email of customer 5 to a@b.example")
        assert run.state == "parked"
        assert client.wait(client.approve(run)).state == "executed"
    assert database.execute("SELECT email FROM customer").fetchall() == [("a@b.example",)]


def test_a_first_install_commits_a_run_that_every_shipped_query_can_see(
    database, app_role, postgres_url, real_redis_url, install, tmp_path
):
    program("prometheus")
    limited_url = postgres_url.replace("postgres@", f"{app_role}@")
    secrets = {
        "sayso": {"database-url": limited_url, "redis-url": real_redis_url},
        "sayso-owner": {"database-url": postgres_url},
    }
    release = install("production", secrets)
    check_probes(release, liveness=200, readiness=200)
    (endpoint,) = one(release.resources, "ServiceMonitor")["spec"]["endpoints"]
    address = release.pods["server"].address(endpoint["port"])

    with closing(Prometheus(tmp_path, address, endpoint["path"])) as prometheus:
        change_an_email(release, database, postgres_url)
        eventually(lambda: prometheus.values('sayso_runs_total{outcome="executed"}') == [1, 1])
        eventually(lambda: prometheus.values('sayso_workers{queue="execute"}') == [2, 2])
        eventually(lambda: prometheus.values("rate(sayso_submitted_total[1m])"))

        for query, shown in shipped_queries(release.resources):
            assert prometheus.mistakes(query, shown) == [], query
        (group,) = one(release.resources, "PrometheusRule")["spec"]["groups"]
        assert [rule["alert"] for rule in group["rules"] if prometheus.query(rule["expr"])] == []
        scaler = one(release.resources, "ScaledObject", "-execute")["spec"]["triggers"][0]
        assert prometheus.values(scaler["metadata"]["query"]) == [0]

        for misspelt in (
            "sayso_worker",
            'sayso_workers{queues="execute"}',
            'sayso_workers{queue=~"execute|commit"}',
            "max by (stage) (sayso_workers)",
        ):
            assert prometheus.mistakes(misspelt)
        assert prometheus.mistakes("max by (queue) (sayso_workers)", "{{stage}}")
    assert release.uninstall() == dict.fromkeys(COMPONENTS, 0)


def test_a_python_app_runs_and_without_redis_is_unready_but_alive(database, postgres_url, install):
    program("redis-server")
    with closing(Redis()) as redis:
        secrets = {
            "sayso": {"database-url": postgres_url, "redis-url": redis.url},
            "shop": {"SHOP_TABLE": "customer"},
        }
        release = install("python-app", secrets, {"shop_app.py": SHOP_APP})
        check_probes(release, liveness=200, readiness=200)
        change_an_email(release, database, postgres_url)
    check_probes(release, liveness=200, readiness=503)
    assert release.uninstall() == dict.fromkeys(COMPONENTS, 0)
    for pod in release.pods.values():
        assert [path.name for path in pod.workdir.iterdir()] == ["shop_app.py"]
