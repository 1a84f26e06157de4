import socket

import pytest

from tests.support.processes import Sayso


@pytest.fixture
def sayso(tmp_path):
    with Sayso(tmp_path) as shell:
        yield shell


@pytest.fixture
def closed_port():
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
