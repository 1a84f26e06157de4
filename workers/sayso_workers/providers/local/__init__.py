"""The default provider: it parses plain requests against the schema, and uses no model."""

from sayso_core.models.providers import Prompt, Reply
from sayso_workers.providers.local.asking.answers import Conversation, exchange
from sayso_workers.providers.local.reading import Unclear
from sayso_workers.providers.local.words.vocabulary import Vocabularies

__all__ = ["Local"]


class Local:
    """Proposes a batch only if every word of the intent has exactly one reading; else it asks."""

    reads_whole_catalog = True
    deadline = None  # The parser never waits, so it needs no timer.

    def __init__(self) -> None:
        self._vocabularies = Vocabularies()

    async def propose(self, prompt: Prompt) -> Reply:
        if prompt.messages and prompt.messages[-1].role == "tool":
            return Reply()
        if prompt.attachments:
            return Reply(question="I cannot read images or voice notes. Can you type the request?")
        conversation = Conversation(self._vocabularies.of(prompt.actions), prompt.selection)
        offered = prompt.messages[-2].choices if len(prompt.messages) > 1 else ()
        try:
            calls = conversation.read(exchange(prompt.messages), prompt.intent, offered)
        except Unclear as unclear:
            return Reply(question=unclear.question, choices=unclear.choices, as_typed=True)
        return Reply(calls=calls, as_typed=True)
