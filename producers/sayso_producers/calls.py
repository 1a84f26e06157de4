"""Every client call, written once and without I/O: it yields requests and is sent their answers."""

import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from sayso_core.access.identity import Principal
from sayso_core.actions.calls import Call
from sayso_core.errors import Code, SaysoError
from sayso_core.models.conversations import Chat
from sayso_core.oversight.control import Inventory
from sayso_core.review.reviews import Decision, Review
from sayso_core.state.runs import OPEN, WORKING, Page, Run, Selection, State, Submission
from sayso_core.values import JsonObject, problems

Answer = TypeVar("Answer")
Model = TypeVar("Model", bound=BaseModel)

LONGEST_WAIT = 30  # seconds for one request, which proxies tolerate


@dataclass(frozen=True, slots=True)
class Request:
    operation: str  # a method of the Desk, which each door knows the route of
    returns: type[BaseModel]
    arguments: dict[str, Any] = field(default_factory=dict)
    requester: str | None = None
    conversation: str | None = None


Steps = Generator[Request, Any, Answer]


def checked(model: type[Model], **fields: Any) -> Model:
    try:
        return model.model_validate({name: v for name, v in fields.items() if v is not None})
    except ValidationError as error:
        raise SaysoError(Code.INVALID_REQUEST, problems(error)) from None


def id_of(run: Run | str) -> str:
    return run if isinstance(run, str) else run.id


def submit(
    intent: str | None = None,
    *,
    actions: Sequence[Call | JsonObject] | None = None,
    requester: str | None = None,
    conversation: str | None = None,
    agent: str | None = None,
    selection: Selection | JsonObject | None = None,
    context: JsonObject | str | None = None,
    supersedes: Run | str | None = None,
    answer: type[BaseModel] | None = None,
    key: str | None = None,
    db: Any = None,
    **more: Any,
) -> Steps[Run]:
    """Start a run. The same `key` gives the same run. With `db`, it starts when that commits."""
    if answer:
        more["answer_schema"] = answer.model_json_schema()
    submission = checked(
        Submission,
        intent=intent,
        actions=actions,
        requester=requester,
        conversation=conversation,
        agent=agent,
        selection=selection,
        context=context,
        supersedes=supersedes and id_of(supersedes),
        **more,
    )
    arguments = {"submission": submission, "key": key, "db": db}
    run: Run = yield Request("submit", Run, arguments, requester, conversation)
    return run


def ask(intent: str | None = None, *, timeout: float = 60, **options: Any) -> Steps[Run]:
    """Submit, and wait until the run is parked or has ended. `answer` types `result.answer`."""
    run = yield from submit(intent, **options)
    run = yield from wait(run, timeout=timeout, requester=options.get("requester"))
    if (model := options.get("answer")) and run.result and run.result.answer is not None:
        typed = {"answer": model.model_validate(run.result.answer)}
        return run.model_copy(update={"result": run.result.model_copy(update=typed)})
    return run


def get(
    run: Run | str, *, requester: str | None = None, conversation: str | None = None
) -> Steps[Run]:
    """The run as it stands."""
    found: Run = yield Request("get", Run, {"run_id": id_of(run)}, requester, conversation)
    return found


def wait(
    run: Run | str,
    *,
    timeout: float = 60,
    until_ended: bool = False,
    requester: str | None = None,
    conversation: str | None = None,
) -> Steps[Run]:
    """Wait until the run is parked or has ended. Raise TimeoutError, and the run goes on."""
    deadline = time.monotonic() + timeout
    while True:
        seconds = max(0, min(deadline - time.monotonic(), LONGEST_WAIT))
        arguments = {"run_id": id_of(run), "wait": seconds, "until_ended": until_ended}
        found: Run = yield Request("get", Run, arguments, requester, conversation)
        if found.state not in (OPEN if until_ended else WORKING):
            return found
        if time.monotonic() >= deadline:
            raise TimeoutError(f"The run {found.id} is still {found.state} after {timeout:g} s.")


def runs(
    state: State | str | None = None,
    *,
    decidable: bool = False,
    after: str | None = None,
    limit: int = 50,
    requester: str | None = None,
    conversation: str | None = None,
) -> Steps[Page]:
    """A page of runs. With `decidable`, the reviews that wait for this caller."""
    if state and state not in list(State):
        raise SaysoError(Code.INVALID_REQUEST, f"state: must be one of {', '.join(State)}")
    wanted = State(state) if state else None
    arguments = {"state": wanted, "decidable": decidable, "after": after, "limit": limit}
    page: Page = yield Request("runs", Page, arguments, requester, conversation)
    return page


