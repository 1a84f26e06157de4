"""Models other than the provider. Each call returns its result or raises ProviderError.

Like a provider, any of them may have `start(http)` and `async aclose()`, which its owner calls.
"""

from collections.abc import Sequence
from typing import Protocol

from sayso_core.models.providers import Message, Reply
from sayso_core.state.runs import Attachment
from sayso_core.values import JsonObject


class Completer(Protocol):
    async def complete(
        self,
        messages: Sequence[Message],
        *,
        instructions: str = "",
        schema: JsonObject | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        """Answer in `Reply.text`. A server may ignore `schema`, so the caller checks the text."""


class Embedder(Protocol):
    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """Return one vector for each text, in order."""


class Transcriber(Protocol):
    async def transcribe(self, audio: Attachment) -> str:
        """Return the words of a voice note."""


class Speaker(Protocol):
    async def speak(self, text: str) -> Attachment:
        """Return the text, read aloud."""


class Illustrator(Protocol):
    async def draw(self, description: str) -> Attachment:
        """Return an image that fits the description."""
