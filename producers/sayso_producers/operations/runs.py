"""The operations on runs and reviews."""

import time
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict, Unpack

from pydantic import BaseModel

from sayso_core import inputs
from sayso_core.actions.calls import Call
from sayso_core.actions.suggestions import Suggestions
from sayso_core.errors import Code, SaysoError
from sayso_core.review.changes import ChangePage, Row
from sayso_core.review.reviews import Decision, Review
from sayso_core.state.runs import OPEN, WORKING, Events, Page, Run, Selection, State, Submission
from sayso_core.values import JsonObject
from sayso_producers.declaring import Arguments, ClientMethod, Operation, Steps, id_of, operation

LONGEST_POLL = 30  # Proxies tolerate this many seconds of waiting in one request.

_STARTS_RUN = {"tag": "runs", "status": 202, "starts_run": True}

# A stream has many answers, so its route and its client methods are written by hand.
EVENTS = Operation(
    name="events",
    method="GET",
    path="/v1/runs/{run_id}/events",
    takes=inputs.EventsQuery,
    returns=Events,
    silence=15,
)


class ActingFor(TypedDict, total=False):
    """A backend with the scope `act_as` names the person whom it acts for."""

    requester: str | None
    conversation: str | None


def decision_on(shown: Run | Review, verdict: str, **fields: Any) -> tuple[str, Decision]:
    """The digest is computed from what the caller was shown, so only that can be approved."""
    review = shown.review if isinstance(shown, Run) else shown
    if review is None:
        raise SaysoError(Code.SETTLED, "The run has no review. Wait until it is parked.")
    digest = review.compute_digest()
    return review.run_id, inputs.checked(Decision, verdict=verdict, digest=digest, **fields)


