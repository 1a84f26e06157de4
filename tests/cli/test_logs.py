import json
import logging

import httpx
import pytest
from sqlalchemy.exc import IntegrityError

from sayso.cli.logs import configure_logs
from sayso_core.access.signing import Token


@pytest.fixture
def written(capsys):
    """Configure logs, and put pytest's own set-up back afterwards."""
    loggers = [logging.root, *map(logging.getLogger, list(logging.root.manager.loggerDict))]
    levels, handlers = [logger.level for logger in loggers], logging.root.handlers[:]
    logging.root.handlers.clear()

    def write(act):
        configure_logs("debug")
        act(logging.getLogger("sayso"))
        return [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    yield write
    logging.captureWarnings(False)
    logging.root.handlers[:] = handlers
    for logger, level in zip(loggers, levels, strict=True):
        logger.setLevel(level)


def test_a_record_is_one_json_line_with_its_extra_fields(written):
    (line,) = written(lambda log: log.info("Parked\n%s.", "it", extra={"run_id": "r1"}))
    assert line.pop("timestamp").endswith("Z")
    assert line == {"event": "Parked\nit.", "run_id": "r1", "level": "info", "logger": "sayso"}


def test_secrets_are_redacted_in_messages_fields_objects_and_exceptions(written):
    token = Token.generate("default").text
    row = IntegrityError("INSERT", {}, Exception("Failing row contains (hunter22)"))

    def leak(log):
        log.info("It was %s.", token, extra={"password": "hunter22", "deep": [ValueError(token)]})
        log.error("Failed.", exc_info=ValueError(token))
        log.error("Failed.", exc_info=row)

    lines = written(leak)
    assert [line.get("error", "")[:10] for line in lines] == ["", "ValueError", "IntegrityE"]
    assert token not in str(lines)
    assert "hunter22" not in str(lines)


def test_httpx_logs_no_urls_even_when_debugging(written):
    client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200)))
    assert written(lambda _: client.get("https://hooks.example/services/private-path")) == []
