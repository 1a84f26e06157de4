import psycopg
import pytest

from tests.deploy.chart import render
from tests.deploy.pods import Release


@pytest.fixture
def install(tmp_path):
    releases = []

    def install(sample, secrets, image_files=None):
        releases.append(Release(render(sample), secrets, tmp_path, image_files or {}))
        releases[-1].install()
        return releases[-1]

    yield install
    for release in releases:
        release.uninstall()


@pytest.fixture
def app_role(postgres_server):
    """A role without DDL. A test must ask for it before its database, which is dropped first."""
    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as admin:
        admin.execute("CREATE ROLE sayso_app LOGIN")
        yield "sayso_app"
        admin.execute("DROP ROLE sayso_app")


@pytest.fixture
def database(app_role, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as owner:
        owner.execute("CREATE TABLE customer (id int PRIMARY KEY, email text, tax_id text)")
        owner.execute("INSERT INTO customer VALUES (5, 'old@b.example', 'TAX-5')")
        owner.execute(f"GRANT SELECT, UPDATE, DELETE ON customer TO {app_role}")
        yield owner
