"""Arguments and options that several commands share, and how their text is read."""

from enum import StrEnum, auto
from typing import Annotated, Any

from typer import Argument, Option

from sayso_core.errors import Code, SaysoError


class Level(StrEnum):
    DEBUG = auto()
    INFO = auto()
    WARNING = auto()
    ERROR = auto()


def duration(text: str) -> float:
    """Such as 90s or 4h. A bare number is seconds."""
    from sayso_core.values import seconds

    try:
        return seconds(float(text) if text.replace(".", "", 1).isdecimal() else text)
    except ValueError as error:
        raise SaysoError(Code.INVALID_REQUEST, f"{error}.") from None


def words(lists: list[str] | None) -> list[str]:
    """An option may be repeated, or hold several words with commas between them."""
    return [word.strip() for each in lists or () for word in each.split(",") if word.strip()]


def json_option(name: str, text: str | None, example: str) -> Any:
    from sayso_core import exact_json

    if text is None:
        return None
    try:
        value = exact_json.loads(text)
    except ValueError:
        value = None
    if type(value) is not type(exact_json.loads(example)):
        raise SaysoError(Code.INVALID_REQUEST, f"{name} takes JSON like '{example}'.")
    return value


Host = Annotated[str, Option(help="The address to listen on. 0.0.0.0 is every interface.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")]
LogLevel = Annotated[
    Level, Option(envvar="SAYSO_LOG_LEVEL", case_sensitive=False, help="The least to log.")
]

RunId = Annotated[str, Argument(metavar="RUN", help="The run's id.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on stdout.")]
Reason = Annotated[str, Option(help="Why. It goes into the audit.")]
Digest = Annotated[str | None, Option(help="Decide only if this is still the review's digest.")]
Requester = Annotated[str | None, Option(help="Speak for this person. Needs the scope act_as.")]
Conversation = Annotated[str | None, Option(help="The conversation that this is part of.")]
Wait = Annotated[bool, Option("--wait", help="Wait through the review, until the run ends.")]
Timeout = Annotated[
    float | None,
    Option(parser=duration, metavar="DURATION", help="Stop waiting after this, such as 30s."),
]
