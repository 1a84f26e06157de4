"""The desk's operations for the people who answer for the agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from sayso_core.access.delegations import Delegation, Delegations, Grant, GrantRequest
from sayso_core.access.identity import Acting
from sayso_core.oversight.audit import AuditPage, AuditSearch
from sayso_core.oversight.overview import Fleet, Offer, Snapshot
from sayso_core.oversight.plans import Plan, PlanRequest
from sayso_core.state.runs import Run
from sayso_policies.views import view
from sayso_runs.admission import Admission
from sayso_runs.batcher import settle
from sayso_runs.control import audit, delegations, fleet, plans, snapshot
from sayso_runs.runtime import Runtime

Answer = TypeVar("Answer")
Next = TypeVar("Next")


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


class ControlDesk(ABC):
    runtime: Runtime
    admission: Admission

    @abstractmethod
    def later(self, work: Callable[[], Answer]) -> Future[Answer]: ...

    @abstractmethod
    def get(
        self, acting: Acting, run_id: str, wait: float = 0, until_ended: bool = False
    ) -> Future[Run]: ...

    def plan(self, acting: Acting, request: PlanRequest) -> Future[Plan]:
        runtime = self.runtime
        begun = self.later(lambda: plans.begin(runtime, self.admission, acting, request))
        ended = _then(begun, lambda id: self.get(acting, id, runtime.limits.batch_deadline, True))
        return _then(ended, lambda run: self.later(lambda: plans.collect(runtime, run.id)))

    def get_plan(self, acting: Acting, plan_id: str) -> Future[Plan]:
        return self.later(lambda: plans.get(self.runtime, acting, plan_id))

    def execute_plan(self, acting: Acting, plan_id: str, reason: str) -> Future[Run]:
        return self._start_plan(acting, plan_id, reason, for_review=False)

    def review_plan(self, acting: Acting, plan_id: str, reason: str) -> Future[Run]:
        return self._start_plan(acting, plan_id, reason, for_review=True)

    def _start_plan(self, acting: Acting, id: str, reason: str, *, for_review: bool) -> Future[Run]:
        said = (self.runtime, self.admission, acting, id, reason)
        return self.later(lambda: view(acting, plans.start(*said, for_review=for_review)))

    def catalog(self, acting: Acting, agent: str | None) -> Future[Offer]:
        return self.later(lambda: snapshot.catalog(self.runtime, acting, agent))

    def snapshot(self, acting: Acting) -> Future[Snapshot]:
        return self.later(lambda: snapshot.snapshot(self.runtime, acting))

    def fleet(self, acting: Acting, window: str) -> Future[Fleet]:
        return self.later(lambda: fleet.fleet(self.runtime, acting, window))

    def audit(self, acting: Acting, search: AuditSearch) -> Future[AuditPage]:
        return self.later(lambda: audit.search(self.runtime, acting, search))

    def timeline(self, acting: Acting, run_id: str) -> Future[AuditPage]:
        return self.later(lambda: audit.timeline(self.runtime, acting, run_id))

    def grant(self, acting: Acting, request: GrantRequest) -> Future[Grant]:
        return self.later(lambda: delegations.grant(self.runtime, acting, request))

    def delegations(self, acting: Acting, after: str | None) -> Future[Delegations]:
        return self.later(lambda: delegations.live(self.runtime, acting, after))

    def revoke(self, acting: Acting, delegation_id: str, reason: str) -> Future[Delegation]:
        return self.later(lambda: delegations.revoke(self.runtime, acting, delegation_id, reason))
