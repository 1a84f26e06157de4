"""Who may answer a review, and when their answers are enough."""

from collections.abc import Sequence

from sayso_core.access.identity import Acting, Scope
from sayso_core.review.reviews import Vote
from sayso_core.review.rulings import Requirement
from sayso_core.state.records import Record


def counts_toward(voter: Acting, requirement: Requirement, run: Record) -> bool:
    principal = voter.principal
    if principal.is_agent:
        return False
    if requirement.by == "requester":
        # A backend must say which conversation it heard the answer in.
        unsaid = voter.conversation is None and not voter.for_another
        return voter.name == run.requester and (unsaid or voter.conversation == run.conversation)
    # Someone who is only spoken for has none of the backend's scopes or roles.
    if voter.for_another or Scope.APPROVE not in principal.scopes:
        return False
    if requirement.by == "others":
        return voter.name.casefold() not in _requesters(run)
    return requirement.by == "anyone" or not set(principal.roles).isdisjoint(requirement.by)


def _requesters(run: Record) -> set[str]:
    submitter = run.request.principal
    names = (run.requester, submitter.name, *submitter.delegated_by, *run.work.decided.editors)
    return {name.casefold() for name in names}


def may_decide(voter: Acting, run: Record) -> bool:
    requirements = run.review.requirements if run.review else ()
    return any(counts_toward(voter, requirement, run) for requirement in requirements)


def with_vote(votes: Sequence[Vote], vote: Vote) -> tuple[Vote, ...]:
    """A quorum counts names, so a later answer replaces that person's earlier one."""
    name = vote.voter.name.casefold()
    return (*(other for other in votes if other.voter.name.casefold() != name), vote)


def agreeing(run: Record, only: tuple[str, ...] | None) -> list[Vote]:
    return [vote for vote in run.outcome.votes if vote.approval.only == only]


def is_met(requirements: Sequence[Requirement], votes: Sequence[Vote], run: Record) -> bool:
    return all(
        sum(counts_toward(vote.voter, requirement, run) for vote in votes) >= requirement.quorum
        for requirement in requirements
    )


def describe(requirement: Requirement) -> str:
    return {
        "anyone": "a person with the scope agents:approve",
        "others": "a person with the scope agents:approve who did not request or edit it",
        "requester": "its requester, in the same conversation",
    }.get(str(requirement.by), f"an approver with the role {' or '.join(requirement.by)}")


def has_voted(voter: Acting, run: Record) -> bool:
    return any(vote.voter.name.casefold() == voter.name.casefold() for vote in run.outcome.votes)