def decision_on(shown: Run | Review, verdict: str, **said: Any) -> tuple[str, Decision]:
    """The digest is computed from what the caller was shown, so only that can be approved."""
    review = shown.review if isinstance(shown, Run) else shown
    if review is None:
        raise SaysoError(Code.SETTLED, "The run has no review. Wait until it is parked.")
    return review.run_id, checked(Decision, verdict=verdict, digest=review.compute_digest(), **said)


def approve(
    shown: Run | Review,
    reason: str = "Approved.",
    *,
    only: Sequence[str] | None = None,
    edit: Mapping[str, JsonObject] | None = None,
    requester: str | None = None,
    conversation: str | None = None,
) -> Steps[Run]:
    """Approve the review, or only some of its actions or changes, or edit it for a new one."""
    said = {"only": only, "edit": edit, "requester": requester, "conversation": conversation}
    return (yield from decide(*decision_on(shown, "approve", reason=reason, **said)))


def reject(
    shown: Run | Review,
    reason: str,
    *,
    requester: str | None = None,
    conversation: str | None = None,
) -> Steps[Run]:
    """Reject the review, which cancels the run."""
    said = {"reason": reason, "requester": requester, "conversation": conversation}
    return (yield from decide(*decision_on(shown, "reject", **said)))


def decide(run: Run | str, decision: Decision) -> Steps[Run]:
    """Send a decision whose digest was worked out elsewhere."""
    arguments = {"run_id": id_of(run), "decision": decision}
    decided: Run = yield Request(
        "decide", Run, arguments, decision.requester, decision.conversation
    )
    return decided


def _on_run(operation: str, run: Run | str, requester: str | None, **arguments: Any) -> Steps[Run]:
    answer: Run = yield Request(operation, Run, {"run_id": id_of(run), **arguments}, requester)
    return answer


def cancel(
    run: Run | str, reason: str = "No longer wanted.", *, requester: str | None = None
) -> Steps[Run]:
    """Once this returns, the run will not commit."""
    return _on_run("cancel", run, requester, reason=reason)


def undo(
    run: Run | str, reason: str = "Undo.", *, key: str | None = None, requester: str | None = None
) -> Steps[Run]:
    """Start a new run that reverses an executed one."""
    return _on_run("undo", run, requester, reason=reason, key=key)


def retry(
    run: Run | str, reason: str = "Retry.", *, key: str | None = None, requester: str | None = None
) -> Steps[Run]:
    """Start a new run with the batch of one that expired."""
    return _on_run("retry", run, requester, reason=reason, key=key)


def settle(
    run: Run | str, effect_id: str, outcome: Literal["done", "retry", "skip"], reason: str
) -> Steps[Run]:
    """Say what became of an uncertain effect."""
    return _on_run("settle", run, None, effect_id=effect_id, outcome=outcome, reason=reason)


def steer(run: Run | str, text: str, *, requester: str | None = None) -> Steps[Run]:
    """Tell the run's model something more while it works."""
    return _on_run("steer", run, requester, text=text)


def messages(conversation: str, *, requester: str | None = None) -> Steps[Chat]:
    """What has been said in a conversation."""
    chat: Chat = yield Request("messages", Chat, {"conversation": conversation}, requester)
    return chat


def forget(
    conversation: str, reason: str = "Forget it.", *, requester: str | None = None
) -> Steps[Chat]:
    """Erase a conversation and its facts."""
    arguments = {"conversation": conversation, "reason": reason}
    chat: Chat = yield Request("forget", Chat, arguments, requester)
    return chat


def _on_switch(operation: str, **arguments: Any) -> Steps[Inventory]:
    answer: Inventory = yield Request(operation, Inventory, arguments)
    return answer


def halt(reason: str, *, agent: str | None = None) -> Steps[Inventory]:
    """Stop the whole tenant, or one agent. Once this returns, nothing that it covers commits."""
    return _on_switch("halt", agent=agent, reason=reason)


def restore(reason: str, *, agent: str | None = None) -> Steps[Inventory]:
    """Take new runs again. Nothing that was stopped comes back."""
    return _on_switch("restore", agent=agent, reason=reason)


def inventory(*, agent: str | None = None) -> Steps[Inventory]:
    """The kill switches that are on, and what a halt would clean up."""
    return _on_switch("inventory", agent=agent)


def me() -> Steps[Principal]:
    """The caller's name, tenant, scopes and roles."""
    principal: Principal = yield Request("me", Principal)
    return principal
