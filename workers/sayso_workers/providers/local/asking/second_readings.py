"""Sentences that parse in one way, and that a person may still have meant in another."""

from collections.abc import Iterator, Sequence
from typing import Any

from sayso_core.actions.choices import Choice
from sayso_workers.providers.local.reading import Request, Unclear
from sayso_workers.providers.local.words.columns import kind_of
from sayso_workers.providers.local.words.tokens import Text

_MODALS = ("can", "could", "would", "will")


def check(text: Text, requests: Sequence[Request]) -> None:
    """Raise Unclear if a batch of changes is only one of the things that the text can mean."""
    calls = tuple(call for request in requests for call in request.calls)
    for request in requests[:-1]:
        if value := _open_ended_text(text, request):
            start = text.tokens[request.end - 1].end - len(value)
            whole = text.source[start:].strip().replace('"', '\\"')
            raise Unclear(
                f'Does the text end after "{value[-60:]}", or is the rest of the sentence part '
                "of it? Put the text in quotes.",
                choices=(
                    Choice(
                        label="The rest is part of the text",
                        intent=f'{text.source[:start]}"{whole}"',
                    ),
                    Choice(label="The rest is another request", actions=calls),
                ),
            )
    if _only_wonders(text):
        raise Unclear(
            "That reads as a question, so nothing was proposed. Should I propose the change?",
            choices=(Choice(label="Yes, propose it", actions=calls),),
        )


def _only_wonders(text: Text) -> bool:
    """ "Can you delete it?" is a request. "Can I delete it?" and "Delete it?" may not be."""
    words = set(text.words)
    if words.isdisjoint(("?", *_MODALS)):
        return False
    asked = {text.word(at + 1) for at, word in enumerate(text.words) if word in _MODALS}
    if not asked.isdisjoint(("i", "we")):
        return True
    return "?" in words and "you" not in asked and words.isdisjoint(("please", "pls", "plz"))


def _open_ended_text(text: Text, request: Request) -> str | None:
    """Return the unquoted text that a request ends with, unless a new line or ";" closes it."""
    if text.quoted(request.end - 1) is not None or text.word(request.end) == ";":
        return None
    said = text.source[: text.tokens[request.end - 1].end]
    for name, value in _texts("", request.calls[-1].arguments):
        is_free = kind_of(name) == "prose" or (value[:1].islower() and " " in value)
        if value and is_free and said.endswith(value):
            return value
    return None


def _texts(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield the text that a call writes. Conditions are lists, and are passed over."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(key, item)
