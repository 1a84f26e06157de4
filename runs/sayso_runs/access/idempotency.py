"""Doing a request once, however often it is sent. Runs have a key of their own: see `submit`."""

import hashlib
import re
from concurrent.futures import Future

from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.values import new_id
from sayso_runs.batcher import Batcher
from sayso_runs.runtime import Runtime
from sayso_storage.record.idempotency import IdempotencyRecords, KeyedRequest

LEASE = 30.0  # seconds
_TOKEN = re.compile(r'(?<!\\)"sayso_[\w-]{54,}"')
_PAGE = 2000


class Idempotency:
    def __init__(self, runtime: Runtime) -> None:
        self._records = IdempotencyRecords(runtime.store.database)
        self._writes = Batcher("idempotency", self._write_all)

    def claim(self, principal: Principal, key: str, request: bytes) -> Future[KeyedRequest]:
        """Return the key's earlier answer to replay, or else hold the key for the caller."""
        # A key belongs to its token, so that no other can collide with it or read its answer.
        owner = f"{principal.tenant}\n{principal.name}\n{principal.token_id}\n{key}"
        return self._writes.submit(KeyedRequest(_hash(owner.encode()), _hash(request), new_id()))

    def answer(self, held: KeyedRequest, status: int, answer: str) -> Future[KeyedRequest]:
        """A token is shown once and never stored, so a replay has null in its place."""
        return self._writes.submit(held._replace(status=status, answer=_TOKEN.sub("null", answer)))

    def release(self, held: KeyedRequest) -> None:
        """Free the key of a request that did nothing. This call blocks."""
        self._records.release(held)

    def close(self) -> None:
        self._writes.close()

    def _write_all(self, entries: list[KeyedRequest]) -> list[KeyedRequest | SaysoError]:
        # Each key is written once: with its answer if there is one, or else with its first claim.
        chosen = {entry.id: entry for entry in reversed(entries)}
        chosen |= {entry.id: entry for entry in entries if entry.status is not None}
        holders = self._records.write(list(chosen.values()), LEASE)
        refused = {entry.id for entry in entries if entry.holder not in holders}
        kept = self._records.load(refused) if refused else {}
        return [
            entry if entry.holder in holders else _repeated(entry, kept.get(entry.id))
            for entry in entries
        ]


def _repeated(entry: KeyedRequest, kept: KeyedRequest | None) -> KeyedRequest | SaysoError:
    if kept and kept.fingerprint != entry.fingerprint:
        return SaysoError(Code.CONFLICT, "This idempotency key was used for a different request.")
    if kept and kept.status is not None:
        return kept
    return SaysoError(
        Code.CONFLICT, "A request with this idempotency key is still in progress.", retry_after=1
    )


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def prune(runtime: Runtime) -> bool:
    """Delete a batch of old records, and return True if more remain."""
    age = max(runtime.limits.keep_idempotency, LEASE)
    return runtime.store.retention.prune("idempotency", "id", "claimed_at", age, _PAGE) == _PAGE
