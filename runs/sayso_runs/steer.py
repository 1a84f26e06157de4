"""Telling a run's model something more while it works."""

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import Stage, State
from sayso_core.text.redaction import Redactor
from sayso_policies import access
from sayso_runs.advance import change
from sayso_runs.runtime import Runtime


def steer(runtime: Runtime, acting: Acting, run_id: str, text: str) -> Record:
    """Steering is a transition, so a turn that began without these words is never stored."""
    access.require(acting, Scope.SUBMIT)
    limits = runtime.limits
    if not text.strip():
        raise SaysoError(Code.INVALID_REQUEST, "There is nothing to say: `text` is empty.")
    if (size := len(encoded := text.encode(errors="replace"))) > limits.intent_bytes:
        message = f"The text is {size:,} bytes, and the limit is {limits.intent_bytes:,}."
        raise SaysoError(Code.TOO_LARGE, message)

    def step(found: Record | None) -> Record:
        run = access.in_reach(acting, found)
        if not access.owns(acting, run):
            raise SaysoError(Code.FORBIDDEN, "Only its requester can steer a run.")
        if acting.principal.is_agent and acting.principal.name != run.request.principal.name:
            # The run has its submitter's actions, budgets and kill switch, not this agent's.
            raise SaysoError(Code.FORBIDDEN, "An agent can steer only the runs that it submitted.")
        if run.request.submission.actions is not None:
            raise SaysoError(Code.CONFLICT, "This run was given its actions, so it has no model.")
        if run.state is not State.QUEUED or run.generation or run.work.resolved.basis:
            message = "The model has finished. Submit a new run, with `supersedes` if it is open."
            raise SaysoError(Code.SETTLED, message)
        proposed = run.work.proposed
        if (
            len(proposed.steering) + sum(m.role == "user" for m in proposed.transcript)
            >= limits.turns
        ):
            raise SaysoError(Code.TOO_LARGE, f"A run can be steered {limits.turns} times at most.")
        redactor = Redactor()
        redactor.learn([run.request.submission.intent, text])
        said = redactor.text(encoded.decode())
        run = run.with_work(batch=())
        run = run.with_proposed(steering=(*proposed.steering, said), from_model=False)
        run = run.with_event("steer").with_audit("steered", acting.name, text=said)
        return lifecycle.queue(run, Stage.PROPOSE)

    return change(runtime, run_id, step)
