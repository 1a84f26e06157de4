"""The playground: having a worker make a plan, keeping it, and starting its one run."""

from dataclasses import replace

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.plans import LIFETIME, Plan, PlanRequest
from sayso_core.state import lifecycle
from sayso_core.state.payloads import Decided, Proposed, Work
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import OPEN
from sayso_core.values import new_id
from sayso_policies import access
from sayso_runs.admission import Admission
from sayso_runs.advance import change
from sayso_runs.runtime import Runtime
from sayso_runs.submit import Draft, draft, submit
from sayso_storage.record import plans


def begin(runtime: Runtime, admission: Admission, acting: Acting, asked: PlanRequest) -> str:
    """Start the run that makes a plan, so that only workers call models and rehearse."""
    run, _ = draft(runtime, acting, asked.as_submission(), None, scope=Scope.SIMULATE)
    run = replace(
        run,
        request=replace(run.request, plan="rehearse" if asked.rehearse else "rule"),
        audit=tuple(replace(entry, kind="simulated") for entry in run.audit),
    )
    (outcome,) = submit(runtime, admission, [Draft(run, None)])
    if isinstance(outcome, SaysoError):
        raise outcome
    return outcome.id


def collect(runtime: Runtime, run_id: str) -> Plan:
    """Store the plan that the run made, or stop the run if it is late."""

    def stop(run: Record | None) -> Record:
        if run is None:
            raise SaysoError(Code.CONFLICT, "The plan was pruned while it was made. Try again.")
        late = "No worker finished the plan in time. Check that workers are running."
        return lifecycle.cancel(run, Code.UNAVAILABLE, late) if run.state in OPEN else run

    run = change(runtime, run_id, stop)
    plans.forget_planning(runtime.store.database, run.id)
    if error := run.outcome.error:
        raise SaysoError(error.code, error.message)
    plan = (run.work.plan or _answer(run)).named()
    made = run.work
    work = Work(
        batch=made.batch,
        facts=made.facts,
        proposed=Proposed(explanation=made.proposed.explanation, children=made.proposed.children),
        resolved=made.resolved,
    )
    shown = plan.model_copy(update={"result": None})
    entries = (
        replace(run, id=plan.run_id, audit=())
        .with_audit("planned", plan.operator, plan=shown)
        .audit
    )
    plans.keep(runtime.store.database, run, plan, work, entries)
    runtime.observers.notify(audit=entries)
    return plan


def _answer(run: Record) -> Plan:
    return Plan(
        tenant=run.tenant,
        operator=run.requester,
        intent=run.request.shown_intent,
        expires_at=moment(run.now() + LIFETIME),
        verdict="answer",
        result=run.outcome.result,
        run_id=new_id(),
    )


def get(runtime: Runtime, acting: Acting, plan_id: str) -> Plan:
    plan = _own(runtime, acting, plan_id, Scope.SIMULATE).plan
    return plan.model_copy(update={"started": runtime.store.queries.one(plan.run_id) is not None})


def start(
    runtime: Runtime,
    admission: Admission,
    acting: Acting,
    plan_id: str,
    reason: str,
    *,
    for_review: bool,
) -> Record:
    """The run's id was fixed in the plan, so however often this is called there is one run."""
    stored = _own(runtime, acting, plan_id, Scope.EXECUTE)
    plan, queries = stored.plan, runtime.store.queries
    run = queries.one(plan.run_id)
    approved = plan.verdict == "allow" or (run and run.outcome.result)
    if run is None:
        _check_alive(stored)
    if not (for_review or approved):
        raise _unapproved(plan, run)
    if run is not None:
        return run
    (outcome,) = submit(runtime, admission, [_draft(runtime, acting, stored, reason, for_review)])
    if isinstance(outcome, Record):
        return outcome
    if run := queries.one(plan.run_id):
        return run  # A concurrent call was first.
    raise outcome


def _own(runtime: Runtime, acting: Acting, plan_id: str, scope: Scope) -> plans.StoredPlan:
    access.require(acting, scope)
    stored = plans.load(runtime.store.database, acting.principal.tenant, plan_id)
    if stored is None or stored.plan.operator != acting.name:
        raise SaysoError(Code.NOT_FOUND, "You have no such plan. A plan is its operator's alone.")
    return stored


def _check_alive(stored: plans.StoredPlan) -> None:
    if stored.plan.verdict == "deny":
        why = next(action.reason for action in stored.plan.actions if action.ruling == "deny")
        raise SaysoError(Code.FORBIDDEN, f"The plan cannot be executed. {why}")
    if stored.plan.verdict == "answer":
        raise SaysoError(Code.CONFLICT, "The plan has no actions to execute.")
    if stored.expired:
        raise SaysoError(Code.CONFLICT, "The plan has expired. Make a new one.")
    if stored.halted:
        raise SaysoError(Code.HALTED, "The kill switch stopped this plan. Make a new one.")


def _unapproved(plan: Plan, run: Record | None) -> SaysoError:
    if run is not None:
        advice = f"It was sent for review, and its run {run.id} is {run.state}."
    elif plan.verdict == "unknown":
        advice = "A policy asks what it would change: plan again with `rehearse`."
    else:
        advice = f"Send it for review with POST /v1/plans/{plan.id}/review."
    return SaysoError(Code.CONFLICT, f"The plan is not approved for execution. {advice}")


def _draft(
    runtime: Runtime, acting: Acting, stored: plans.StoredPlan, reason: str, for_review: bool
) -> Draft:
    plan, work = stored.plan, stored.work
    submission = stored.request.submission.model_copy(
        update={"actions": work.batch, "reason": reason}
    )
    run, key = draft(runtime, acting, submission, f"plan {plan.id}", scope=Scope.EXECUTE)
    if for_review:
        default = runtime.default_confirm.requirement
        work = replace(work, decided=Decided(required=plan.requirements or (default,)))
    run = replace(
        run,
        id=plan.run_id,
        work=work,
        events=tuple(replace(event, run_id=plan.run_id) for event in run.events),
        audit=tuple(replace(entry, run_id=plan.run_id) for entry in run.audit),
        stored=None,
    )
    return Draft(run, key)
