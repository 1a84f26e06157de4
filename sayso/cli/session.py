"""One client command's dealings with the server: waiting on a run, and reporting it."""

import math
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import typer
from rich.console import RenderableType
from rich.status import Status
from rich.text import Text

from sayso.cli.addresses import DEFAULT_URL
from sayso.cli.exits import Exit, stop
from sayso.cli.program import command_line
from sayso.cli.views.review import whole_row_lines
from sayso.cli.views.run import next_steps, run_lines
from sayso.cli.views.terminal import err, out, show, show_json, text
from sayso_core.errors import Code, Misconfigured, SaysoError
from sayso_core.state.events import Event
from sayso_core.state.runs import OPEN, WORKING, Run, Stage, State
from sayso_core.values import Value
from sayso_producers.client import Client

DEFAULT_WAIT = 300  # A wait that involves no person lasts this many seconds.

_DOING = {
    Stage.PROPOSE: "Working out what to do",
    Stage.RESOLVE: "Rehearsing, and checking policy",
    Stage.REVIEW: "Waiting for approval",
    Stage.EXECUTE: "Committing",
}


def credentials() -> tuple[str, str]:
    """Return the server's URL, and the token."""
    url, token = (os.environ.get(name, "").strip() for name in ("SAYSO_URL", "SAYSO_TOKEN"))
    if not token:
        create = command_line("token", "create", "NAME", "--scopes", "submit,read,approve")
        raise Misconfigured(f"Set SAYSO_TOKEN. To make a token, run: {create}")
    return url or DEFAULT_URL, token


@dataclass
class Session:
    as_json: bool
    requester: str | None = None
    conversation: str | None = None
    client: Client = field(default_factory=lambda: Client(*credentials()))

    def get(self, run_id: str) -> Run:
        return self.client.get(run_id, requester=self.requester, conversation=self.conversation)

    def reviewed(self, run_id: str, digest: str | None) -> Run:
        """Return the run, if its review is still the one that the caller read."""
        run = self.get(run_id)
        if run.state is not State.PARKED or run.review is None:
            why = f" {run.error.message}" if run.error else ""
            raise SaysoError(Code.SETTLED, f"The run is {run.state}, so no review is open.{why}")
        if digest is not None and digest.strip().lower() != run.review.compute_digest():
            raise SaysoError(
                Code.WRONG_DIGEST,
                "That digest is not the present review's, so nothing was decided. "
                f"Read it again: {command_line('show', run.id)}",
            )
        return run

    def confirm(self, run: Run, question: str) -> None:
        """Where there is a person to ask, show the review and ask."""
        if sys.stdin.isatty() and err.is_terminal:
            show(*run_lines(run), Text(), on=err)
            if not typer.confirm(text(question).plain, err=True):
                stop("Nothing was decided.", Exit.FAILED)

    def follow(self, run: Run, timeout: float | None = None, *, until_ended: bool = False) -> Run:
        """Wait until the run is parked or has ended, and then on to its end if asked."""
        run = self._wait(run, timeout or DEFAULT_WAIT, until_ended=False)
        if until_ended and run.state is State.PARKED:
            show(*self._described(run), Text(), on=err if self.as_json else out)
            run = self._wait(run, timeout or math.inf, until_ended=True)
        return run

    def answer(self, asked: Run, said: str) -> Run:
        """A number that is in the list of choices picks that one. Anything else is words."""
        choices = asked.result.choices if asked.result else ()
        if said.strip() in [str(number) for number in range(1, len(choices) + 1)]:
            return self.client.answer(asked, choice=int(said), requester=self.requester)
        return self.client.answer(asked, said, requester=self.requester)

    def report(self, run: Run) -> None:
        self.print(run, self._described(run))

    def show_whole_rows(self, run: Run) -> None:
        """A create or a delete already shows its whole row."""
        changes = run.review.changes if run.review and run.state is State.PARKED else ()
        if run.review and run.review.summary and changes:
            changes = [
                *(each.change for each in run.review.summary.outliers),
                *run.review.summary.sample,
            ]
        rows = (
            self.client.whole_row(
                run, change.id, requester=self.requester, conversation=self.conversation
            )
            for change in changes
            if change.op == "update" and change.key
        )
        show(*whole_row_lines(rows))

    def conclude(self, run: Run, timeout: float | None = None, *, until_ended: bool = False) -> Run:
        """Follow and report a run that the caller wants to succeed."""
        run = self.follow(run, timeout, until_ended=until_ended)
        self.report(run)
        if run.error:
            sys.exit(Exit.FAILED)
        if run.state in (OPEN if until_ended else WORKING):
            cause = " If it does not move, run `sayso doctor`." * (run.state in WORKING)
            stop(f"The run is still {run.state}, and goes on.{cause}", Exit.STILL_OPEN)
        return run

    def print(self, answer: Value, described: Iterable[RenderableType]) -> None:
        if self.as_json:
            show_json(answer)
        else:
            show(*described)

    def _described(self, run: Run) -> list[RenderableType]:
        steps = [*next_steps(run, self.requester)]
        return [*run_lines(run), *([Text(), *steps] if steps else [])]

    def _wait(self, run: Run, timeout: float, *, until_ended: bool) -> Run:
        if run.state not in (OPEN if until_ended else WORKING):
            return run
        goes_on = f"The run goes on: {command_line('show', run.id)}"
        try:
            with err.status(text(_DOING.get(run.stage, "Waiting"))) as status:
                if err.is_terminal:
                    threading.Thread(target=self._narrate, args=(run, status), daemon=True).start()
                    threading.Thread(
                        target=self._count_rows, args=(run, status), daemon=True
                    ).start()
                return self.client.wait(
                    run,
                    timeout=timeout,
                    until_ended=until_ended,
                    requester=self.requester,
                    conversation=self.conversation,
                )
        except TimeoutError:
            return self.get(run.id)
        except KeyboardInterrupt:
            stop(f"Stopped waiting. {goes_on}", Exit.INTERRUPTED)
        except SaysoError as error:
            raise SaysoError(error.code, f"{error.message} {goes_on}") from None

    def _narrate(self, run: Run, status: Status) -> None:
        with suppress(SaysoError):  # If the server has gone, the wait itself reports that.
            for event in self.client.events(run, requester=self.requester):
                if doing := _doing(event):
                    status.update(text(doing))

    def _count_rows(self, run: Run, status: Status) -> None:
        """Show how far a worker has come with a large batch."""
        with suppress(SaysoError):
            while run.state in WORKING:
                run = self.client.get(
                    run, wait=0.4, requester=self.requester, conversation=self.conversation
                )
                if at := run.activity:
                    status.update(
                        text(f"{at.doing.capitalize()}: {at.done:,} of {at.total:,} rows")
                    )


def _doing(event: Event) -> str | None:
    if event.kind == "tool":
        return f"Calling {event.data.get('name')}"
    return _DOING.get(event.data["stage"]) if event.kind == "phase" else None
