"""Starting runs."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import SUBMITTED
from sayso_core.state import lifecycle
from sayso_core.state.payloads import Link, Outcome, Proposed, Request, Work
from sayso_core.state.records import Record
from sayso_core.state.runs import Stage, State, Submission
from sayso_core.text.redaction import Redactor
from sayso_core.values import new_id
from sayso_policies import access
from sayso_runs.admission import Admission, check_size
from sayso_runs.advance import address, announce
from sayso_runs.callers_transaction import joining
from sayso_runs.cancel import supersede
from sayso_runs.control import budgets
from sayso_runs.follow_ups.links import existing_successor, link_to
from sayso_runs.runtime import Runtime

log = logging.getLogger("sayso")


class Draft(NamedTuple):
    """A run that passed every check that needs no database."""

    run: Record
    key: str | None


def draft(
    runtime: Runtime,
    acting: Acting,
    submission: Submission,
    key: str | None,
    *,
    link: Link | None = None,
    undoes: str | None = None,
    scope: Scope = Scope.SUBMIT,
) -> Draft:
    access.require(acting, scope)
    principal = acting.principal
    fingerprint = hashlib.sha256(check_size(submission, runtime.limits).encode())
    for attachment in submission.attachments:
        fingerprint.update(attachment.data.encode())
    redactor = Redactor()
    redactor.learn([submission.intent, *(call.arguments for call in submission.actions or ())])
    shown = submission.intent and redactor.text(submission.intent)
    kept = submission
    if submission.attachments:
        # Attachments are stored with the work, which views do not load.
        kept = kept.model_copy(update={"attachments": (), "intent": kept.intent or "(attached)"})
    request = Request(
        submission=kept,
        principal=principal,
        shown_intent=shown,
        fingerprint=fingerprint.hexdigest()[:32] if key else "",
        shown_reason=submission.reason and redactor.text(submission.reason),
        link=link,
        undoes=undoes,
    )
    runtime.catalog_for(request)
    stage = Stage.PROPOSE if submission.actions is None else Stage.RESOLVE
    run = Record(
        id=new_id(),
        tenant=principal.tenant,
        requester=acting.name,
        stage=stage,
        request=request,
        work=Work(
            batch=submission.actions or (), proposed=Proposed(attachments=submission.attachments)
        ),
        outcome=Outcome(),
        clock_offset=time.time() - time.monotonic(),
    )
    run = run.with_event("phase", state=run.state, stage=stage).with_audit(
        "submitted",
        acting.name,
        through=principal.name,
        agent=request.agent,
        intent=shown,
        actions=[redactor.text(call.name) for call in submission.actions or ()],
        reason=request.shown_reason,
        **_links_named(request),
    )
    # A key belongs to its caller, so one caller cannot collide with or probe another's.
    scoped = key and hashlib.sha256(f"{run.tenant}\n{principal.name}\n{key}".encode()).hexdigest()
    return Draft(run, scoped[:32] if scoped else None)


def _links_named(request: Request) -> dict[str, str]:
    named = {"undoes": request.undoes, "follows": request.submission.follows}
    if request.link and request.link.kind != "undo":
        named["retries" if request.link.kind == "retry" else "follows"] = request.link.run_id
    return {name: run_id for name, run_id in named.items() if run_id}


def submit(
    runtime: Runtime,
    admission: Admission,
    drafts: Sequence[Draft],
    db: object = None,
) -> list[Record | SaysoError]:
    """Store and enqueue. With `db`, the runs join that transaction and start once it commits."""
    if db is None:
        return _store(runtime, admission, drafts, None, partial(_start, runtime))
    saved: list[Record] = []
    with joining(db, partial(_start_committed, runtime, saved)) as connection:
        return _store(runtime, admission, drafts, connection, saved.extend)


def _store(
    runtime: Runtime,
    admission: Admission,
    drafts: Sequence[Draft],
    connection: Connection | None,
    on_saved: Callable[[list[Record]], None],
) -> list[Record | SaysoError]:
    refused: dict[str, SaysoError] = {}
    admitted = []
    for run, _ in drafts:
        try:
            admitted.append(_admit(runtime, admission, run, connection))
        except SaysoError as error:
            refused[run.id] = error
    keys = {run.id: key for run, key in drafts}
    routed = [Draft(run, keys[run.id]) for run in address(admitted, runtime.limits.claim)]
    saved = {run.id: run for run in _insert(runtime, routed, connection)}
    reach(Failpoint.AFTER_INSERT)
    on_saved(list(saved.values()))
    return [
        saved.get(draft.run.id)
        or _why_not_stored(runtime, draft, refused.get(draft.run.id), connection)
        for draft in drafts
    ]


def _admit(
    runtime: Runtime, admission: Admission, run: Record, connection: Connection | None
) -> Record:
    if admission.join_backlog(run.tenant):
        run = replace(run, request=replace(run.request, bulk=True))
    if run.request.submission.supersedes:
        if connection is not None:
            raise SaysoError(Code.INVALID_REQUEST, "`supersedes` cannot be combined with `db`.")
        supersede(runtime, run)
    earlier_id = run.request.submission.follows or run.request.submission.supersedes
    if earlier_id and not run.request.link:
        acting = Acting(principal=run.request.principal, requester=run.requester)
        found = runtime.store.queries.load([earlier_id], work=False).get(earlier_id)
        if run.request.submission.follows or (found and access.sees_details(acting, found)):
            link = link_to(access.readable(acting, found), "follow-up")
            run = replace(run, request=replace(run.request, link=link))
    return run


def _insert(runtime: Runtime, drafts: list[Draft], connection: Connection | None) -> list[Record]:
    free = [draft for draft in drafts if not budgets.meters_of(runtime, draft.run)]
    saved = runtime.store.runs.insert(free, connection) if free else []
    for draft in drafts:
        if not budgets.meters_of(runtime, draft.run):
            continue
        if connection is not None:
            saved += _insert_and_charge(runtime, draft, connection)
            continue
        with runtime.store.database.transaction() as own:
            saved += _insert_and_charge(runtime, draft, own)
    return saved


def _insert_and_charge(runtime: Runtime, draft: Draft, connection: Connection) -> list[Record]:
    """Use one transaction, so that a run is charged exactly when it exists."""
    saved = runtime.store.runs.insert([draft], connection)
    try:
        for run in saved:
            budgets.charge_run(runtime, connection, run)
    except SaysoError as error:
        return runtime.store.runs.save([lifecycle.fail(saved[0].as_stored(), error)], connection)
    return saved


def _start(runtime: Runtime, saved: list[Record]) -> None:
    runtime.metrics.count(SUBMITTED, amount=len(saved))
    queued = [run for run in saved if run.state is State.QUEUED]
    for run in queued:
        runtime.observers.notify(run.events, run.audit)
    try:
        runtime.transport.send(queued)
    except Unavailable as error:
        log.warning("%s A sweeper will start the runs.", error)
    if over_budget := [run for run in saved if run.state is not State.QUEUED]:
        announce(runtime, over_budget)


def _start_committed(runtime: Runtime, saved: list[Record]) -> None:
    # If the database cannot say, a sweeper starts whatever did commit.
    with suppress(Unavailable):
        committed = runtime.store.queries.load([run.id for run in saved], work=False)
        _start(runtime, [run for run in saved if run.id in committed])


def _why_not_stored(
    runtime: Runtime, draft: Draft, refusal: SaysoError | None, connection: Connection | None
) -> Record | SaysoError:
    """Say why a run was not stored. A repeat of an earlier request gets that request's run."""
    try:
        earlier = runtime.store.queries.by_key(draft.key, connection) if draft.key else None
    except SaysoError as error:
        return error
    if earlier is None:
        outcome = refusal or existing_successor(runtime, draft.run)
        return outcome or SaysoError(Code.HALTED, "The kill switch is on. Restore it to submit.")
    if earlier.request.fingerprint != draft.run.request.fingerprint:
        return SaysoError(Code.CONFLICT, "This idempotency key was used for a different request.")
    return earlier
