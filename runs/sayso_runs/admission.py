"""What is refused before a run is stored: too large, too fast, or too far behind."""

import threading
import time

from pydantic_core import to_json

from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.limits import Limits, check_nesting
from sayso_core.models.answer_schemas import AnswerSchema
from sayso_core.state.runs import Submission
from sayso_runs.runtime import Runtime

BULK_FROM = 256  # A tenant with this many queued runs uses the bulk queues.
_RECOUNT_AFTER = 1  # seconds


def check_size(submission: Submission, limits: Limits) -> str:
    """Return the submission as JSON, without its attachments."""
    _check_bytes("The intent", len((submission.intent or "").encode()), limits.intent_bytes)
    attached = sum(len(attachment.data) * 3 // 4 for attachment in submission.attachments)
    _check_bytes("What is attached", attached, limits.attachment_bytes)
    calls = submission.actions or ()
    if len(calls) > limits.actions:
        message = f"The batch has {len(calls)} actions, and the limit is {limits.actions}."
        raise SaysoError(Code.TOO_LARGE, message)
    selected = submission.selection.keys if submission.selection else ()
    for part in (submission.context, submission.answer_schema, selected):
        check_nesting(part, limits.nesting, "The request")
    if submission.answer_schema is not None:
        AnswerSchema(submission.answer_schema)
    for call in calls:
        check_nesting(call.arguments, limits.nesting, f"An argument of {call.name}")
    try:
        text = submission.model_dump_json(exclude_defaults=True, exclude={"attachments"})
    except ValueError:
        raise SaysoError(
            Code.INVALID_REQUEST, "The request holds a value that is not JSON."
        ) from None
    _check_bytes("The request", len(text.encode()), limits.body_bytes)
    if submission.context:
        _check_bytes("The context", len(to_json(submission.context)), limits.context_bytes)
    return text


def _check_bytes(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise SaysoError(Code.TOO_LARGE, f"{what} is {size:,} bytes, and the limit is {limit:,}.")


class Admission:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._second = 0
        self._submits: dict[tuple[str, str], int] = {}
        self._backlogs: dict[str, int] = {}
        self._counted_at = 0.0

    def check_rate(self, principal: Principal) -> None:
        limit = self._runtime.limits.submits_per_second
        caller = principal.tenant, principal.token_id or principal.name
        with self._lock:
            if (second := int(time.monotonic())) != self._second:
                self._second, self._submits = second, {}
            count = self._submits[caller] = self._submits.get(caller, 0) + 1
        if count > limit:
            message = f"One token may submit {limit} runs a second."
            raise SaysoError(Code.RATE_LIMITED, message, retry_after=1)

    def join_backlog(self, tenant: str) -> bool:
        """Add a run to its tenant's backlog, and say whether it belongs in a bulk queue."""
        limit = self._runtime.limits.backlog
        with self._lock:
            if time.monotonic() - self._counted_at > _RECOUNT_AFTER:
                self._counted_at, self._backlogs = time.monotonic(), {}
            backlog = self._backlogs.get(tenant)
        # The estimate only grows between counts, so it is counted afresh when it reaches a limit.
        if backlog is None or backlog in (BULK_FROM, limit):
            backlog = self._runtime.store.queries.backlog(tenant)
        self._backlogs[tenant] = backlog + 1
        if backlog >= limit:
            message = f"This tenant already has {limit:,} runs waiting."
            raise SaysoError(Code.RATE_LIMITED, message, retry_after=_RECOUNT_AFTER + 1)
        return backlog >= BULK_FROM
