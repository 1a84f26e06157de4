"""The propose stage: have the run's agent turn its intent into a batch, an answer or a question."""

from sayso_core.errors import Code, SaysoError, Unavailable
from sayso_core.state import lifecycle
from sayso_core.state.records import Record
from sayso_core.state.runs import Result, Stage
from sayso_runs.runtime import StageRuntime
from sayso_workers.agent_loop import refusals, task_setup
from sayso_workers.agent_loop.loop import work_on
from sayso_workers.agent_loop.proposal import Conclusion, Proposal, Publish, Task
from sayso_workers.stages.batch import Batch
from sayso_workers.stages.results.questions import safe_choices


async def propose_batch(runtime: StageRuntime, run: Record, publish: Publish) -> Record:
    proposal = Proposal(runtime, run, publish)
    try:
        task = await task_setup.open_task(proposal)
        conclusion = await work_on(proposal, task)
        if run.conversation:
            await task_setup.remember(proposal, task)
        return _conclude(proposal, task, conclusion)
    except Unavailable:
        raise
    except refusals.Refused as error:
        return lifecycle.fail(proposal.run, error, error.stage)
    except SaysoError as error:
        if error.code is Code.HALTED:
            return lifecycle.halt(proposal.run)
        return lifecycle.fail(proposal.run, error)
    finally:
        proposal.close()


def _conclude(proposal: Proposal, task: Task, done: Conclusion) -> Record:
    run = proposal.run
    if done.calls:
        heard = run.work.proposed.heard and f'The voice note said: "{run.work.proposed.heard}"\n'
        run = run.with_work(batch=done.calls).with_proposed(
            explanation=(heard + done.text).strip(),
            transcript=tuple(task.transcript),
            refusal=task.refusal,
            records=task.records,
            omitted=task.omitted,
            pending=(),
            # A pipeline has no model of its own to hear why a batch was turned down.
            from_model=not task.agent.steps,
        )
        return lifecycle.queue(run, Stage.RESOLVE)
    result = Result(
        records=done.records,
        **dict(done.omitted or {}),
        text=done.text or None,
        question=done.question or None,
        choices=safe_choices(Batch(proposal.runtime, run, ()), done.choices)
        if done.choices
        else (),
        answer=done.answer,
        refusal=task.refusal if done.answer is None else None,
    )
    run = run.with_proposed(transcript=(), records=None, omitted=None, attachments=(), pending=())
    return lifecycle.answer(run, result)
