"""Calling a framework's `on_commit` callbacks, straight after the commit and at most once."""

from sayso_core.actions.context import Context, OnCommit
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch


def call(batch: Batch, ctx: Context) -> None:
    """The batch has committed, so a callback that raises fails neither it nor the next one."""
    for effect in ctx.effects:
        if isinstance(effect.function, OnCommit):
            try:
                effect.function()
            except (Exception, SystemExit) as error:
                error.add_note(effect.function.name)
                masking.log_error(batch, "An on_commit callback raised.", error)
