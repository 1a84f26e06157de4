"""A run's batch in a worker's hands: bound to the catalog, put to policy, and made safe to show."""

import copy
import logging
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from pydantic_core import to_json

from sayso_core.access.signing import keyed_hash
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import BoundCall, Kind
from sayso_core.actions.context import Context
from sayso_core.actions.found import Found
from sayso_core.errors import Ask, Code, Contended, Outdated, SaysoError, Unavailable
from sayso_core.lazy import lazy
from sayso_core.review.changes import Change, Preview, ReviewedEffect, Row
from sayso_core.review.paged import MAX_INLINE
from sayso_core.review.rulings import Reputation, Step
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import Activity, Doing
from sayso_core.text.logs import describe
from sayso_core.text.redaction import Figure, Redactor, masked_changes
from sayso_core.values import JsonObject
from sayso_policies import parties
from sayso_policies.rulings import Interrupted, Judgement, judge
from sayso_runs.control import reputation
from sayso_runs.runtime import StageRuntime
from sayso_workers.stages.effects import outbox
from sayso_workers.stages.reviews import paging

log = logging.getLogger("sayso")

ALREADY_SO = "That is already so. Nothing was changed."
_REPORT_EVERY = 0.2  # seconds
_REHEARSALS = 8  # A rehearsal that meets locks, or gives way to the app, is tried this often.

Shown = TypeVar("Shown", Change, Row)


class Batch:
    def __init__(self, runtime: StageRuntime, run: Record, calls: Sequence[Call]) -> None:
        self.runtime, self.run, self._calls = runtime, run, calls
        self._hidden_values: set[str] = set()
        self._possible_secrets: set[str] = set()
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
            secrets=self._hidden_values,
            possible_secrets=self._possible_secrets,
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
        with self.runtime.tables.transactions.rehearsal(ctx) as connection:
            preview = self.runtime.tables.rehearse(connection, ctx, self.of_kind("write"))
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
    def redactor(self) -> Redactor:
        redactor = Redactor()
        redactor.learn(self.run.request.submission.intent)
        for call in self._calls:
            redactor.learn(call.arguments, self.runtime.tables.hidden & call.arguments.keys())
        # Only validation tells which arguments are SecretStr, and it may be what has just failed.
        with suppress(Exception):
            redactor.learn([call.arguments.plain for call in self.calls if call.action.function])
        return redactor

    def shown(self, call: BoundCall) -> Call:
        hidden = () if call.action.table else self.runtime.tables.hidden
        arguments = self.redactor.value(call.arguments.json, hidden)
        return Call(id=call.id, name=call.action.name, arguments=arguments)

    def shown_value(self, source: BoundCall, value: Any) -> Any:
        """A table action leaves hidden columns out. App code may have copied one anywhere."""
        if isinstance(value, Found):
            return replace(value, records=self.redactor.value(value.records))
        return self.shown_from_app_code(value)

    def shown_from_app_code(self, value: Any) -> Any:
        unhidden = self._hider().value(value, self.runtime.tables.hidden)
        return self.redactor.value(unhidden)

    def shown_changes(self, changes: Sequence[Change]) -> tuple[Change, ...]:
        by_app_code = {call.id for call in self.calls if call.action.function}
        hider = self._hider()
        shown = []
        for change in changes:
            safe = change
            if self._hidden_values and change.action in by_app_code:
                safe = change.model_copy(update={"after": hider.value(change.after)})
            safe = self._redacted(safe, "before", "after")
            if paths := tuple(masked_changes(change.before, change.after, safe.before, safe.after)):
                safe = safe.model_copy(update={"masked_changes": paths})
            shown.append(safe)
        return tuple(shown)

    def shown_effects(self, effects: Sequence[ReviewedEffect]) -> tuple[ReviewedEffect, ...]:
        return tuple(
            ReviewedEffect(name=effect.name, arguments=self.shown_from_app_code(effect.arguments))
            for effect in effects
        )

    def _hider(self) -> Redactor:
        return Redactor(value for value in self._hidden_values if not isinstance(value, Figure))

    def shown_rows(self, rows: Sequence[Row]) -> tuple[Row, ...]:
        return tuple(self._redacted(row, "values") for row in rows)

    def _redacted(self, row: Shown, *parts: str) -> Shown:
        value = self.redactor.value
        return row.model_copy(update={p: value(getattr(row, p)) for p in ("key", "label", *parts)})

    def frozen(self) -> tuple[Call, ...]:
        """Return the calls with their ids and defaults, so that a default is drawn only once."""
        return tuple(
            call.call.model_copy(
                update={"id": call.id, "arguments": call.arguments.json | call.call.arguments}
            )
            for call in self.calls
        )

    def scrub(self, text: str) -> str:
        """Redact an error or a question, which an action may have built from anything it saw."""
        return Redactor(self._hidden_values | self._possible_secrets).text(self.redactor.text(text))

    def explain(self, error: BaseException) -> SaysoError:
        """Return the error that the requester sees.

        The exception's own words reach only the log.
        """
        if isinstance(error, Unavailable):
            raise error
        if isinstance(error, SaysoError):
            if error.code is Code.DATABASE_ERROR and error.__cause__:
                self.log_error("The database refused an action's statement.", error.__cause__)
            return SaysoError(error.code, self.scrub(error.message))
        self.log_error("An action raised.", error)
        return SaysoError(
            Code.ACTION_FAILED,
            f"{self.scrub(_action_of(error))} raised {type(error).__name__}, and nothing was "
            f"changed. The worker's log has the cause under the run id {self.run.id}.",
        )

    def log_error(self, event: str, error: BaseException) -> None:
        fields = describe(error)
        fields["error"] = self.scrub(fields["error"])
        log.error(event, extra={"run_id": self.run.id, "action": _action_of(error), **fields})


def _action_of(error: BaseException) -> str:
    return next(reversed(getattr(error, "__notes__", ())), "An action")


def _past_policies(fetch: Callable[[], Any]) -> Any:
    """A failure of Sayso's own, met while a policy looks, is not that policy's failure."""
    try:
        return fetch()
    except Exception as error:
        raise Interrupted(error) from None
