"""Stated limits and timings. `[limits]` in sayso.toml, or `App(limits=...)`, changes them."""

from typing import Any

from pydantic import PositiveInt

from sayso_core.errors import Code, SaysoError
from sayso_core.values import Input, Seconds

_CONTAINERS = (dict, list, tuple)


class Limits(Input):
    intent_bytes: PositiveInt = 64 * 1024
    body_bytes: PositiveInt = 1024 * 1024
    attachment_bytes: PositiveInt = 10 * 1024 * 1024
    reply_bytes: PositiveInt = 4 * 1024 * 1024
    actions: PositiveInt = 100
    nesting: PositiveInt = 32
    turns: PositiveInt = 20
    tools: PositiveInt = 32  # A model is offered this many actions in one turn.
    context_bytes: PositiveInt = 16 * 1024
    result_bytes: PositiveInt = 16 * 1024  # A model is shown this much of one look-up.
    memory_bytes: PositiveInt = 32 * 1024
    memory_runs: PositiveInt = 50
    submits_per_second: PositiveInt = 2000  # This applies to each token, in each serving process.
    backlog: PositiveInt = 100_000  # One tenant may have this many queued runs.

    model_calls: PositiveInt = 1000  # One worker has this many calls in flight.
    threads: PositiveInt = 8  # One worker runs this many transactions at once for each stage.

    batch_deadline: Seconds = 60
    read_deadline: Seconds = 15  # One find may run for this long.
    lock_timeout: Seconds = 5
    claim: Seconds = 10  # A silent worker keeps its runs for this long.
    sweep: Seconds = 2
    poll: Seconds = 1.5  # A blocking read on Redis waits at most this long.
    drain: Seconds = 25

    keep_runs: Seconds = 30 * 86400
    keep_conversations: Seconds = 7 * 86400
    keep_idempotency: Seconds = 86400
    keep_audit: Seconds | None = None


def check_nesting(value: Any, limit: int, what: str) -> None:
    """Walk level by level, so that depth cannot exhaust the stack."""
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(limit + 1):
        if not level:
            return
        level = [
            child
            for item in level
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, _CONTAINERS)
        ]
    raise SaysoError(Code.TOO_LARGE, f"{what} is nested more than {limit} levels deep.")
