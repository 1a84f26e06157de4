from contextlib import closing

import pytest

from sayso_core import failpoints
from tests.faults.victims import Victims
from tests.support.servers import Redis
from tests.support.shop import Shop


@pytest.fixture
def victims(shop, tmp_path):
    with closing(Victims(shop, tmp_path)) as victims:
        yield victims


@pytest.fixture
def own_redis(redis_server):
    """One that the test may break."""
    with closing(Redis()) as server:
        yield server


@pytest.fixture
def open_shop():
    """Opens a shop on servers of the test's choosing. Ask for it after them, so it closes first."""
    shops = []

    def open_shop(database_url, redis_url):
        shops.append(Shop(database_url, redis_url))
        return shops[-1]

    yield open_shop
    failpoints.armed.clear()
    for shop in shops:
        shop.close()
