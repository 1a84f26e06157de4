"""What a provider is asked, and what it answers. Everything in a prompt is already redacted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Action
from sayso_core.actions.choices import Choice
from sayso_core.errors import Code, SaysoError
from sayso_core.state.runs import Attachment, Selection
from sayso_core.values import JsonObject, Value


class Message(Value):
    """One entry of the model's transcript."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[Call, ...] = ()  # An assistant's message has calls, each with an id.
    call_id: str | None = None  # A tool message answers this call.
    failed: bool = False  # The tool message reports an error.
    question: bool = False  # The assistant's text asked the requester something.
    choices: tuple[Choice, ...] = ()  # These came with the question.
    opaque: Any = None  # This comes from the Reply, and is for the provider that wrote it.


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # The vendor had cached this much of the input.
    cost: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    intent: str
    # These are the conversation's earlier runs, the intent, and then this run's turns.
    messages: Sequence[Message]
    actions: Sequence[Action]  # A provider reads only their names, descriptions and schemas.
    catalog: Sequence[Action] | None = None  # The run may use all of these. `actions` may be fewer.
    instructions: str = ""
    # The context changes from run to run, so it goes after what a vendor can cache.
    context: str = ""
    selection: Selection | None = None
    attachments: Sequence[Attachment] = ()  # Attachments belong to the intent's message.
    answer_schema: JsonObject | None = None
    on_text: Callable[[str], None] | None = None  # This is given the text as it streams.


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """A reply has calls, text or a question. With none, the run ends on its last result."""

    calls: Sequence[Call] = ()
    text: str = ""
    question: str = ""
    choices: Sequence[Choice] = ()  # These come with the question.
    # The values were copied from the request, so Sayso checks them against the data.
    as_typed: bool = False
    usage: Usage | None = None
    opaque: Any = None  # The vendor wants this JSON back on the next turn.


class Provider(Protocol):
    async def propose(self, prompt: Prompt) -> Reply:
        """Make one model call, or raise ProviderError."""


@runtime_checkable
class PydanticAIModel(Protocol):
    """A model of Pydantic AI, described so that the library need not be imported."""

    @property
    def model_name(self) -> str: ...

    def request(self, *arguments: Any, **keywords: Any) -> Any: ...


class ProviderError(SaysoError):
    def __init__(
        self,
        message: str,
        *,
        code: Code = Code.PROVIDER_FAILED,
        retryable: bool = False,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(code, message, retry_after=retry_after)
        self.retryable = retryable
        self.usage = usage  # Budgets are charged for a reply that came but cannot be used.
