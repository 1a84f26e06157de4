"""What the server needs of an `App`. It does not import `App`, since `App.asgi` imports it."""

from collections.abc import Callable
from typing import Any, Protocol, Self

from sayso.server.oidc import Oidc
from sayso_runs.runtime import Runtime
from sayso_runs.service import Service


class ServedApp(Protocol):
    authenticate: Callable[[Any], Any] | None
    oidc: Oidc | None

    @property
    def started(self) -> bool: ...
    @property
    def service(self) -> Service: ...
    @property
    def runtime(self) -> Runtime: ...
    def start(self) -> Self: ...
