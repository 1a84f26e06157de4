"""Building what an approver is shown."""

from sayso_core.actions.catalog import BoundCall
from sayso_core.review.changes import Preview
from sayso_core.review.reviews import Review, ReviewedAction
from sayso_core.review.rulings import Ruling
from sayso_core.review.summary import Summary
from sayso_core.state.records import Record, moment
from sayso_policies.rulings import Judgement
from sayso_workers.stages import masking
from sayso_workers.stages.batch import Batch
from sayso_workers.stages.reviews.references import with_references
from sayso_workers.stages.reviews.revisions import edits_of, revision_of

_NOTHING = Preview()


def build_review(
    batch: Batch, run: Record, judgement: Judgement, summary: Summary | None = None
) -> Review:
    """A review whose changes are paged is given their summary."""
    default, work, redactor = batch.runtime.default_confirm, run.work, batch.redactor
    preview = work.resolved.preview or _NOTHING
    requirements = tuple(dict.fromkeys((*judgement.requirements, *work.decided.required))) or (
        default.requirement,
    )
    actions = tuple(
        _reviewed(batch, call, judgement.rulings[call.id], preview) for call in batch.calls
    )
    changes = preview.changes
    if not summary:
        changes = with_references(batch, masking.shown_changes(batch, changes))
    review = Review(
        run_id=run.id,
        generation=run.generation + 1,
        tenant=run.tenant,
        requester=run.requester,
        intent=run.request.shown_intent,
        reason=run.request.shown_reason or "",
        explanation=redactor.text(
            " ".join(filter(None, (work.proposed.explanation, *preview.losses)))
        ),
        expires_at=moment(run.now() + (judgement.expires or default.expires)),
        quorum=max(requirement.quorum for requirement in requirements),
        requirements=requirements,
        actions=actions,
        changes=changes,
        summary=summary,
        rows=masking.shown_rows(batch, preview.rows),
        tallies=preview.tallies,
        effects=masking.shown_effects(batch, preview.effects),
        differences=work.decided.differences,
        revision=None if summary else revision_of(run, changes),
        edits=edits_of(run, actions),
        seal=batch.sign((run.id, work.resolved.basis, work.batch, work.resolved.preview)),
    )
    return review.model_copy(update={"digest": review.compute_digest()})


def _reviewed(batch: Batch, call: BoundCall, ruling: Ruling, preview: Preview) -> ReviewedAction:
    action, arguments = call.action, masking.shown_arguments(batch, call)
    return ReviewedAction(
        id=call.id,
        name=action.name,
        arguments=arguments,
        summary=action.summarize(arguments),
        ruling=ruling.verdict,
        reason=batch.redactor.text(ruling.reason),
        previewed=action.preview,
        divisible=action.table is not None,
        effects=tuple(n for n, effect in enumerate(preview.effects) if effect.action == call.id),
    )
