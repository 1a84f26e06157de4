"""An approver's edit of a batch's arguments."""

from typing import Any

from pydantic import SecretStr

from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.review.revisions import Edit
from sayso_core.state import lifecycle
from sayso_core.state.payloads import PendingEdit
from sayso_core.state.records import Record, moment
from sayso_core.text.redaction import REDACTED, redact
from sayso_core.values import JsonObject
from sayso_runs.runtime import Runtime

_STARS = str(SecretStr("x"))  # An argument of that type shows like this.


def edit(
    runtime: Runtime, run: Record, editor: str, arguments: dict[str, JsonObject], reason: str
) -> Record:
    """Queue the edit for a rehearsal. The review and its votes are kept until that succeeds."""
    if run.request.undoes:
        raise SaysoError(Code.INVALID_REQUEST, "edit: an undo has no arguments to change.")
    if unknown := arguments.keys() - {call.id for call in run.work.batch}:
        raise SaysoError(Code.INVALID_REQUEST, f"edit: the batch has no action {min(unknown)!r}.")
    batch = tuple(
        call.model_copy(update={"arguments": _keep_secrets(arguments[call.id], call.arguments)})
        if call.id in arguments
        else call
        for call in run.work.batch
    )
    try:
        runtime.catalog_for(run.request).bind(batch, runtime.limits)
    except Ask as ask:
        raise SaysoError(Code.INVALID_ARGUMENTS, ask.question) from None
    made = Edit(name=editor, at=moment(run.now()), reason=reason, generation=run.generation + 1)
    return lifecycle.try_edit(run, PendingEdit(edit=made, batch=batch))


def _keep_secrets(edited: Any, original: Any) -> Any:
    """An editor starts from the redacted arguments. What they left redacted stays as it was."""
    if isinstance(edited, dict) and isinstance(original, dict):
        if edited.get("column") != original.get("column"):
            original = {}  # A filter's secret would otherwise show under another column's name.
        return {key: _keep_secrets(value, original.get(key)) for key, value in edited.items()}
    if isinstance(edited, list) and isinstance(original, list) and len(edited) == len(original):
        return list(map(_keep_secrets, edited, original))
    if edited == _STARS and original is not None:
        return original
    if REDACTED not in str(edited):
        return edited
    if original is not None and edited in (REDACTED, redact(original)):
        return original
    raise SaysoError(Code.INVALID_ARGUMENTS, f"edit: write out the value that shows {REDACTED}.")
