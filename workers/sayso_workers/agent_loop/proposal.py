"""A run while its agents work on it, and each agent's share of the work."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.actions.choices import Choice
from sayso_core.actions.found import Omitted
from sayso_core.lazy import lazy
from sayso_core.models.agents import Agent, Guardrail
from sayso_core.models.providers import Message
from sayso_core.state.events import EventKind
from sayso_core.state.records import Record
from sayso_core.state.runs import RunError
from sayso_core.values import JsonObject
from sayso_runs.runtime import StageRuntime
from sayso_workers.agent_loop.secrets import Secrets
from sayso_workers.agent_loop.text_stream import TextStream

# This stores a claimed run's new events at once, and returns the run without them.
Publish = Callable[[Record], Record]
Found = TypeVar("Found")

# Events of a stage that takes fewer seconds than this are stored with its transition.
PUBLISH_AFTER = 0.1


class Proposal:
    """A run while its agents work on it. Only the model loop's thread changes it."""

    def __init__(self, runtime: StageRuntime, run: Record, publish: Publish) -> None:
        self.runtime, self.run, self._publish = runtime, run, publish
        self.secrets = Secrets(run.request.submission.intent or "")
        overrides, most = run.request.submission.overrides, runtime.limits.turns
        self.most_turns = min(most, overrides.turns or most) if overrides else most
        self.stream: TextStream | None = None
        self._timer: asyncio.TimerHandle | None = None

    @lazy
    def reading(self) -> asyncio.Lock:
        """Agents side by side take turns at look-ups, since any of those may change the facts."""
        return asyncio.Lock()

    def run_for(self, task: "Task") -> Record:
        """Return the run with only the child agents that this task is, or works for."""
        return (
            self.run.with_proposed(children=task.lineage)
            if self.run.work.proposed.children
            else self.run
        )

    def keep(self, task: "Task") -> None:
        self.run = self.run.with_proposed(
            transcript=tuple(task.transcript),
            refusal=task.refusal,
            records=task.records,
            omitted=task.omitted,
            pending=task.pending,
        )

    def emit(self, kind: EventKind, /, **data: Any) -> None:
        self.run = self.run.with_event(kind, **data)
        self.publish_soon()

    def publish_soon(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(
            PUBLISH_AFTER, self._flush
        )

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _flush(self) -> None:
        self._timer = None
        if self.stream and (text := self.stream.take()):
            self.run = self.run.with_event("text", text=text)
        if self.run.events:
            self.run = self._publish(self.run)


class TriedFind(NamedTuple):
    results: list[Any]
    facts: JsonObject
    seconds: float


@dataclass(kw_only=True, slots=True)
class Task:
    """One agent's share: the run's own agent, a child of it, or a step of a pipeline."""

    agent: Agent
    catalog: Catalog
    intent: str
    lineage: tuple[str, ...] = ()  # These agents lead from the first child down to this one.
    history: Sequence[Message] = ()
    given: str = ""  # These are the answers of earlier steps.
    answers_caller: bool = False  # If it is true, the agent's words stream to the caller.
    answer_schema: JsonObject | None = None  # The caller's schema wins over the agent's.
    output_guardrails: Sequence[Guardrail] = ()
    transcript: list[Message] = field(default_factory=list)
    turns: int = 0
    refusal: RunError | None = None
    records: list[Any] | None = None
    omitted: Omitted | None = None
    pending: tuple[Call, ...] = ()  # Its children have proposed these writes.
    # The checks of this turn's values made these finds, so that the turn need not repeat one.
    tried: dict[str, TriedFind] = field(default_factory=dict)

    @property
    def label(self) -> dict[str, str]:
        """Return the fields that mark the events of a child or a step."""
        return {"agent": self.agent.name} if self.lineage else {}

    @property
    def steering(self) -> list[str]:
        return [message.text for message in self.transcript if message.role == "user"]

    @property
    def request(self) -> str:
        """Return all that the agent has been asked."""
        return "\n".join([self.intent, *self.steering]) if self.transcript else self.intent


@dataclass(kw_only=True, slots=True)
class Conclusion:
    """What a task came to: a batch, an answer or a question. Its words are safe to show."""

    calls: tuple[Call, ...] = ()
    text: str = ""
    question: str = ""
    choices: Sequence[Choice] = ()
    answer: Any = None
    records: list[Any] | None = None
    omitted: Omitted | None = None


def merged(earlier: Sequence[Call], later: Sequence[Call]) -> tuple[Call, ...]:
    """A write that two agents both propose is one write."""
    known = [(call.name, call.arguments) for call in earlier]
    return (*earlier, *(call for call in later if (call.name, call.arguments) not in known))


async def together(work: Iterable[Coroutine[Any, Any, Found]]) -> list[Found]:
    """Run the work concurrently. The first task to fail stops the others."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
