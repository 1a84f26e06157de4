"""The rest of a row that a review changes. It is read on demand, so the record holds no copy."""

from uuid import uuid4

from sayso_core.access.identity import Acting
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError
from sayso_core.review.changes import Row
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import State
from sayso_core.text.redaction import Redactor
from sayso_policies import access, quorum
from sayso_runs.runtime import Runtime


def whole_row(runtime: Runtime, acting: Acting, run_id: str, change_id: str) -> Row:
    """Only an open review gives this, so an old run is no window on today's data."""
    run = access.readable(acting, runtime.store.queries.one(run_id))
    # A requester who only asks for a change gets no way round a policy on finds.
    if not (access.sees_all_values(acting) or quorum.may_decide(acting, run)):
        raise access.values_withheld("Reading a whole row of a review that is not yours to answer")
    if run.state is not State.PARKED or run.review is None:
        raise SaysoError(Code.SETTLED, f"The run is {run.state}, so no review is open.")
    position = change_id.lstrip("c")  # A change's id ends in its position.
    change = None
    if position.isdecimal() and len(position) < 10:
        change = runtime.store.changes.at(run.id, run.generation, int(position))
    if change is None or change.id != change_id:
        raise SaysoError(Code.NOT_FOUND, "The review has no such change.")
    ctx = _as_requester(run)
    with runtime.tables.transactions.reading(ctx) as connection:
        values = runtime.tables.whole_row(connection, ctx, change)
    if values is None:
        raise SaysoError(Code.NOT_FOUND, "The row is gone, or cannot be read by its key.")
    redactor = Redactor()
    redactor.learn(run.request.submission.intent)
    redactor.learn([call.arguments for call in run.work.batch])
    return Row(
        action=change.action,
        table=change.table,
        key=change.key,
        label=change.label,
        values=redactor.value(values),
    )


def _as_requester(run: Record) -> Context:
    """The row is read within the requester's scope, as the rehearsal read it."""
    principal = run.request.principal
    return Context(
        run_id=run.id,
        requester=run.requester,
        tenant=run.tenant,
        now=moment(run.now()),
        agent=run.request.agent,
        conversation=run.conversation,
        roles=principal.roles if principal.name == run.requester else (),
        selection=run.request.submission.selection,
        facts=run.work.facts or {},
        seed=uuid4(),
    )
