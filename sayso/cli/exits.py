"""How a command ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

from sayso_core.errors import Code, SaysoError
from sayso_core.text.inert import visible


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    STILL_OPEN = 4
    INTERRUPTED = 130


_BY_CODE = {
    Code.INVALID_REQUEST: Exit.USAGE,
    Code.MISCONFIGURED: Exit.USAGE,
    Code.TOO_LARGE: Exit.USAGE,
    Code.UNAVAILABLE: Exit.UNAVAILABLE,
    Code.RATE_LIMITED: Exit.UNAVAILABLE,
}


def stop(message: str, status: Exit) -> NoReturn:
    print(f"sayso: {visible(message)}", file=sys.stderr)
    sys.exit(status)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except SaysoError as error:
        stop(error.message, _BY_CODE.get(error.code, Exit.FAILED))
