"""Who may answer a review, and when their answers are enough."""

from collections.abc import Iterable, Sequence

from sayso_core.access.identity import Acting, Scope
from sayso_core.review.reviews import Progress, RequirementProgress, Vote
from sayso_core.review.rulings import By, Requirement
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
        return voter.name.casefold() not in run.authors
    return requirement.by == "anyone" or not set(principal.roles).isdisjoint(requirement.by)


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


def describe(requirement: Requirement | RequirementProgress) -> str:
    return {
        "anyone": "a person with the scope agents:approve",
        "others": "a person with the scope agents:approve who did not request or edit it",
        "requester": "its requester, in the same conversation",
    }.get(str(requirement.by), f"an approver with the role {' or '.join(requirement.by)}")


def progress(run: Record, caller: Acting | None = None) -> Progress:
    requirements = run.review.requirements if run.review else ()
    choices = dict.fromkeys(vote.approval.only for vote in run.outcome.votes) or {None: None}
    groups = [agreeing(run, only) for only in choices]
    standings = [(votes, _standing(requirements, votes, run)) for votes in groups]
    votes, standing = min(standings, key=lambda pair: (_missing(pair[1]), -len(pair[0])))
    mine = [each for each in requirements if caller and counts_toward(caller, each, run)]
    return Progress(
        given=len(votes),
        needed=len(votes) + _missing(standing),
        requirements=standing,
        split=len(groups) > 1,
        may_answer=bool(mine),
        may_edit=bool(mine) and not run.request.undoes,
        editing_costs_vote=any(each.by == "others" for each in mine),
    )


def _standing(
    requirements: Sequence[Requirement], votes: Sequence[Vote], run: Record
) -> tuple[RequirementProgress, ...]:
    return tuple(
        RequirementProgress(
            quorum=each.quorum,
            by=each.by,
            approvers=tuple(v.voter.name for v in votes if counts_toward(v.voter, each, run)),
        )
        for each in requirements
    )


def _missing(standing: Iterable[RequirementProgress]) -> int:
    """Return how many more people must approve.

    One who fits a narrow rule also fits the wider ones.
    """
    awaited: list[By] = []
    for each in sorted(standing, key=lambda each: _breadth(each.by)):
        coming = sum(_fits(person, each.by) for person in awaited)
        awaited += [each.by] * (each.quorum - len(each.approvers) - coming)
    return len(awaited)


def _breadth(by: By) -> tuple[int, int]:
    return (
        (0, len(by)) if isinstance(by, tuple) else (1, ("requester", "others", "anyone").index(by))
    )


def _fits(person: By, by: By) -> bool:
    """Return whether someone who approves under the rule `person` also counts under `by`."""
    if isinstance(by, tuple):
        return isinstance(person, tuple) and set(person) <= set(by)
    return person == by or (by != "requester" and person != "requester")