class RunOperations:
    @operation("POST /v1/runs", Submission, Run, **_STARTS_RUN)
    def submit(
        self,
        /,
        intent: str | None = None,
        *,
        actions: Sequence[Call | JsonObject] | None = None,
        requester: str | None = None,
        conversation: str | None = None,
        agent: str | None = None,
        selection: Selection | JsonObject | None = None,
        context: JsonObject | str | None = None,
        supersedes: Run | str | None = None,
        follows: Run | str | None = None,
        answer: type[BaseModel] | None = None,
        key: str | None = None,
        db: Any = None,
        **more: Any,
    ) -> Arguments:
        """Start a run from an `intent`, or from `actions`, which skips the model. It needs `submit`."""  # noqa: E501
        return {
            "intent": intent,
            "actions": actions,
            "requester": requester,
            "conversation": conversation,
            "agent": agent,
            "selection": selection,
            "context": context,
            "supersedes": supersedes and id_of(supersedes),
            "follows": follows and id_of(follows),
            "answer_schema": answer and answer.model_json_schema(),
            "key": key,
            "db": db,
            **more,
        }

    @operation("GET /v1/runs/{run_id}", inputs.RunQuery, Run, tag="runs", openapi_id="get_run")
    def get(
        self,
        run: Run | str,
        *,
        wait: float = 0,
        until_ended: bool = False,
        **acting: Unpack[ActingFor],
    ) -> Arguments:
        """Waits up to `wait` seconds (300 at most) while the run is queued or approved.

        With `until_ended` it also waits while the run is parked. Someone else's run needs `read`.
        """
        return {"run_id": id_of(run), "wait": wait, "until_ended": until_ended, **acting}

    @operation("POST /v1/runs/{run_id}/decisions", Decision, Run, tag="runs")
    def decide(self, run: Run | str, decision: Decision) -> Arguments:
        """Answer the run's review. It needs `approve`, unless the review is the requester's."""
        return {"run_id": id_of(run), **dict(decision)}

    @operation("GET /v1/runs", inputs.RunsQuery, Page, tag="runs", openapi_id="list_runs")
    def runs(
        self,
        state: State | str | None = None,
        *,
        q: str | None = None,
        person: str | None = None,
        mine: bool = False,
        in_conversation: str | None = None,
        table: str | None = None,
        key: Any = None,
        kind: Literal["change", "lookup"] | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        decidable: bool = False,
        after: str | None = None,
        limit: int = 50,
        **acting: Unpack[ActingFor],
    ) -> Arguments:
        """Search runs: the newest first, or parked runs by expiry. The first page has the `total`.

        If over 10,000 runs match, it has `more_than` instead, unless they are parked runs.
        Without `read`, it finds only the caller's own.
        """
        whose = {"person": person, "mine": mine, "in_conversation": in_conversation}
        about = {"q": q, "table": table, "key": key, "kind": kind}
        when = {"state": state, "decidable": decidable, "since": since, "until": until}
        return {**whose, **about, **when, "after": after, "limit": limit, **acting}

    @operation("GET /v1/runs/{run_id}/changes", inputs.ChangesQuery, ChangePage, tag="runs")
    def changes(
        self,
        run: Run | str,
        *,
        of: Literal["review", "receipt"] | None = None,
        q: str | None = None,
        group: str | None = None,
        table: str | None = None,
        key: Any = None,
        after: str | None = None,
        limit: int = 100,
        **acting: Unpack[ActingFor],
    ) -> Arguments:
        """Return the rows that the run changed or would change.

        Another's needs `audit` or `approve`.
        """
        about = {"run_id": id_of(run), "of": of, "q": q, "group": group, "table": table, "key": key}
        return {**about, "after": after, "limit": limit, **acting}

    @operation("GET /v1/runs/{run_id}/changes/{change_id}/row", inputs.ActingQuery, Row, tag="runs")
    def whole_row(self, run: Run | str, change_id: str, **acting: Unpack[ActingFor]) -> Arguments:
        """Return every exposed column of a row that the run's open review changes, as it is now."""
        return {"run_id": id_of(run), "change_id": change_id, **acting}

    @operation("POST /v1/runs/{run_id}/cancel", inputs.OnBehalf, Run, tag="runs")
    def cancel(
        self, run: Run | str, reason: str = "No longer wanted.", *, requester: str | None = None
    ) -> Arguments:
        """Once this succeeds, the run will not commit. Someone else's run needs `revoke`."""
        return {"run_id": id_of(run), "reason": reason, "requester": requester}

    @operation("POST /v1/runs/{run_id}/undo", inputs.OnBehalf, Run, **_STARTS_RUN)
    def undo(
        self,
        run: Run | str,
        reason: str = "Undo.",
        *,
        key: str | None = None,
        requester: str | None = None,
    ) -> Arguments:
        """Start a run that reverses an executed one. It needs `submit`."""
        return {"run_id": id_of(run), "reason": reason, "key": key, "requester": requester}

    @operation("POST /v1/runs/{run_id}/retry", inputs.OnBehalf, Run, **_STARTS_RUN)
    def retry(
        self,
        run: Run | str,
        reason: str = "Retry.",
        *,
        key: str | None = None,
        requester: str | None = None,
    ) -> Arguments:
        """Start a run with the batch of one whose review expired. It needs `submit`."""
        return {"run_id": id_of(run), "reason": reason, "key": key, "requester": requester}

    @operation("POST /v1/runs/{run_id}/answer", inputs.Answering, Run, **_STARTS_RUN)
    def answer(
        self,
        run: Run | str,
        text: str | None = None,
        *,
        choice: int | None = None,
        key: str | None = None,
        requester: str | None = None,
    ) -> Arguments:
        """Answer a run's question in words, or by a choice's number from 1. It needs `submit`."""
        given = {"text": text, "choice": choice}
        return {"run_id": id_of(run), **given, "key": key, "requester": requester}

    @operation("GET /v1/suggestions", inputs.AgentQuery, Suggestions, tag="runs")
    def suggestions(self, *, agent: str | None = None) -> Arguments:
        """Example requests, and the names of the tables and columns that the caller may use."""
        return {"agent": agent}

    @operation("POST /v1/runs/{run_id}/effects/{effect_id}/settle", inputs.Settle, Run, tag="runs")
    def settle(
        self, run: Run | str, effect_id: str, outcome: inputs.Settlement, reason: str
    ) -> Arguments:
        """Say what became of an uncertain effect. It needs `revoke`."""
        return {"run_id": id_of(run), "effect_id": effect_id, "outcome": outcome, "reason": reason}

    # The methods below have no route of their own. They are made of the operations above.

    @ClientMethod
    def wait(
        self,
        run: Run | str,
        *,
        timeout: float = 60,
        until_ended: bool = False,
        requester: str | None = None,
        conversation: str | None = None,
    ) -> Steps[Run]:
        """Wait until the run is parked or has ended. After a TimeoutError, the run goes on."""
        deadline = time.monotonic() + timeout
        while True:
            found = yield from RunOperations.get.steps(
                self,
                run,
                wait=max(0, min(deadline - time.monotonic(), LONGEST_POLL)),
                until_ended=until_ended,
                requester=requester,
                conversation=conversation,
            )
            if found.state not in (OPEN if until_ended else WORKING):
                return found
            if time.monotonic() >= deadline:
                message = f"The run {found.id} is still {found.state} after {timeout:g} s."
                raise TimeoutError(message)

    @ClientMethod
    def ask(
        self, /, intent: str | None = None, *, timeout: float = 60, **options: Any
    ) -> Steps[Run]:
        """Submit, and wait until the run is parked or has ended. `answer` types `result.answer`."""
        run = yield from RunOperations.submit.steps(self, intent, **options)
        requester = options.get("requester")
        run = yield from RunOperations.wait.steps(self, run, timeout=timeout, requester=requester)
        if (model := options.get("answer")) and run.result and run.result.answer is not None:
            typed = {"answer": model.model_validate(run.result.answer)}
            return run.model_copy(update={"result": run.result.model_copy(update=typed)})
        return run

    @ClientMethod
    def approve(
        self,
        shown: Run | Review,
        reason: str = "Approved.",
        *,
        only: Sequence[str] | None = None,
        without: Sequence[str] | None = None,
        edit: Mapping[str, JsonObject] | None = None,
        **acting: Unpack[ActingFor],
    ) -> Steps[Run]:
        """Approve the review, or only some of its actions or changes, or edit it for a new one."""
        decided = decision_on(
            shown, "approve", reason=reason, only=only, without=without, edit=edit, **acting
        )
        return RunOperations.decide.steps(self, *decided)

    @ClientMethod
    def reject(self, shown: Run | Review, reason: str, **acting: Unpack[ActingFor]) -> Steps[Run]:
        """Reject the review, which cancels the run."""
        decided = decision_on(shown, "reject", reason=reason, **acting)
        return RunOperations.decide.steps(self, *decided)
