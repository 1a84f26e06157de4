import pytest

from tests.support.http import Site


@pytest.fixture
def serve(shop):
    """Start an app of the shop, and serve it."""
    sites = []

    def serve(app=None, **options):
        sites.append(Site(shop.start(app, **options)))
        return sites[-1]

    yield serve
    for site in sites:
        site.close()


@pytest.fixture
def site(serve):
    return serve()
