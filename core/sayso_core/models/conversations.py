"""What is remembered of a conversation, for a model and for a person. All of it is redacted."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from sayso_core.actions.choices import Choice
from sayso_core.errors import Code
from sayso_core.models.providers import Message
from sayso_core.state.runs import State
from sayso_core.values import Value


class ConversationKey(NamedTuple):
    tenant: str
    requester: str
    conversation: str


class Ending(Value):
    """How a run ended, or how it stands."""

    state: State
    text: str = ""
    question: bool = False
    choices: tuple[Choice, ...] = ()
    code: Code | None = None


class Exchange(Value):
    """One run's part in a conversation."""

    run_id: str
    at: datetime
    said: tuple[str, ...]  # This is the intent, and then any steering.
    # Look-ups and their results stay here until they are compacted.
    steps: tuple[Message, ...] = ()
    ending: Ending | None = None  # This is copied from the run once it has ended.


class ChatMessage(Value):
    """What a person sees. Unlike a model's `Message`, it holds no calls or results."""

    run_id: str
    at: datetime
    role: Literal["user", "assistant"]
    text: str
    state: State | None = None  # An assistant's message carries its run's state.
    question: bool = False
    choices: tuple[Choice, ...] = ()
    code: Code | None = None


class Chat(Value):
    conversation: str
    messages: tuple[ChatMessage, ...] = ()
    more: bool = False  # Earlier runs have left its memory. A search of runs still finds them.


class ConversationInfo(Value):
    """All that an operator is shown of a conversation."""

    requester: str
    conversation: str
    runs: int
    size: int  # The size is in stored characters.
    updated_at: datetime


class Memory(Protocol):
    """A memory is called on worker threads, so it may block."""

    def recall(self, key: ConversationKey) -> Sequence[Exchange]:
        """Return the exchanges that have not expired, oldest first."""

    def add(self, key: ConversationKey, exchange: Exchange) -> None:
        """Store an exchange, unless its run has one already."""

    def revise(self, key: ConversationKey, changed: Sequence[Exchange]) -> None:
        """Replace exchanges by run id. One that was erased meanwhile stays erased."""

    def drop(self, key: ConversationKey, run_ids: Sequence[str]) -> None:
        """Delete some exchanges."""

    def erase(self, key: ConversationKey) -> None:
        """Delete the whole conversation."""

    def listing(self, tenant: str, limit: int) -> Sequence[ConversationInfo]:
        """Return the tenant's most recent conversations."""
