import pytest

from tests.support.http import Site


@pytest.fixture
def site(shop):
    site = Site(shop.start())
    yield site
    site.close()
