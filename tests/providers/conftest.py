import asyncio

import pytest

from sayso_workers.providers.transport import retries
from tests.providers.mock_server import MockServer
from tests.providers.support import Model


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


@pytest.fixture
def run():
    """Runs coroutines on one event loop, as a worker does."""
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def model(server, run):
    """Makes providers that talk to the mock server, and closes them afterwards."""
    made = []

    def make(kind, **settings):
        made.append(Model(kind, server, run, **settings))
        return made[-1]

    yield make
    for each in made:
        run(each.provider.aclose())


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
