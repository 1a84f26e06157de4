"""The terms that come from a run itself, and not from its audit entries."""

from sayso_core.search import terms
from sayso_core.search.terms import Mark, mark
from sayso_core.state.records import Record
from sayso_core.state.runs import State


def lasting_terms(run: Record) -> set[str]:
    """Return what the run's request and batch add to its history."""
    link = run.request.link
    found = terms.of_actions(call.name for call in run.work.batch)
    return found | terms.of_public_text(link.first.intent or "") if link else found


def standing_terms(run: Record) -> set[str]:
    """Return the marks that say whose the run is, how it stands, and who can decide it."""
    if run.request.plan:
        return set()  # The run only makes a plan, and is then deleted.
    marks = [
        mark(Mark.TENANT, run.tenant),
        mark(Mark.STATE, f"{run.state} {run.tenant}"),
        mark(Mark.REQUESTER, run.requester),
        mark(Mark.SUBMITTER, run.request.principal.name),
    ]
    if run.conversation:
        marks += (mark(Mark.CONVERSATION), mark(Mark.CONVERSATION, run.conversation))
    if run.state is State.PARKED and run.review:
        for requirement in run.review.requirements:
            if isinstance(requirement.by, str):
                marks.append(mark(Mark.DECIDER, requirement.by))
            else:
                marks += (mark(Mark.DECIDER_ROLE, role) for role in requirement.by)
        if any(requirement.by == "others" for requirement in run.review.requirements):
            marks += (mark(Mark.AUTHOR, name) for name in run.authors)
        # While votes are split over different rows, the voters still have something to settle.
        if len({vote.approval.only for vote in run.outcome.votes}) == 1:
            marks += (mark(Mark.VOTER, vote.voter.name.casefold()) for vote in run.outcome.votes)
    return {term.text for term in marks}
