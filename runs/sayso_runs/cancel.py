"""Ending a run before it commits."""

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, State
from sayso_core.text.redaction import redact
from sayso_policies import access
from sayso_runs.advance import change
from sayso_runs.runtime import Runtime


def cancel(runtime: Runtime, acting: Acting, run_id: str, reason: str) -> Record:
    message = f"{acting.name} cancelled the run: {redact(reason)}"
    return _cancel(runtime, acting, run_id, Code.CANCELLED, message)


def supersede(runtime: Runtime, new: Record) -> None:
    """Cancel the older run. If it has committed, refuse the new one, so both never happen."""
    acting = Acting(principal=new.request.principal, requester=new.requester)
    old_id = str(new.request.submission.supersedes)
    _cancel(runtime, acting, old_id, Code.SUPERSEDED, f"The run {new.id} replaced this one.")


def _cancel(runtime: Runtime, acting: Acting, run_id: str, code: Code, message: str) -> Record:
    def step(found: Record | None) -> Record:
        run = access.owned_or(Scope.REVOKE, acting, found)
        if run.state in OPEN:
            return lifecycle.cancel(run, code, message, acting.name)
        if run.state is State.CANCELLED or (
            code is Code.SUPERSEDED and run.state != State.EXECUTED
        ):
            return run
        raise SaysoError(Code.SETTLED, f"The run {run.id} has already ended as {run.state}.")

    return change(runtime, run_id, step)
