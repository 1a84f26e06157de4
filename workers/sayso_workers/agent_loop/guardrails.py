"""The app's own checks on what a requester says, and on what a model says back."""

import asyncio
import inspect
import logging
from collections.abc import Sequence
from functools import partial

from sayso_core.errors import Code, Refuse, SaysoError
from sayso_core.models.agents import Guardrail
from sayso_core.text.logs import describe
from sayso_workers.agent_loop.app_code import within
from sayso_workers.agent_loop.proposal import Proposal
from sayso_workers.stages.batch import Batch

log = logging.getLogger("sayso")


async def guard(proposal: Proposal, guardrails: Sequence[Guardrail], text: str) -> str:
    """Return the text to go on with. A guardrail that breaks or hangs stops the run too."""
    deadline = proposal.runtime.limits.batch_deadline
    for guardrail in guardrails if text else ():
        name = getattr(guardrail, "__name__", type(guardrail).__name__)
        ctx = Batch(proposal.runtime, proposal.run, ()).context()
        try:
            async with asyncio.timeout(deadline):
                said = await within(deadline, "It", partial(guardrail, ctx, text))
                said = await said if inspect.isawaitable(said) else said
        except Refuse as refusal:
            raise SaysoError(Code.GUARDRAIL, proposal.secrets.shown(refusal.message)) from None
        except (Exception, SystemExit) as error:
            fields = describe(error, proposal.run.request.submission.intent)
            log.error("A guardrail raised.", extra={"run_id": proposal.run.id, **fields})
            message = f"The guardrail {name} raised {type(error).__name__}. See the worker's log."
            raise SaysoError(Code.GUARDRAIL, message) from None
        if not isinstance(said, str | None):
            message = f"The guardrail {name} must return text or None, or raise Refuse."
            raise SaysoError(Code.GUARDRAIL, message)
        text = text if said is None else proposal.secrets.redactor.text(said)
    return text
