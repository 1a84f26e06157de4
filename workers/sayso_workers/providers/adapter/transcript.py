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
class ToolUse:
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
    uses: list[ToolUse] = field(default_factory=list)
    opaque: JsonObject = field(default_factory=dict)


def turns(messages: Sequence[Message], author: str) -> list[Turn]:
    """Opaque fields go back only to the `author` that wrote them."""
    found: list[Turn] = []
    waiting: dict[str | None, ToolUse] = {}
    ids: set[str] = set()
    for message in messages:
        if message.role == "assistant":
            opaque = message.opaque if isinstance(message.opaque, dict) else {}
            opaque = opaque if opaque.get("author") == author else {}
            theirs = dict(enumerate(opaque.get("ids", ())))
            uses = [
                ToolUse(_new_id(theirs.get(n), ids), call) for n, call in enumerate(message.calls)
            ]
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
    """Keep the server's own id if it is usable. All servers accept nine letters and digits."""
    id, number = theirs or "", len(taken)
    while not _LEGAL_ID.fullmatch(id) or id in taken:
        number += 1
        id = f"call{number:05}"
    taken.add(id)
    return id


def prompt_turns(prompt: Prompt, author: str) -> list[Turn]:
    """Context joins the intent's message, so it follows what can be cached and is no instruction.

    The message then stays as it was first sent. Context that changes later in the run joins the
    latest message, because Claude refuses a thinking block once anything before it has changed.
    """
    if any(not item.media_type.startswith("image/") for item in prompt.attachments):
        raise ProviderError(
            "This model cannot take a voice note. Configure a transcription model.",
            code=Code.INVALID_REQUEST,
        )
    found = turns(prompt.messages, author)
    if not any(turn.role == "user" for turn in found):
        found.insert(0, Turn("user", prompt.intent))
    intent = _intent_turn(found, prompt.intent)
    contexts = [(n, t.opaque["context"]) for n, t in enumerate(found) if "context" in t.opaque]
    if context_changed(found, prompt.context):
        contexts.append((len(found), prompt.context))
    for place, context in contexts[1:]:
        before, update = found[place - 1], _quoted("context", context or "There is none now.")
        if before.uses:
            before.uses[-1].result += f"\n\n{update}"
        else:
            before.text += f"\n\n{update}"
    selection = prompt.selection.model_dump_json() if prompt.selection else ""
    quoted = [_quoted("context", contexts[0][1]), _quoted("selected_rows", selection)]
    intent.text = "\n\n".join(filter(None, [*quoted, intent.text]))
    intent.images = prompt.attachments
    return found


def context_changed(transcript: Sequence[Turn], context: str) -> bool:
    """A reply's opaque fields hold the context only if the model had not been sent it before."""
    sent = [turn.opaque["context"] for turn in transcript if "context" in turn.opaque]
    return sent[-1:] != [context]


def _intent_turn(transcript: Sequence[Turn], intent: str) -> Turn:
    """Once a run is steered, its intent is the first message and the later ones, joined."""
    said = [turn for turn in transcript if turn.role == "user"]
    rest = intent
    for turn in reversed(said):
        if turn.text == rest:
            return turn
        rest = rest.removesuffix(f"\n{turn.text}")
    return said[-1]


def _quoted(tag: str, text: str) -> str:
    return text and f"<{tag}>\n" + text.replace(f"</{tag}", f"<\\/{tag}") + f"\n</{tag}>"
