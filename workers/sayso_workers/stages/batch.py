"""A run's batch in a worker's hands: bound to the catalog, rehearsed and put to policy."""

import copy
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from pydantic_core import to_json

from sayso_core.access.signing import keyed_hash
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall, Kind
from sayso_core.actions.context import Context
from sayso_core.errors import Ask, Code, Contended, Outdated, SaysoError, Unavailable
from sayso_core.lazy import lazy
from sayso_core.limits import Limits
from sayso_core.review.changes import Preview
from sayso_core.review.paged import MAX_INLINE
from sayso_core.review.rulings import Reputation, Step
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import Activity, Doing
from sayso_core.text.redaction import Redactor, may_hold_secrets
from sayso_core.values import JsonObject
from sayso_policies import parties
from sayso_policies.rulings import Interrupted, Judgement, judge
from sayso_runs.control import reputation
from sayso_runs.runtime import StageRuntime
from sayso_workers.stages.effects import outbox
from sayso_workers.stages.reviews import paging

ALREADY_SO = "That is already so. Nothing was changed."
_REPORT_EVERY = 0.2  # seconds
_REHEARSALS = 8  # A rehearsal that meets locks, or gives way to the app, is tried this often.


class Batch:
    def __init__(self, runtime: StageRuntime, run: Record, calls: Sequence[Call]) -> None:
        self.runtime, self.run, self._calls = runtime, run, calls
        self.hidden_values: set[str] = set()
        self.possible_secrets: set[str] = set()
        self._reported_at = time.monotonic()

    @lazy
    def calls(self) -> list[BoundCall]:
        runtime, request = self.runtime, self.run.request
        try:
            return runtime.catalog_for(request).bind(self._calls, runtime.limits)
        except (SaysoError, Ask):
            # The calls may be right about a migration that this process has not noticed yet.
            if not runtime.tables.refresh():
                raise
        return runtime.catalog_for(request).bind(self._calls, runtime.limits)

    @property
    def only_writes(self) -> bool:
        return len(self.of_kind("write")) == len(self.calls)

    def of_kind(self, kind: Kind) -> list[BoundCall]:
        return [call for call in self.calls if call.action.kind == kind]

    @lazy
    def basis(self) -> str:
        """This hash changes if a deploy changes an action's code, or what its arguments come to."""
        return self.sign([(call.action.version, call.arguments.json) for call in self.calls])

    def sign(self, value: Any) -> str:
        return keyed_hash(self.runtime.secret, to_json(value)).hex()[:32]

    @lazy
    def facts(self) -> JsonObject:
        known = self.run.work.facts
        return self.runtime.store.facts.load(self.run) if known is None else known

    def context(self, *, rehearsing: bool = False) -> Context:
        run, request = self.run, self.run.request
        return Context(
            run_id=run.id,
            requester=run.requester,
            tenant=run.tenant,
            now=moment(run.work.resolved.now or run.now()),
            agent=request.agent,
            conversation=run.conversation,
            roles=self._roles,
            selection=request.submission.selection,
            facts=copy.deepcopy(self.facts) if self.facts else {},
            rehearsing=rehearsing,
            seed=UUID(self.sign(run.id)),
            inverse=self._inverse,
            report=partial(self.report, "rehearsing" if rehearsing else "committing"),
            secrets=self.hidden_values,
            possible_secrets=self.possible_secrets,
        )

    @lazy
    def _inverse(self) -> Any:
        return paging.load_inverse(self.runtime, self.run)

    @lazy
    def stored_preview(self) -> Preview | None:
        return paging.load_preview(self.runtime, self.run)

    def report(self, doing: Doing, done: int, total: int) -> None:
        """Tell those who wait how far a large batch has come."""
        if total > MAX_INLINE and time.monotonic() > self._reported_at + _REPORT_EVERY:
            self.runtime.report(self.run, Activity(doing=doing, done=done, total=total))
            self._reported_at = time.monotonic()

    @property
    def _roles(self) -> tuple[str, ...]:
        principal = self.run.request.principal
        return principal.roles if principal.name == self.run.requester else ()

    def rehearse(self) -> Preview:
        """Run the writes in a transaction that is rolled back, and return what they changed."""
        give_up = time.monotonic() + self.runtime.limits.batch_deadline / 2
        for attempt in range(_REHEARSALS):
            try:
                return self._rehearse_once()
            except Outdated:
                raise
            except Contended:
                if time.monotonic() > give_up:
                    break
                time.sleep(random.uniform(0.5, 1) * min(0.05 * 2**attempt, 2))
        raise SaysoError(
            Code.BUSY,
            "The rows are busy: other transactions kept needing them, and a request that nobody "
            "has approved gives way. Nothing was changed. Try again later, or with fewer rows.",
        )

    def _rehearse_once(self) -> Preview:
        ctx = self.context(rehearsing=True)
        deadline = time.monotonic() + self.runtime.limits.batch_deadline
        try:
            with self.runtime.tables.transactions.rehearsal(ctx) as connection:
                preview = self.runtime.tables.rehearse(connection, ctx, self.of_kind("write"))
        except Unavailable:
            # The database ends a session that idles for this long, which looks like an outage.
            if time.monotonic() > deadline:
                raise overran(self.runtime.limits) from None
            raise
        if effects := outbox.requested(self.runtime.effects, ctx):
            return preview.model_copy(update={"effects": effects})
        return preview

    def judge(self, calls: Sequence[BoundCall], rehearse: Callable[[], Preview]) -> Judgement:
        runtime, run = self.runtime, self.run

        def step(call: BoundCall, agent: str | None, requester: str = run.requester) -> Step:
            return Step(
                id=call.id,
                name=call.action.name,
                aliases=call.action.aliases,
                arguments=call.arguments.plain,
                requester=requester,
                tenant=run.tenant,
                run_id=run.id,
                agent=agent,
                roles=self._roles,
                facts=self.facts,
                writes=call.action.kind == "write",
                previewed=call.action.preview,
                rehearse=lambda: _past_policies(rehearse),
                look_up_reputation=lambda name: _past_policies(
                    lambda: self._reputation(agent, name)
                ),
            )

        named = runtime.agents.named
        steps, restricting = [], []
        for call in calls:
            for each in (call, *call.reads):
                steps += [step(each, agent) for agent in parties.authors(run, named, call)]
                restricting += [step(each, *party) for party in parties.sponsors(run)]
        return judge(steps, runtime.policies, runtime.default_confirm, restricting)

    def _reputation(self, agent: str | None, action: str) -> Reputation:
        if agent is None:
            return Reputation()
        known = reputation.look_up(self.runtime, self.run.tenant, agent)
        return known.get((agent, action), Reputation())

    @lazy
    def has_secrets(self) -> bool:
        """This is False only if the request and its arguments surely hold none."""
        try:
            valid = [(call.arguments.plain, call.arguments.json) for call in self.calls]
        except Exception:
            return True
        given, hidden = [call.arguments for call in self._calls], self.runtime.tables.hidden
        intent = self.run.request.submission.intent
        return not all(map(hidden.isdisjoint, given)) or may_hold_secrets([intent, given, valid])

    @lazy
    def redactor(self) -> Redactor:
        redactor = Redactor()
        if not self.has_secrets:
            return redactor
        redactor.learn(self.run.request.submission.intent)
        for call in self._calls:
            redactor.learn(call.arguments, self.runtime.tables.hidden & call.arguments.keys())
        # Only validation tells which arguments are SecretStr, and it may be what has just failed.
        with suppress(Exception):
            redactor.learn([call.arguments.plain for call in self.calls if call.action.function])
        return redactor

    def frozen(self) -> tuple[Call, ...]:
        """Return the calls with their ids and defaults, so that a default is drawn only once."""
        return tuple(
            call.call.model_copy(
                update={"id": call.id, "arguments": call.arguments.json | call.call.arguments}
            )
            for call in self.calls
        )


def overran(limits: Limits) -> SaysoError:
    seconds = limits.batch_deadline
    return SaysoError(Code.DEADLINE, f"The batch took over {seconds:g} s, and changed nothing.")


def _past_policies(fetch: Callable[[], Any]) -> Any:
    """A failure of Sayso's own, met while a policy looks, is not that policy's failure."""
    try:
        return fetch()
    except Exception as error:
        raise Interrupted(error) from None
