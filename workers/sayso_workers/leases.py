"""The Redis lease that keeps two workers from executing one run at once.

It only saves wasted work. The guard against a second commit is the run's version.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sayso_core.errors import Unavailable
from sayso_core.failpoints import Failpoint, reach
from sayso_core.metrics import LEASE_CONFLICTS, Metrics
from sayso_core.state.runs import Stage
from sayso_storage.transport.transport import Transport
from sayso_workers.claims import Claims, Job


class LeaseRefused(Exception):
    """Another worker holds the lease, or Redis did not answer."""


class Leases:
    def __init__(self, transport: Transport, metrics: Metrics, claims: Claims) -> None:
        self._transport, self._metrics, self._claims = transport, metrics, claims
        self._taking = threading.Lock()

    @contextmanager
    def hold(self, job: Job) -> Iterator[None]:
        """The heartbeat renews the lease. It is released as the run's outcome is announced."""
        if job.leased is None:
            self._take_with_waiting_jobs(job)
        if not job.leased:
            raise LeaseRefused
        yield

    def renew(self) -> None:
        if leased := [job.run.id for job in self._claims.all() if job.leased]:
            self._transport.lease(leased, "renew")

    def _take_with_waiting_jobs(self, first: Job) -> None:
        """One round trip takes the leases of all the jobs that wait for a thread."""
        with self._taking:
            if first.leased is not None:
                return
            jobs = [first] + [
                job
                for job in self._claims.all()
                if job.run.stage is Stage.EXECUTE and job.leased is None and not job.started
            ]
            ids = [job.run.id for job in jobs]
            try:
                refused = self._transport.lease(ids, "take")
                self._metrics.count(LEASE_CONFLICTS, amount=len(refused))
            except Unavailable:
                refused = set(ids)
            reach(Failpoint.AFTER_LEASE)
            for job in jobs:
                job.leased = job.run.id not in refused
