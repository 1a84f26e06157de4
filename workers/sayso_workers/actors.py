"""The Dramatiq actors. Each loads a run, judges it, stores the transition and sends the run on.

A message on Redis holds a list of run ids, so that one statement can claim them all. The `claim`
actor does that, and gives each run to its stage's actor as a message of its own.
"""

from functools import partial

import dramatiq

from sayso_core.state.places import Queue
from sayso_runs.runtime import Runtime
from sayso_workers.intake import Intake
from sayso_workers.jobs import Jobs
from sayso_workers.leases import Leases
from sayso_workers.stages.deliver import deliver_next_effect
from sayso_workers.stages.execute import execute_batch
from sayso_workers.stages.propose import propose_batch
from sayso_workers.stages.resolve import resolve_batch


def declare_actors(runtime: Runtime, intake: Intake, jobs: Jobs, leases: Leases) -> None:
    actor = partial(dramatiq.actor, broker=runtime.transport.broker)

    @actor(queue_name=Queue.PROPOSE)  # The messages of every other queue come here too.
    def claim(queue: str, run_ids: list[str]) -> None:
        """Claim the runs that really wait in this queue, and start each one's stage."""
        intake.claim(Queue(queue), run_ids)

    @actor(queue_name=Queue.PROPOSE)
    async def propose(run_id: str, version: int) -> None:
        """Have a model turn the intent into a batch, an answer or a question."""
        with jobs.load(run_id, version) as job:
            run = await propose_batch(runtime, job.run, jobs.publish_events)
        jobs.store_and_send(job, run)

    @actor(queue_name=Queue.RESOLVE)
    def resolve(run_id: str, version: int) -> None:
        """Rehearse the batch and put it to policy, then park the run for review or approve it."""
        with jobs.load(run_id, version) as job:
            run = resolve_batch(runtime, job.run)
        jobs.store_and_send(job, run)

    @actor(queue_name=Queue.EXECUTE)
    def execute(run_id: str, version: int) -> None:
        """Commit the approved batch and its receipt in one transaction, under the run's lease."""
        with jobs.load(run_id, version) as job, leases.hold(job):
            run = execute_batch(runtime, job.run)
        jobs.store_and_send(job, run)

    @actor(queue_name=Queue.EXECUTE)
    def deliver(run_id: str, version: int) -> None:
        """Call the next outside effect of a run that has committed."""
        with jobs.load(run_id, version) as job:
            run = deliver_next_effect(
                runtime.effects, runtime.metrics, job.run, perform=runtime.perform_effects
            )
        jobs.store_and_send(job, run)
