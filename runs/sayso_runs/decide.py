"""Answering reviews. The stream, HTTP, the CLI and the console all end up here."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sayso_core.access.identity import Acting, Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.metrics import DECISIONS
from sayso_core.review.reviews import Approval, Decision, Review, Vote
from sayso_core.state import lifecycle
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import State
from sayso_core.text.redaction import redact
from sayso_policies import access, quorum
from sayso_runs.advance import MAX_RACES, Advance, advance, keeps_changing
from sayso_runs.deciding.choices import chosen_in
from sayso_runs.deciding.edits import edit
from sayso_runs.deciding.votes import without_revoked_votes
from sayso_runs.runtime import Runtime


class Ballot(NamedTuple):
    principal: Principal
    run_id: str
    decision: Decision
    answer_id: str | None = None  # An answer on the stream has an id, because it may come twice.

    @property
    def voter(self) -> Acting:
        said = self.decision
        return Acting(
            principal=self.principal, requester=said.requester, conversation=said.conversation
        )


def decide(
    runtime: Runtime,
    ballots: Sequence[Ballot],
    just_read: dict[str, Record] | None = None,
    store: Advance | None = None,
) -> list[Record | SaysoError]:
    """Return each ballot's run as it then stands, or why the ballot did not count.

    A worker passes its own `store`, so that a run which is approved starts in that worker.
    """
    store = store or partial(advance, runtime)
    busy = keeps_changing()
    outcomes: list[Record | SaysoError] = [busy] * len(ballots)
    pending = dict(enumerate(ballots))
    for _ in range(MAX_RACES):
        if not pending:
            break
        runs = just_read or runtime.store.queries.load({b.run_id for b in pending.values()})
        just_read = None
        runs = {run.id: run for run in without_revoked_votes(runtime.store, runs.values())}
        for place, ballot in pending.items():
            try:
                outcomes[place] = runs[ballot.run_id] = _cast(
                    runtime, runs.get(ballot.run_id), ballot
                )
            except SaysoError as error:
                outcomes[place] = error
        changed = [run for run in runs.values() if run.stored]
        saved = store(changed) if changed else []
        lost = {run.id for run in changed} - {run.id for run in saved}
        pending = {place: ballot for place, ballot in pending.items() if ballot.run_id in lost}
        for place in pending:
            outcomes[place] = busy
    for ballot, outcome in zip(ballots, outcomes, strict=True):
        refused = isinstance(outcome, SaysoError)
        runtime.metrics.count(DECISIONS, "refused" if refused else ballot.decision.verdict)
    return outcomes


def _cast(runtime: Runtime, found: Record | None, ballot: Ballot) -> Record:
    voter, decision = ballot.voter, ballot.decision
    run = access.in_reach(voter, found)
    if ballot.answer_id in run.work.decided.answers:
        return run
    review = _open_review(run, voter, decision)
    if ballot.answer_id:
        run = run.with_decided(answers=(*run.work.decided.answers, ballot.answer_id))
    reason = redact(decision.reason)
    only, left_out = chosen_in(runtime.store, review, decision)
    run = run.with_audit(
        "decided",
        voter.name,
        through=voter.principal.name,
        verdict="edit" if decision.edit else decision.verdict,
        digest=review.digest,
        reason=reason,
        only=only,
        left_out=left_out,
    )
    if decision.verdict == "reject":
        return lifecycle.cancel(
            run, Code.REJECTED, f"{voter.name} rejected it: {reason}", voter.name
        )
    if decision.edit:
        return edit(runtime, run, voter.name, decision.edit, reason)
    approval = Approval(name=voter.name, at=moment(run.now()), reason=reason, only=only)
    votes = quorum.with_vote(run.outcome.votes, Vote(voter=voter, approval=approval))
    run = run.with_outcome(votes=votes)
    if not quorum.is_met(review.requirements, quorum.agreeing(run, only), run):
        return run.with_event(
            "review", digest=review.digest, quorum=review.quorum, approvals=len(votes)
        )
    return lifecycle.approve(run.with_decided(only=only) if only else run)


def _open_review(run: Record, voter: Acting, decision: Decision) -> Review:
    review = run.review
    if review is None:
        access.readable(voter, run)
        raise SaysoError(Code.SETTLED, f"The run is {run.state}, and has no review to answer.")
    if not quorum.may_decide(voter, run):
        who = " and ".join(map(quorum.describe, review.requirements))
        raise SaysoError(Code.FORBIDDEN, f"This review must be answered by {who}.")
    if run.state is not State.PARKED:
        raise SaysoError(Code.SETTLED, f"The review is settled: the run is {run.state}.")
    if review.expires_at.timestamp() <= run.now():
        raise SaysoError(Code.SETTLED, "The review has expired. Retry the run to get a new one.")
    if run.halted:
        raise SaysoError(Code.HALTED, "The kill switch stopped this run.")
    if decision.digest != review.digest:
        raise SaysoError(Code.WRONG_DIGEST, "That is not the run's present review. Read it again.")
    return review
