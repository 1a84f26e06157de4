"""What each operation does. HTTP, MCP and the Python clients all end up in these methods.

A method takes who is acting, the ids in its path, and its body or query. It returns a future, so
that callers can block or await. The busy ones are batched, and their callers share round trips.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from sayso_core import inputs
from sayso_core.access.delegations import Delegation, Delegations, Grant, GrantRequest
from sayso_core.access.identity import Acting, Principal
from sayso_core.actions.suggestions import Suggestions
from sayso_core.erasure.requests import Erasure, ErasureRequest
from sayso_core.errors import SaysoError
from sayso_core.models.conversations import Chat
from sayso_core.oversight.audit import AuditExport, AuditPage, AuditSearch
from sayso_core.oversight.control import Inventory
from sayso_core.oversight.overview import Alerts, Fleet, Offer, Snapshot
from sayso_core.oversight.plans import Plan, PlanRequest
from sayso_core.review.changes import ChangePage, Row
from sayso_core.review.reviews import Decision
from sayso_core.state.places import Wait
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, WORKING, Events, Page, Run, Submission
from sayso_policies import access
from sayso_policies.views import view
from sayso_runs import cancel, conversations, steer
from sayso_runs.access import tokens
from sayso_runs.access.idempotency import Idempotency
from sayso_runs.admission import Admission
from sayso_runs.batcher import Batcher, settle
from sayso_runs.control import (
    alerts,
    audit,
    audit_export,
    delegations,
    fleet,
    kill_switch,
    plans,
    snapshot,
)
from sayso_runs.decide import Ballot, decide
from sayso_runs.deciding.votes import without_revoked_votes
from sayso_runs.erasure.erase import erase
from sayso_runs.follow_ups import ended_runs
from sayso_runs.follow_ups.answer import answer
from sayso_runs.live.feed import InboxFeed
from sayso_runs.live.watcher import Watcher
from sayso_runs.reading.change_lists import export_changes, list_changes
from sayso_runs.reading.listing import list_runs
from sayso_runs.reading.whole_rows import whole_row
from sayso_runs.runtime import Runtime
from sayso_runs.submit import Draft, draft, submit

Answer = TypeVar("Answer")
Next = TypeVar("Next")
Arguments = TypeVarTuple("Arguments")

_SLOW = 0.2  # A run that has been at work for less than this has reported no activity.
LONGEST_WAIT = 300  # seconds


class Service:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.admission = Admission(runtime)
        self.idempotency = Idempotency(runtime)
        self.feed = InboxFeed(runtime)
        self._watcher = Watcher(runtime)
        self._threads = ThreadPoolExecutor(16, "sayso-service")
        # A halt must not queue behind reads, and an app's slow source must not hold up the rest.
        self._halts = ThreadPoolExecutor(16, "sayso-halt")
        self._inventories = ThreadPoolExecutor(16, "sayso-inventory")
        self._submits = Batcher("submit", self._submit_all)
        self._ballots = Batcher("decide", self._decide_all)
        self._sign_ins = Batcher[tuple[str, str], Principal](
            "authenticate", lambda claims: tokens.authenticate(runtime.store, claims)
        )

    def close(self) -> None:
        self._watcher.close()
        for threads in (self._threads, self._halts, self._inventories):
            threads.shutdown()
        for part in (self._submits, self._ballots, self._sign_ins, self.idempotency, self.feed):
            part.close()

    def end_waits(self) -> None:
        """A stopping server gives each waiting caller the run as it stands. Later ones retry."""
        self._watcher.close()

    def in_thread(self, work: Callable[[], Answer]) -> Future[Answer]:
        """Run something that blocks on one of the service's threads."""
        return self._threads.submit(work)

    def authenticate(self, token: str) -> Future[Principal]:
        return self._sign_ins.submit(tokens.identify(token))

    # Runs and conversations

    def submit(
        self,
        acting: Acting,
        submission: Submission,
        key: str | None = None,
        db: object = None,
    ) -> Future[Run]:
        drafted = draft(self.runtime, acting, submission, key)
        if db is None:
            self._watcher.expect(drafted.run.id)
            return self._submits.submit((acting, drafted))
        # The caller's transaction may be used only on the caller's thread.
        future: Future[Run] = Future()
        settle(future, _views([acting], submit(self.runtime, self.admission, [drafted], db))[0])
        return future

    def get(self, acting: Acting, run_id: str, query: inputs.RunQuery) -> Future[Run]:
        waiting = OPEN if query.until_ended else WORKING

        def look(found: Record | None, is_last: bool) -> Run | None:
            run = access.readable(acting, found)
            if run.state in waiting and not is_last:
                return None
            shown = view(acting, *without_revoked_votes(self.runtime.store, [run]))
            if run.waits_in is Wait.CLAIM and run.now() > run.updated_at + _SLOW:
                return shown.model_copy(update={"activity": self.runtime.transport.activity(run)})
            return shown

        return self._watcher.wait(run_id, look, min(query.wait, LONGEST_WAIT))

    def events(self, acting: Acting, run_id: str, after: int, wait: float) -> Future[Events]:
        """Wait until there are events past the first `after`."""

        def look(found: Record | None, is_last: bool) -> Events | None:
            run = access.readable(acting, found)
            if run.event_count <= after and run.state in OPEN:
                return Events(events=(), ended=False) if is_last else None
            events = self.runtime.store.queries.events(run_id, after)
            if not access.sees_details(acting, run):
                events = [event.without_text() for event in events]
            return Events(events=tuple(events), ended=run.state not in OPEN)

        return self._watcher.wait(run_id, look, wait, every_change=True)

    def runs(self, acting: Acting, query: inputs.RunsQuery) -> Future[Page]:
        return self._call(list_runs, acting, query)

    def changes(
        self, acting: Acting, run_id: str, query: inputs.ChangesQuery
    ) -> Future[ChangePage]:
        return self._call(list_changes, acting, run_id, query)

    def export_changes(
        self, acting: Acting, run_id: str, query: inputs.ChangesQuery
    ) -> Future[Iterator[str]]:
        return self._call(export_changes, acting, run_id, query)

    def whole_row(
        self, acting: Acting, run_id: str, change_id: str, _: inputs.ActingQuery
    ) -> Future[Row]:
        return self._call(whole_row, acting, run_id, change_id)

    def decide(self, acting: Acting, run_id: str, decision: Decision) -> Future[Run]:
        return self._ballots.submit(Ballot(acting.principal, run_id, decision))

    def cancel(self, acting: Acting, run_id: str, body: inputs.OnBehalf) -> Future[Run]:
        return self._change(cancel.cancel, acting, run_id, body.reason)

    def undo(
        self, acting: Acting, run_id: str, body: inputs.OnBehalf, key: str | None = None
    ) -> Future[Run]:
        return self._start(acting, self._call(ended_runs.undo, acting, run_id, body.reason, key))

    def retry(
        self, acting: Acting, run_id: str, body: inputs.OnBehalf, key: str | None = None
    ) -> Future[Run]:
        return self._start(acting, self._call(ended_runs.retry, acting, run_id, body.reason, key))

    def answer(
        self, acting: Acting, run_id: str, body: inputs.Answering, key: str | None = None
    ) -> Future[Run]:
        return self._start(acting, self._call(answer, acting, run_id, body, key))

    def settle(
        self, acting: Acting, run_id: str, effect_id: str, body: inputs.Settle
    ) -> Future[Run]:
        return self._change(
            ended_runs.settle_effect, acting, run_id, effect_id, body.outcome, body.reason
        )

    def steer(self, acting: Acting, run_id: str, body: inputs.Steering) -> Future[Run]:
        return self._change(steer.steer, acting, run_id, body.text)

    def messages(self, acting: Acting, conversation: str, _: inputs.RequesterQuery) -> Future[Chat]:
        return self._call(conversations.messages, acting, conversation)

    def forget(self, acting: Acting, conversation: str, body: inputs.Forgetting) -> Future[Chat]:
        return self._call(conversations.forget, acting, conversation, body.reason)

    # The control plane

    def me(self, acting: Acting) -> Future[Principal]:
        future: Future[Principal] = Future()
        future.set_result(acting.principal)
        return future

    def halt(self, acting: Acting, body: inputs.Switch) -> Future[Inventory]:
        return self._halts.submit(kill_switch.halt, self.runtime, acting, body)

    def restore(self, acting: Acting, body: inputs.Switch) -> Future[Inventory]:
        return self._call(kill_switch.restore, acting, body)

    def inventory(self, acting: Acting, query: inputs.InventoryQuery) -> Future[Inventory]:
        return self._inventories.submit(kill_switch.inventory, self.runtime, acting, query)

    def plan(self, acting: Acting, request: PlanRequest) -> Future[Plan]:
        to_the_end = inputs.RunQuery(wait=self.runtime.limits.batch_deadline, until_ended=True)
        begun = self._call(plans.begin, self.admission, acting, request)
        ended = _then(begun, lambda run_id: self.get(acting, run_id, to_the_end))
        return _then(ended, lambda run: self._call(plans.collect, run.id))

    def get_plan(self, acting: Acting, plan_id: str) -> Future[Plan]:
        return self._call(plans.get, acting, plan_id)

    def execute_plan(self, acting: Acting, plan_id: str, body: inputs.Reasoned) -> Future[Run]:
        return self._start_plan(acting, plan_id, body.reason, for_review=False)

    def review_plan(self, acting: Acting, plan_id: str, body: inputs.Reasoned) -> Future[Run]:
        return self._start_plan(acting, plan_id, body.reason, for_review=True)

    def catalog(self, acting: Acting, query: inputs.AgentQuery) -> Future[Offer]:
        return self._call(snapshot.catalog, acting, query.agent)

    def suggestions(self, acting: Acting, query: inputs.AgentQuery) -> Future[Suggestions]:
        return self._call(snapshot.suggestions, acting, query.agent)

    def alerts(self, acting: Acting) -> Future[Alerts]:
        return self._call(alerts.alerts, acting)

    def snapshot(self, acting: Acting, query: inputs.SnapshotQuery) -> Future[Snapshot]:
        return self._call(snapshot.snapshot, acting, query.after)

    def fleet(self, acting: Acting, query: inputs.FleetQuery) -> Future[Fleet]:
        return self._call(fleet.fleet, acting, query.window)

    def audit(self, acting: Acting, search: AuditSearch) -> Future[AuditPage]:
        return self._call(audit.search, acting, search)

    def export_audit(self, acting: Acting, export: AuditExport) -> Future[Iterator[str]]:
        return self._call(audit_export.export, acting, export)

    def timeline(self, acting: Acting, run_id: str) -> Future[AuditPage]:
        return self._call(audit.timeline, acting, run_id)

    def erase(self, acting: Acting, request: ErasureRequest) -> Future[Erasure]:
        return self._call(erase, acting, request)

    def grant(self, acting: Acting, request: GrantRequest) -> Future[Grant]:
        return self._call(delegations.grant, acting, request)

    def delegations(self, acting: Acting, query: inputs.PageQuery) -> Future[Delegations]:
        return self._call(delegations.live, acting, query.after)

    def revoke(
        self, acting: Acting, delegation_id: str, body: inputs.Reasoned
    ) -> Future[Delegation]:
        return self._call(delegations.revoke, acting, delegation_id, body.reason)

    def _call(
        self, function: Callable[[Runtime, *Arguments], Answer], *arguments: *Arguments
    ) -> Future[Answer]:
        return self.in_thread(lambda: function(self.runtime, *arguments))

    def _change(
        self,
        function: Callable[[Runtime, Acting, *Arguments], Record],
        acting: Acting,
        *arguments: *Arguments,
    ) -> Future[Run]:
        """Change a run, and return as much of it as the caller may see."""
        return self.in_thread(lambda: view(acting, function(self.runtime, acting, *arguments)))

    def _start(self, acting: Acting, drafting: Future[Draft]) -> Future[Run]:
        return _then(drafting, lambda drafted: self._submits.submit((acting, drafted)))

    def _start_plan(self, acting: Acting, id: str, reason: str, *, for_review: bool) -> Future[Run]:
        arguments = (self.runtime, self.admission, acting, id, reason)
        return self.in_thread(lambda: view(acting, plans.start(*arguments, for_review=for_review)))

    def _submit_all(self, asked: list[tuple[Acting, Draft]]) -> list[Run | SaysoError]:
        outcomes = submit(self.runtime, self.admission, [drafted for _, drafted in asked])
        return _views([acting for acting, _ in asked], outcomes)

    def _decide_all(self, ballots: list[Ballot]) -> list[Run | SaysoError]:
        return _views([ballot.voter for ballot in ballots], decide(self.runtime, ballots))


def _views(
    callers: Sequence[Acting], outcomes: Sequence[Record | SaysoError]
) -> list[Run | SaysoError]:
    return [
        view(acting, outcome) if isinstance(outcome, Record) else outcome
        for acting, outcome in zip(callers, outcomes, strict=True)
    ]


def _then(first: Future[Answer], step: Callable[[Answer], Future[Next]]) -> Future[Next]:
    """Chain two futures, so that no thread waits between them."""
    last: Future[Next] = Future()

    def finish(second: Future[Next]) -> None:
        error = second.exception()
        settle(last, error if isinstance(error, Exception) else second.result())

    def go_on(_: Future[Answer]) -> None:
        try:
            step(first.result()).add_done_callback(finish)
        except Exception as error:
            settle(last, error)

    first.add_done_callback(go_on)
    return last
