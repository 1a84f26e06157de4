import pytest

from tests.tables.harness import Bench
from tests.tables.shop import SHOP


@pytest.fixture
def bench(database_url):
    bench = Bench(database_url)
    yield bench
    bench.database.close()


@pytest.fixture
def postgres(postgres_url):
    bench = Bench(postgres_url)
    yield bench
    bench.database.close()


@pytest.fixture
def shop(bench):
    bench.sql(SHOP)
    bench.expose("customer", "orders", "line", "note")
    return bench
