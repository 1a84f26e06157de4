"""How one declaration becomes a blocking method, an async method and an HTTP route."""

import inspect
import re
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar, overload

from pydantic import BaseModel

from sayso_core.access.identity import Acting, Principal
from sayso_core.inputs import Model, checked
from sayso_producers.paging import reading_pages

Params = ParamSpec("Params")
Answer = TypeVar("Answer")

Arguments = dict[str, Any]  # The ids in an operation's path, and the fields of what it takes.

PATH_PARAMETER = re.compile(r"\{(\w+)(?::path)?\}")


@dataclass(frozen=True, kw_only=True)
class Operation:
    name: str  # The clients and the `Service` each have a method of this name.
    method: str
    path: str
    takes: type[BaseModel] | None  # This is a POST's body, or a GET's query.
    returns: type[BaseModel]
    description: str = ""
    tag: str = ""
    status: int = 200
    openapi_id: str | None = None  # The default is `name`.
    starts_run: bool = False  # The idempotency key is stored with the new run.
    silence: float = 0  # Seconds for which a server may be silent, beyond the client's timeout.

    @cached_property
    def path_parameters(self) -> list[str]:
        return PATH_PARAMETER.findall(self.path)

    def request(self, /, **arguments: Any) -> "Request":
        """Check a client's arguments, and sort them into the parts of a request."""
        ids = tuple(arguments.pop(name) for name in self.path_parameters)
        key, db = (arguments.pop(name, None) if self.starts_run else None for name in ("key", "db"))
        fields = checked(self.takes, **arguments) if self.takes else None
        return Request(self, ids, fields, key, db)


@dataclass(frozen=True, slots=True)
class Request:
    operation: Operation
    ids: tuple[str, ...]
    fields: BaseModel | None
    key: str | None = None
    db: Any = None  # This is the caller's own transaction, for a submit in the same process.

    def acting(self, principal: Principal) -> Acting:
        if not hasattr(self.fields, "requester"):
            return Acting(principal=principal)
        named = {name: getattr(self.fields, name, None) for name in ("requester", "conversation")}
        return Acting(principal=principal, **named)


OPERATIONS: dict[str, Operation] = {}

# A method of the clients does no I/O. It yields each request, and is sent the answer.
Steps = Generator[Request, Any, Answer]


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


def id_of(thing: _Identified | str) -> str:
    """Callers may pass a run, a plan or a delegation in place of its id."""
    return thing if isinstance(thing, str) else thing.id


class _BlockingClient(Protocol):
    def _perform(self, steps: Steps[Answer]) -> Answer: ...


class _AsyncClient(Protocol):
    async def _perform_async(self, steps: Steps[Answer]) -> Answer: ...


class ClientMethod(Generic[Params, Answer]):
    """A method that blocks on a `Client`, and is a coroutine function on an `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, Params], Steps[Answer]]) -> None:
        @wraps(steps)
        def blocking(client: Any, /, *args: Params.args, **kwargs: Params.kwargs) -> Any:
            return client._perform(steps(client, *args, **kwargs))

        @wraps(steps)
        async def awaiting(client: Any, /, *args: Params.args, **kwargs: Params.kwargs) -> Any:
            return await client._perform_async(steps(client, *args, **kwargs))

        self.steps, self._blocking, self._awaiting = steps, blocking, awaiting
        self.__doc__ = steps.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: _BlockingClient, owner: type) -> Callable[Params, Answer]: ...
    @overload
    def __get__(
        self, client: _AsyncClient, owner: type
    ) -> Callable[Params, Coroutine[Any, Any, Answer]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        function = self._blocking if hasattr(client, "_perform") else self._awaiting
        return function.__get__(client, owner)


def operation(
    route: str, takes: type[BaseModel] | None, returns: type[Model], **options: Any
) -> Callable[[Callable[Concatenate[Any, Params], Arguments]], ClientMethod[Params, Model]]:
    """Declare an operation. `options` are further fields of `Operation`."""
    method, path = route.split()

    def declare(
        arguments: Callable[Concatenate[Any, Params], Arguments],
    ) -> ClientMethod[Params, Model]:
        declared = OPERATIONS[arguments.__name__] = Operation(
            name=arguments.__name__,
            method=method,
            path=path,
            takes=takes,
            returns=returns,
            description=inspect.getdoc(arguments) or "",
            **options,
        )

        @wraps(arguments)
        def steps(client: Any, /, *args: Params.args, **kwargs: Params.kwargs) -> Steps[Model]:
            request = declared.request(**arguments(client, *args, **kwargs))
            answer: Model = yield request
            return (
                reading_pages(answer, client, request.fields)
                if hasattr(client, "_perform")
                else answer
            )

        return ClientMethod(steps)

    return declare
