"""The front desk: every operation that a door offers, for callers that block and that do not.

Each returns a future. The busy ones are batched, so concurrent callers share round trips.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy.orm import Session

from sayso_core.access.identity import Acting, Principal
from sayso_core.errors import SaysoError
from sayso_core.models.conversations import Chat
from sayso_core.oversight.control import Inventory
from sayso_core.review.reviews import Decision
from sayso_core.state.records import Record
from sayso_core.state.runs import OPEN, WORKING, Events, Page, Run, State, Submission
from sayso_policies import access
from sayso_policies.views import view
from sayso_runs import cancel, conversations, follow_up, steer
from sayso_runs.access import tokens
from sayso_runs.access.idempotency import Idempotency
from sayso_runs.admission import Admission
from sayso_runs.batcher import Batcher, settle
from sayso_runs.control import kill_switch
from sayso_runs.control.desk import ControlDesk
from sayso_runs.decide import Ballot, decide
from sayso_runs.listing import list_runs
from sayso_runs.live.feed import Feed
from sayso_runs.live.watcher import Watcher
from sayso_runs.runtime import Runtime
from sayso_runs.submit import Draft, draft, submit

Answer = TypeVar("Answer")


def _views(
    callers: Sequence[Acting], outcomes: Sequence[Record | SaysoError]
) -> list[Run | SaysoError]:
    return [
        view(acting, outcome) if isinstance(outcome, Record) else outcome
        for acting, outcome in zip(callers, outcomes, strict=True)
    ]


class Desk(ControlDesk):
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.admission = Admission(runtime)
        self.idempotency = Idempotency(runtime)
        self.feed = Feed(runtime)
        self._watcher = Watcher(runtime)
        self._threads = ThreadPoolExecutor(16, "sayso-desk")
        self._submits = Batcher("submit", self._submit_all)
        self._ballots = Batcher("decide", self._decide_all)
        self._sign_ins = Batcher[tuple[str, str], Principal](
            "authenticate", lambda claims: tokens.authenticate(runtime.store, claims)
        )

    def close(self) -> None:
        self._watcher.close()
        self._threads.shutdown()
        for part in (self._submits, self._ballots, self._sign_ins, self.idempotency, self.feed):
            part.close()

    def end_waits(self) -> None:
        """As a server stops: those who wait get the run as it stands, and later ones must retry."""
        self._watcher.close()

    def later(self, work: Callable[[], Answer]) -> Future[Answer]:
        """Run something that blocks on one of the desk's threads."""
        return self._threads.submit(work)

    def authenticate(self, token: str) -> Future[Principal]:
        return self._sign_ins.ask(tokens.identify(token))

    def me(self, acting: Acting) -> Future[Principal]:
        return self.later(lambda: acting.principal)

    def submit(
        self,
        acting: Acting,
        submission: Submission,
        key: str | None = None,
        db: Session | Connection | None = None,
    ) -> Future[Run]:
        drafted = draft(self.runtime, acting, submission, key)
        if db is None:
            self._watcher.expect(drafted.run.id)
            return self._submits.ask((acting, drafted))
        # The caller's transaction belongs to the caller's thread.
        future: Future[Run] = Future()
        settle(future, _views([acting], submit(self.runtime, self.admission, [drafted], db))[0])
        return future

    def get(
        self, acting: Acting, run_id: str, wait: float = 0, until_ended: bool = False
    ) -> Future[Run]:
        """Waits while the run is queued or approved, or else until it has ended."""
        waiting = OPEN if until_ended else WORKING

        def look(found: Record | None, is_last: bool) -> Run | None:
            run = access.readable(acting, found)
            return view(acting, run) if is_last or run.state not in waiting else None

        return self._watcher.wait(run_id, look, wait)

    def events(self, acting: Acting, run_id: str, after: int, wait: float) -> Future[Events]:
        """Waits until there are events past the first `after`."""

        def look(found: Record | None, is_last: bool) -> Events | None:
            run = access.readable(acting, found)
            if run.event_count <= after and run.state in OPEN:
                return Events(events=(), ended=False) if is_last else None
            events = self.runtime.store.queries.events(run_id, after)
            if not access.sees_details(acting, run):
                events = [event.without_text() for event in events]
            return Events(events=tuple(events), ended=run.state not in OPEN)

        return self._watcher.wait(run_id, look, wait, every_change=True)

    def runs(
        self, acting: Acting, state: State | None, decidable: bool, after: str | None, limit: int
    ) -> Future[Page]:
        return self.later(lambda: list_runs(self.runtime, acting, state, decidable, after, limit))

    def decide(self, acting: Acting, run_id: str, decision: Decision) -> Future[Run]:
        return self._ballots.ask(Ballot(acting.principal, run_id, decision))

    def cancel(self, acting: Acting, run_id: str, reason: str) -> Future[Run]:
        return self.later(lambda: view(acting, cancel.cancel(self.runtime, acting, run_id, reason)))

    def undo(self, acting: Acting, run_id: str, reason: str, key: str | None = None) -> Future[Run]:
        return self._start(
            acting, lambda: follow_up.undo(self.runtime, acting, run_id, reason, key)
        )

    def retry(
        self, acting: Acting, run_id: str, reason: str, key: str | None = None
    ) -> Future[Run]:
        return self._start(
            acting, lambda: follow_up.retry(self.runtime, acting, run_id, reason, key)
        )

    def settle(
        self,
        acting: Acting,
        run_id: str,
        effect_id: str,
        outcome: follow_up.Settlement,
        reason: str,
    ) -> Future[Run]:
        said = (run_id, effect_id, outcome, reason)
        return self.later(
            lambda: view(acting, follow_up.settle_effect(self.runtime, acting, *said))
        )

    def steer(self, acting: Acting, run_id: str, text: str) -> Future[Run]:
        return self.later(lambda: view(acting, steer.steer(self.runtime, acting, run_id, text)))

    def messages(self, acting: Acting, conversation: str) -> Future[Chat]:
        return self.later(lambda: conversations.messages(self.runtime, acting, conversation))

    def forget(self, acting: Acting, conversation: str, reason: str) -> Future[Chat]:
        return self.later(lambda: conversations.forget(self.runtime, acting, conversation, reason))

    def halt(self, acting: Acting, agent: str | None, reason: str) -> Future[Inventory]:
        return self.later(lambda: kill_switch.halt(self.runtime, acting, agent, reason))

    def restore(self, acting: Acting, agent: str | None, reason: str) -> Future[Inventory]:
        return self.later(lambda: kill_switch.restore(self.runtime, acting, agent, reason))

    def inventory(self, acting: Acting, agent: str | None) -> Future[Inventory]:
        return self.later(lambda: kill_switch.inventory(self.runtime, acting, agent))

    def _start(self, acting: Acting, make_draft: Callable[[], Draft]) -> Future[Run]:
        return self.later(lambda: self._submits.ask((acting, make_draft())).result())

    def _submit_all(self, asked: list[tuple[Acting, Draft]]) -> list[Run | SaysoError]:
        outcomes = submit(self.runtime, self.admission, [drafted for _, drafted in asked])
        return _views([acting for acting, _ in asked], outcomes)

    def _decide_all(self, ballots: list[Ballot]) -> list[Run | SaysoError]:
        return _views([ballot.voter for ballot in ballots], decide(self.runtime, ballots))
