"""Talk to the desk in a terminal, as the shop's website would on a customer's behalf."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import create_engine

from examples.retail import data, desk
from sayso import Client, Run, State
from sayso_workers.providers.openai import OpenAI

SAMPLE_CHAT = (
    "get order W101",
    "identify by email one@shop.example",
    "get order W201",
    'cancel order W102 with reason "no longer needed"',
    'cancel order W101 with reason "no longer needed"',
    "yes",
)
# The website vouches for its visitor, which over HTTP takes a token with the scope act_as.
VISITOR: dict[str, Any] = {"requester": "visitor", "conversation": "chat"}


def chat(website: Client, lines: Iterator[str]) -> None:
    for line in lines:
        run = website.ask(line, agent="support", timeout=600, **VISITOR)
        while run.state is State.PARKED:
            _show_review(run)
            if next(lines, "no").lower() in ("y", "yes"):
                website.approve(run, **VISITOR)
            else:
                website.reject(run, "The customer said no.", **VISITOR)
            run = website.wait(run, **VISITOR)
        _say(_outcome(run))


def _show_review(run: Run) -> None:
    assert run.review
    for action in run.review.actions:
        _say(action.summary)
    for change in run.review.changes:
        _say(f"  {change.op} {change.table} {change.key}: {change.before} -> {change.after}")
    _say("Go ahead? (yes or no)")


def _outcome(run: Run) -> str:
    if run.error:
        return run.error.message
    assert run.result
    if run.result.receipt:
        return "Done."
    if run.result.commands:
        return "A person will be with you shortly."
    return run.result.question or run.result.text or json.dumps(run.result.records)


def _say(text: str) -> None:
    for line in text.splitlines():  # a row or a model must not drive the terminal
        print("desk>", "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


def _played() -> Iterator[str]:
    for line in SAMPLE_CHAT:
        print(" you>", line)
        yield line


def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.retail", description=__doc__)
    parser.add_argument("--chat", action="store_true", help="type the customer's part yourself")
    parser.add_argument("--tau2", type=Path, metavar="DB_JSON", help="load tau2-bench's shop")
    parser.add_argument("--model", help="a model on an OpenAI-compatible server")
    parser.add_argument("--base-url", help="that server, if it is not OpenAI's")
    given = parser.parse_args()
    if given.tau2 and not given.tau2.is_file():
        parser.error(f"there is no file {given.tau2}")
    server = {"base_url": given.base_url} if given.base_url else {}
    typed = filter(None, map(str.strip, sys.stdin))
    with TemporaryDirectory() as folder:
        engine = create_engine(f"sqlite:///{folder}/shop.db")
        data.fill(engine, data.tau2(given.tau2) if given.tau2 else data.sample())
        engine.dispose()
        provider = OpenAI(given.model, **server) if given.model else None
        with desk.build(database_url=engine.url, provider=provider) as app:
            chat(app.client("website"), typed if given.chat or given.tau2 else _played())


if __name__ == "__main__":
    main()
