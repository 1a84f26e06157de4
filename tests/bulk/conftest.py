import pytest

from tests.bulk.support import Warehouse


@pytest.fixture
def warehouse(database_url, redis_url):
    warehouse = Warehouse(database_url, redis_url)
    yield warehouse
    warehouse.close()
