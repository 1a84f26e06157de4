"""Logs on stderr: JSON lines, or colour on a terminal. Always redacted."""

import json
import logging
import sys

import structlog
from structlog.typing import EventDict

from sayso_core.text.inert import visible
from sayso_core.text.logs import describe
from sayso_core.text.redaction import redact

# At a lower level, these would log URLs, SQL parameters or message bodies.
_LIBRARIES = (
    "alembic",
    "dramatiq",
    "httpcore",
    "httpx",
    "mcp",
    "psycopg",
    "sqlalchemy",
    "urllib3",
    "uvicorn",
)


def configure_logs(level: str) -> None:
    rendering = (
        [_make_visible, structlog.dev.ConsoleRenderer(pad_event_to=0)]
        if sys.stderr.isatty()
        else [structlog.processors.JSONRenderer()]
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper("iso"),
        ],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            _redact,
            *rendering,
        ],
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _LIBRARIES:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))


def _redact(_logger: object, _method: str, fields: EventDict) -> EventDict:
    if (raised := fields.pop("exc_info", None)) and raised[1]:
        fields.update(describe(raised[1]))
    # Through JSON first, or an object's text would be printed later, past the redaction.
    redacted: EventDict = redact(json.loads(json.dumps(fields, default=str, skipkeys=True)))
    return redacted


def _make_visible(_logger: object, _method: str, fields: EventDict) -> EventDict:
    return {name: visible(str(value)) for name, value in fields.items()}
