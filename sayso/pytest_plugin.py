"""Fixtures for testing an app. Pytest loads this in every project, so Sayso is imported on use."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from sayso.testing import Sandbox


@pytest.fixture
def sayso_sandbox() -> Iterator[Callable[..., "Sandbox"]]:
    """Opens a `sayso.testing.Sandbox` that closes when the test ends."""
    from sayso.testing import Sandbox

    with ExitStack() as opened:

        def open_sandbox(*args: Any, **kwargs: Any) -> Sandbox:
            return opened.enter_context(Sandbox(*args, **kwargs))

        yield open_sandbox
