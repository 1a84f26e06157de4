"""A cached property for objects that one thread uses."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class lazy(Generic[Result]):
    """On Python 3.11, functools.cached_property makes all instances wait for one lock."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: Any = None) -> Result:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
