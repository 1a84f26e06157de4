"""Answering reviews. The stream, HTTP, the CLI and the console all end up here."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from pydantic import SecretStr

from sayso_core.access.identity import Acting, Principal
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.metrics import DECISIONS
from sayso_core.review import subsets
from sayso_core.review.reviews import Approval, Decision, Review, Vote
from sayso_core.state import lifecycle
from sayso_core.state.records import Record, moment
from sayso_core.state.runs import State
from sayso_core.text.redaction import REDACTED, redact
from sayso_core.values import JsonObject
from sayso_policies import access, quorum
from sayso_runs.advance import MOST_RACES, Advance, advance, keeps_changing
from sayso_runs.runtime import Runtime

_STARS = str(SecretStr("x"))  # how an argument of that type shows


class Ballot(NamedTuple):
    principal: Principal
    run_id: str
    decision: Decision
    answer_id: str | None = None  # on the stream, where an answer may come twice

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
    """Each ballot's run as it then stands, or why the ballot did not count.

    A worker passes its own `store`, so that a run which is approved starts in that worker.
    """
    store = store or partial(advance, runtime)
    busy = keeps_changing()
    outcomes: list[Record | SaysoError] = [busy] * len(ballots)
    pending = dict(enumerate(ballots))
    for _ in range(MOST_RACES):
        if not pending:
            break
        runs = just_read or runtime.store.queries.load({b.run_id for b in pending.values()})
        just_read = None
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
    reason, only = redact(decision.reason), subsets.normalise(review, decision.only)
    run = run.with_audit(
        "decided",
        voter.name,
        through=voter.principal.name,
        verdict="edit" if decision.edit else decision.verdict,
        digest=review.digest,
        reason=reason,
        only=only,
    )
    if decision.verdict == "reject":
        return lifecycle.cancel(
            run, Code.REJECTED, f"{voter.name} rejected it: {reason}", voter.name
        )
    if decision.edit:
        return _edit(runtime, run, voter, decision.edit)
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


def _edit(runtime: Runtime, run: Record, editor: Acting, edits: dict[str, JsonObject]) -> Record:
    if run.request.undoes:
        raise SaysoError(Code.INVALID_REQUEST, "edit: an undo has no arguments to change.")
    if unknown := edits.keys() - {call.id for call in run.work.batch}:
        raise SaysoError(Code.INVALID_REQUEST, f"edit: the batch has no action {min(unknown)!r}.")
    catalog = runtime.catalog_for(run.request)
    batch = tuple(
        call.model_copy(update={"arguments": _keep_secrets(edits[call.id], call.arguments)})
        if call.id in edits
        else call
        for call in run.work.batch
    )
    try:
        # Now, so that a slip in the edit does not cost the review.
        catalog.bind(batch, runtime.limits)
    except Ask as ask:
        raise SaysoError(Code.INVALID_ARGUMENTS, ask.question) from None
    run = run.with_work(batch=batch).with_proposed(explanation="")
    run = run.with_decided(editors=(*run.work.decided.editors, editor.name))
    return lifecycle.review_again(run, f"{editor.name} edited {', '.join(sorted(edits))}.")


def _keep_secrets(edited: Any, original: Any) -> Any:
    """An editor starts from the redacted arguments. What they left redacted stays as it was."""
    if isinstance(edited, dict) and isinstance(original, dict):
        if edited.get("column") != original.get("column"):
            original = {}  # a filter's secret would show under another column's name
        return {key: _keep_secrets(value, original.get(key)) for key, value in edited.items()}
    if isinstance(edited, list) and isinstance(original, list) and len(edited) == len(original):
        return list(map(_keep_secrets, edited, original))
    if edited == _STARS and original is not None:
        return original
    if REDACTED not in str(edited):
        return edited
    if original is not None and edited in (REDACTED, redact(original)):
        return original
    raise SaysoError(Code.INVALID_ARGUMENTS, f"edit: write out the value that shows {REDACTED}.")
