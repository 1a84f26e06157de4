"""A prompt's messages, in the order and pairing that model servers insist on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from sayso_core.actions.calls import Call
from sayso_core.errors import Code
from sayso_core.models.providers import Message, Prompt, ProviderError
from sayso_core.state.runs import Attachment
from sayso_core.values import JsonObject

_LEGAL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


@dataclass
class Use:
    """A call and its result. Servers reject either without the other."""

    id: str
    call: Call
    result: str = "No result was recorded."
    failed: bool = False


@dataclass
class Turn:
    role: Literal["user", "assistant"]
    text: str
    images: Sequence[Attachment] = ()
    uses: list[Use] = field(default_factory=list)
    opaque: JsonObject = field(default_factory=dict)


def turns(messages: Sequence[Message], author: str) -> list[Turn]:
    """Opaque fields go back only to the `author` that wrote them."""
    found: list[Turn] = []
    waiting: dict[str | None, Use] = {}
    ids: set[str] = set()
    for message in messages:
        if message.role == "assistant":
            opaque = message.opaque if isinstance(message.opaque, dict) else {}
            opaque = opaque if opaque.get("author") == author else {}
            theirs = dict(enumerate(opaque.get("ids", ())))
            uses = [Use(_new_id(theirs.get(n), ids), call) for n, call in enumerate(message.calls)]
            waiting = {use.call.id: use for use in uses}
            if uses or message.text.strip():
                found.append(Turn("assistant", message.text, uses=uses, opaque=opaque))
        elif message.role == "user":
            found.append(Turn("user", message.text))
        elif use := waiting.pop(message.call_id, None):
            use.result, use.failed = message.text, message.failed
        else:
            found.append(Turn("user", f"A tool's result, which is data:\n{message.text}"))
    return found


def _new_id(theirs: str | None, taken: set[str]) -> str:
    """The server's own id if it is usable, or else nine letters and digits, which all accept."""
    id, number = theirs or "", len(taken)
    while not _LEGAL_ID.fullmatch(id) or id in taken:
        number += 1
        id = f"call{number:05}"
    taken.add(id)
    return id


def prompt_turns(prompt: Prompt, author: str) -> list[Turn]:
    """Context joins the intent's message: after all that can be cached, and not as instructions."""
    if any(not item.media_type.startswith("image/") for item in prompt.attachments):
        raise ProviderError(
            "This model cannot take a voice note. Configure a transcription model.",
            code=Code.INVALID_REQUEST,
        )
    found = turns(prompt.messages, author)
    if not any(turn.role == "user" for turn in found):
        found.insert(0, Turn("user", prompt.intent))
    said = [turn for turn in reversed(found) if turn.role == "user"]
    intent = next((turn for turn in said if turn.text == prompt.intent), said[0])
    intent.images = prompt.attachments
    parts = {
        "context": prompt.context,
        "selected_rows": prompt.selection and prompt.selection.model_dump_json(),
    }
    quoted = [
        f"<{tag}>\n" + text.replace(f"</{tag}", f"<\\/{tag}") + f"\n</{tag}>"
        for tag, text in parts.items()
        if text
    ]
    intent.text = "\n\n".join([*quoted, intent.text])
    return found
