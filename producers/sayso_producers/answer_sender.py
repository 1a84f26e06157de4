"""Sending signed answers until a worker says that they are in the database."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import redis
from pydantic import TypeAdapter, ValidationError

from sayso_core.access.signing import Acknowledgement, Answer, Token
from sayso_core.errors import SaysoError, Unavailable
from sayso_core.review.reviews import Decision
from sayso_core.values import new_id
from sayso_runs.batcher import Batcher, settle
from sayso_storage.transport.streams import Streams, reply_channel
from sayso_storage.transport.subscription import Subscription

_ACKNOWLEDGEMENTS = TypeAdapter(list[Acknowledgement])
_FIRST_RESEND = 1.0  # The pause starts at this many seconds, and doubles.
_TICK = 0.25


@dataclass(slots=True)
class _Unacknowledged:
    signed: tuple[bytes, str]
    future: Future[None]
    sent_at: float
    resend_after: float = _FIRST_RESEND


class AnswerSender:
    def __init__(self, client: redis.Redis, streams: Streams, token: Token, timeout: float) -> None:
        self._streams, self._token, self._timeout = streams, token, timeout
        self._name = new_id()
        self._waiting: dict[str, _Unacknowledged] = {}
        self._closed = threading.Event()
        self._outgoing = Batcher("answers", self._add_all)
        self._replies = Subscription(client, reply_channel(self._name), self._hear, 1)
        threading.Thread(target=self._resend, name="sayso-resend", daemon=True).start()

    def send(self, run_id: str, decision: Decision) -> Future[None]:
        id, token = new_id(), self._token
        answer = Answer(
            id=id, token_id=token.id, run_id=run_id, reply_to=self._name, decision=decision
        )
        data = answer.model_dump_json(exclude_none=True).encode()
        sent = self._waiting[id] = _Unacknowledged(
            (data, token.sign(data)), Future(), time.monotonic()
        )
        # This is checked last, so that a close meanwhile leaves nobody waiting.
        if self._closed.is_set():
            self._finish(id, Unavailable("This approver has been closed."))
        else:
            self._outgoing.put(sent.signed)
        return sent.future

    def close(self) -> None:
        self._closed.set()
        self._outgoing.close()
        self._replies.close()
        for id in list(self._waiting):
            self._finish(id, Unavailable("The approver was closed. The answer may still count."))

    def _add_all(self, answers: list[tuple[bytes, str]]) -> list[None]:
        self._streams.add_answers(answers)  # If this fails, the answers are sent again later.
        return [None] * len(answers)

    def _hear(self, data: bytes) -> None:
        with suppress(ValidationError):
            for heard in _ACKNOWLEDGEMENTS.validate_json(data):
                self._finish(
                    heard.id, SaysoError(heard.code, heard.message) if heard.code else None
                )

    def _finish(self, id: str, error: SaysoError | None) -> None:
        if sent := self._waiting.pop(id, None):
            settle(sent.future, error)

    def _resend(self) -> None:
        while not self._closed.wait(_TICK):
            for id, sent in list(self._waiting.items()):
                waited = time.monotonic() - sent.sent_at
                if waited > self._timeout:
                    silence = f"No worker took the answer in {self._timeout:g} s. Is one running?"
                    self._finish(id, Unavailable(f"{silence} The answer may still count."))
                elif waited > sent.resend_after:
                    sent.resend_after = waited + min(waited, 4 * _FIRST_RESEND)
                    self._outgoing.put(sent.signed)
